#include "ui/state/workbench.h"

#include "engine/core/strings.h"
#include "ui/charts/record.h"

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
      neurons(jobs, models, circuits, navigator),
      study(jobs, models),
      exporter(jobs),
      views(*this),
      workspace(models, views) {
  QObject::connect(&workspace, &WorkspaceStore::noted, &exporter, &Exporter::done);
  QObject::connect(&study, &StudyStore::opened, &navigator,
                   [this] { navigator.go_to(Page::Study); });
  QObject::connect(&patterns, &PatternStore::options_changed, &prompt,
                   [this] { prompt.set_folded(patterns.options().folded); });
}

void Workbench::open(const OpenRequest& request) {
  if (ascii_lower(request.model).ends_with(kWorkspaceExtension) && !is_folder(request.model))
    return workspace.open(request.model);
  if (is_exported_figure(request.model)) return emit exporter.opening_wanted(request.model);
  if (study::Study::is_study(request.model)) return study.open(request.model);
  if (study::Packet::is_packet(request.model)) return study.open_packet(request.model);
  bool is_index = false;
  try {
    is_index = NeuronIndex::is_index(request.model);
  } catch (const Error&) {
    // Opening it as a model says why it cannot be read.
    is_index = false;
  }
  is_index ? neurons.open(request.model) : models.open(request);
}

}  // namespace residua::ui
