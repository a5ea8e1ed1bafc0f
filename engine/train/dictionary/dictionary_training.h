#pragma once

#include "engine/compute/device.h"
#include "engine/train/dictionary/dictionary_folder.h"

namespace residua::train {

struct DictionaryTraining {
  DictionaryRun run;
  Index resumed_step = 0;
  double tokens_per_second = NAN;  ///< Of the model's runs and the steps, without saving.
};

struct DictionaryListeners {
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// Is shown the run whenever its log has grown.
  std::function<void(const DictionaryRun&)> show = [](const DictionaryRun&) {};
};

/// Trains into `folder`, or goes on from what it holds: on the same device, to the same bits as a
/// run that never stopped. If it is cancelled, it saves first.
DictionaryTraining train_dictionary(const Model& model, DictionaryRecipe recipe,
                                    const fs::path& folder, const Task& task = {},
                                    const DictionaryListeners& listeners = {});

/// Of a completed recipe.
Workload workload_of(const DictionaryRecipe& recipe, const Architecture& architecture,
                     Index weight_bytes);

/// From a TOML file, a run's folder or a bundled dictionary's name. Anything else is taken for a
/// model, which gets the default recipe.
DictionaryRecipe dictionary_recipe_named(const std::string& source);

}  // namespace residua::train
