#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/checkpoint/model_config.h"
#include "engine/checkpoint/open_request.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/checkpoint/weight_loader.h"
#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/model/workload.h"

namespace residua {

/// A model whose files have been found and checked against each other, but whose weights are
/// unread.
struct Checkpoint {
  std::string name;
  ModelConfig config;
  WeightFiles files;
  Vocabulary vocabulary;
  fs::path tokenizer_path;  ///< Empty if there is no tokenizer.
  Index parameters = 0;
  Index resident_bytes = 0;
  WeightRoom room;
  /// What the user should know, though it does not stop the model from opening.
  std::vector<std::string> notes;

  const Architecture& architecture() const { return config.blueprint.architecture; }
  Workload workload() const { return prompt_workload(architecture(), resident_bytes); }
};

/// Downloads the model if it is on the hub and not in the cache.
Checkpoint open_checkpoint(const OpenRequest& request, const Task& task = {});

/// Needs no weights, and downloads none.
Vocabulary open_vocabulary(const OpenRequest& request, const Task& task = {});

/// The model owns its weights: the files may change or go afterwards.
std::shared_ptr<const Model> load_model(const Checkpoint& checkpoint,
                                        const std::shared_ptr<Backend>& backend,
                                        const Task& task = {});

}  // namespace residua
