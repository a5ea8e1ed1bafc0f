#include "ui/state/workbench.h"

namespace residua::ui {
namespace {

// Connected before the head scores are, so that they see the new model's selection.
Navigator& following(Navigator& navigator, ModelStore& models) {
  QObject::connect(&models, &ModelStore::current_changed, &navigator, [&] {
    navigator.restart(models.current() ? models.current()->architecture() : Architecture{});
  });
  return navigator;
}

}  // namespace

Workbench::Workbench(const DeviceRequest& device, std::uint64_t seed)
    : models(jobs, device),
      prompt(jobs, models, seed),
      patterns(jobs, prompt, following(navigator, models)),
      head_scores(jobs, models, prompt, navigator, seed),
      circuits(jobs, models, patterns, seed),
      exporter(jobs) {
  QObject::connect(&patterns, &PatternStore::options_changed, &prompt,
                   [this] { prompt.set_folded(patterns.options().folded); });
}

}  // namespace residua::ui
