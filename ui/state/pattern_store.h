#pragma once

#include "ui/state/navigator.h"
#include "ui/state/prompt_store.h"

namespace residua::ui {

/// Attention patterns of the current run: thumbnails of all heads, and the selected heads in full.
class PatternStore : public QObject {
  Q_OBJECT

 public:
  PatternStore(JobRunner& runner, PromptStore& prompt, Navigator& navigator);

  const PatternOptions& options() const { return options_; }
  void set_options(const PatternOptions& options);

  Computed<RunPatterns>& thumbnails() { return thumbnails_; }
  Computed<RunPatterns>& selected() { return selected_; }

 signals:
  void options_changed();

 private:
  void refresh();
  void refresh_selected();

  PromptStore& prompt_;
  Navigator& navigator_;
  PatternOptions options_;
  RunPtr run_;
  std::vector<HeadId> heads_;
  Computed<RunPatterns> thumbnails_;
  Computed<RunPatterns> selected_;
};

}  // namespace residua::ui
