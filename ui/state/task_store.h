#pragma once

#include <QFileSystemWatcher>

#include "engine/paths/tasks/task_runner.h"
#include "ui/state/live_job.h"
#include "ui/state/navigator.h"
#include "ui/state/prompt_store.h"

namespace residua::ui {

/// The task, and the current model's metric on it. Nothing is read or run until the task is first
/// used. A task that the user chose stays when the model changes; otherwise each model gets one
/// that it can do.
class TaskStore : public QObject {
  Q_OBJECT

 public:
  TaskStore(JobRunner& runner, ModelStore& models, PromptStore& prompt, Navigator& navigator,
            std::uint64_t seed);

  /// All that the user has decided about the task.
  struct Setting {
    TaskSource source;
    bool is_automatic = true;
    bool is_in_use = false;
    Index row = 0;
  };

  Setting setting() const { return {source_, automatic_, in_use_, row_}; }
  void return_to(const Setting& setting);

  bool is_in_use() const { return in_use_; }
  /// Whether it was picked for the model, and not chosen by the user.
  bool is_automatic() const { return automatic_; }
  /// Empty while one is being picked.
  const TaskSource& source() const { return source_; }
  /// It is read once there has been no other change for `pause_ms`.
  void set_source(TaskSource source, int pause_ms = 0);
  /// The same for a saved view's task, which is not read until it is used.
  void restore(const TaskSource& source);
  /// The source has changed, and will be read once the typing pauses.
  bool is_pausing() const { return pause_.isActive(); }

  Job& reading() { return reading_; }
  /// Null until the source has been read, and if it cannot be.
  TaskPtr task() const { return reading_.value() ? reading_.value()->task : nullptr; }
  /// Of its file, when that was read.
  std::string stamp() const { return reading_.value() ? reading_.value()->stamp : ""; }

  Job& measuring() { return measuring_.job(); }
  /// With any interventions. It fills in as rows finish, and is unset before the first.
  const std::optional<Measurement>& measured() const { return measuring_.value(); }

  /// The row in view, which is one of the task's.
  Index row() const { return task() ? std::min(row_, task()->size() - 1) : 0; }
  void set_row(Index row);
  /// Makes that row's clean prompt the window's.
  void open_row();

 signals:
  /// The source, the task, or the state of its reading.
  void changed();
  void measured_changed();
  void row_changed();
  void row_opened(const residua::PromptPair& row);

 private:
  struct Reading {
    const OpenModel* model = nullptr;  // for which it was made
    TaskPtr task;
    std::string stamp;
  };

  void use();
  void read();
  void read_after(int pause_ms);
  void receive();
  void measure();

  ModelStore& models_;
  PromptStore& prompt_;
  std::uint64_t seed_;
  bool in_use_ = false;
  bool automatic_ = true;
  TaskSource source_;
  Index row_ = 0;
  QTimer pause_;
  QFileSystemWatcher watcher_;  // of the source's file
  Computed<Reading> reading_;
  LiveJob<Measurement> measuring_;
};

}  // namespace residua::ui
