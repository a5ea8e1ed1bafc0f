#pragma once

#include "ui/saved/workspace_store.h"
#include "ui/state/appearance.h"
#include "ui/state/circuit_store.h"
#include "ui/state/exporter.h"
#include "ui/state/head_score_store.h"
#include "ui/state/neuron_store.h"
#include "ui/state/pattern_store.h"
#include "ui/state/study_store.h"

namespace residua::ui {

/// The window's state. Each part follows those before it, and widgets follow them all.
struct Workbench {
  Workbench(const DeviceRequest& device, std::uint64_t seed);

  /// A model, a workspace, an exported figure, a neuron index, a study or a packet.
  void open(const OpenRequest& request);

  JobRunner jobs;
  Appearance appearance;
  ModelStore models;
  PromptStore prompt;
  Navigator navigator;
  PatternStore patterns;
  HeadScoreStore head_scores;
  CircuitStore circuits;
  NeuronStore neurons;
  StudyStore study;
  Exporter exporter;
  ViewKeeper views;
  WorkspaceStore workspace;
};

}  // namespace residua::ui
