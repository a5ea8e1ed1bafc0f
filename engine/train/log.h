#pragma once

#include <cmath>

#include "engine/core/files.h"
#include "engine/model/head_scores.h"
#include "engine/train/neuron_measures.h"

namespace residua::train {

struct LogEntry {
  Index step = 0;
  Index tokens = 0;
  double loss = NAN;  ///< The mean on the batches since the entry before.
  double held_out_loss = NAN;
  double learning_rate = NAN;
  double gradient_length = NAN;
  Index n_heads = 0;
  /// As `HeadScores::values`. Empty if the model has no heads, or no room for the test.
  std::array<std::vector<float>, kHeadScores.size()> head_scores;
  NeuronMeasures neurons;  ///< Empty in an entry that the first release wrote.
};

using Log = std::vector<LogEntry>;

/// log.jsonl in a run's folder.
Log read_log(const fs::path& folder);
void write_log(const fs::path& folder, const Log& log);

}  // namespace residua::train
