#pragma once

#include "engine/compute/backend.h"
#include "engine/compute/device.h"
#include "engine/train/dataset.h"
#include "engine/train/log.h"

namespace residua::train {

struct TrainResult {
  Log log;
  Index resumed_step = 0;
  Index parameters = 0;
  double tokens_per_second = NAN;  ///< Of the steps alone, without logging and saving.
};

using OnLog = std::function<void(const Log&)>;

/// Trains into `folder`, or goes on from what it holds: on the same device and threads, to the same
/// bits as a run that never stopped. If it is cancelled, it saves first. If it diverges, it throws,
/// and the folder keeps its last good checkpoint.
TrainResult train(const Recipe& recipe, Dataset& data, const fs::path& folder,
                  const std::shared_ptr<Backend>& backend, const Task& task = {},
                  const OnLog& on_log = {});

/// Of the largest model that the recipe trains. A tokenizer that it names is taken to be as large
/// as the vocabulary that it would otherwise train.
Workload workload_of(const Recipe& recipe);

}  // namespace residua::train
