#include "ui/state/pattern_store.h"

namespace residua::ui {

PatternStore::PatternStore(JobRunner& runner, PromptStore& prompt, Navigator& navigator)
    : prompt_(prompt),
      navigator_(navigator),
      thumbnails_(runner, Lane::Interactive),
      selected_(runner, Lane::Interactive) {
  connect(&prompt.job(), &Job::changed, this, [this] {
    if (prompt_.run() != run_) refresh();
  });
  connect(&navigator, &Navigator::moved, this, [this] {
    if (navigator_.place().heads != heads_) refresh_selected();
  });
}

void PatternStore::set_options(const PatternOptions& options) {
  if (options == std::exchange(options_, options)) return;
  refresh();
  emit options_changed();
}

void PatternStore::refresh() {
  run_ = prompt_.run();
  refresh_selected();
  if (!run_) {
    thumbnails_.set(nullptr);
    return;
  }
  thumbnails_.compute("Computing patterns", [run = run_, options = options_](const Task& task) {
    const Architecture& a = run->model->architecture;
    return RunPatterns{attention_patterns(*run, {all_heads(a), options, thumbnail_side(a)}, task),
                       run};
  });
}

void PatternStore::refresh_selected() {
  heads_ = navigator_.place().heads;
  if (!run_ || heads_.empty()) {
    selected_.set(nullptr);
    return;
  }
  const PatternsRequest request{heads_, options_};
  selected_.compute("Computing patterns", [run = run_, request](const Task& task) {
    return RunPatterns{attention_patterns(*run, request, task), run};
  });
}

}  // namespace residua::ui
