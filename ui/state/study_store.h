#pragma once

#include "engine/corpus/corpus.h"
#include "engine/study/report.h"
#include "ui/state/jobs.h"
#include "ui/state/model_store.h"

namespace residua::ui {

struct OpenStudy {
  explicit OpenStudy(const fs::path& path);
  OpenStudy(const OpenStudy&) = delete;
  OpenStudy& operator=(const OpenStudy&) = delete;

  study::Study study;
  std::optional<study::Report> report;  ///< Once it is unblinded.
};

using StudyPtr = std::shared_ptr<const OpenStudy>;

/// The coordinator's open study. Each step reads the file afresh and holds it only meanwhile, so
/// commands can work on it too.
class StudyStore : public QObject {
  Q_OBJECT

 public:
  StudyStore(JobRunner& runner, ModelStore& models);

  const StudyPtr& current() const { return current_; }
  bool is_busy() const;
  Job& creating() { return creating_; }

  void open(const fs::path& path);
  /// Scans any arm that is a model first.
  void create(const fs::path& path, const study::Plan& plan, const CorpusRequest& corpus);
  void write_packets(const fs::path& folder);
  void import(const std::vector<fs::path>& packets, bool merge = false);
  void lock();
  void unblind();
  /// Runs `step` on the open study, off the GUI thread. It returns what to say.
  void run(const QString& label, std::function<std::string(const OpenStudy&)> step);

  /// Both lead to `packet_opened`.
  void open_packet(const fs::path& path);
  /// With a packet kept beside the study, which `rating_ended` imports.
  void rate_here(Index rater);
  void rating_ended();

 signals:
  void changed();
  void opened();
  void packet_opened(const std::shared_ptr<residua::study::Packet>& packet);
  void noted(const QString& text);
  void failed(const residua::Error& error);
  void diverged(const residua::Error& error, const residua::fs::path& packet);

 private:
  void change(const QString& label, std::function<void(study::Study&)> step);
  void set(StudyPtr study);

  ModelStore& models_;
  StudyPtr current_;
  fs::path own_packet_;
  Job job_;
  Job creating_;
};

}  // namespace residua::ui
