#pragma once

#include "engine/study/report.h"
#include "engine/study/trial.h"
#include "ui/state/dictionary_store.h"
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
  StudyStore(JobRunner& runner, ModelStore& models, const DictionaryStore& dictionary);

  const StudyPtr& current() const { return current_; }
  bool is_busy() const;
  Job& creating() { return creating_; }

  void open(const fs::path& path);
  /// To ask is to emit `shading_leaks`, and save no study.
  enum class IfShadingLeaks { Ask, GoOn };
  /// Scans any arm that is a model first.
  void create(const fs::path& path, const study::Plan& plan, const CorpusRequest& corpus,
              IfShadingLeaks if_leaks);
  /// A study of the bundled models. One that is to be rated opens for rating, and then unblinds.
  void try_out(study::Trial kind);
  void write_packets(const fs::path& folder, bool as_pages);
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
  void shading_leaks(const QString& finding);
  void packet_opened(const std::shared_ptr<residua::study::Packet>& packet);
  void noted(const QString& text);
  void failed(const residua::Error& error);
  void diverged(const residua::Error& error, const residua::fs::path& packet);

 private:
  void change(const QString& label, std::function<void(study::Study&)> step);
  void set(StudyPtr study);

  ModelStore& models_;
  const DictionaryStore& dictionary_;
  StudyPtr current_;
  fs::path own_packet_;
  Job job_;
  Job creating_;
};

}  // namespace residua::ui
