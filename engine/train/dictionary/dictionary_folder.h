#pragma once

#include "engine/model/model.h"
#include "engine/train/dictionary/dictionary_recipe.h"
#include "engine/train/dictionary/top_k_trainer.h"

namespace residua::train {

struct DictionaryLogEntry : TopKTrainer::Measures {
  Index step = 0;
};

/// What a folder records of its training.
struct DictionaryRun {
  DictionaryRecipe recipe;  ///< Completed.
  std::string weights_hash;
  std::string data_hash;
  std::vector<DictionaryLogEntry> log;

  Index steps_done() const { return log.empty() ? 0 : log.back().step; }
};

bool is_dictionary_run(const fs::path& folder);
DictionaryRun read_dictionary_run(const fs::path& folder);

/// The files of one dictionary's training: SAELens's two, the record, and the optimiser's state.
/// Each is replaced atomically, in an order that a kill cannot spoil. One process has it at a time.
class DictionaryFolder {
 public:
  /// Throws unless the folder is new, empty, or a run of this very recipe. It changes nothing.
  static void check(const fs::path& path, const DictionaryRecipe& recipe);
  /// Any run that it holds must also be of the same weights and tokens.
  DictionaryFolder(fs::path path, const DictionaryRun& run);

  /// Fills in the trainer and the log, and returns the step that was saved: zero if none was.
  Index resume(const TopKTrainer& trainer, DictionaryRun& run) const;
  void save(const TopKTrainer& trainer, const DictionaryRun& run, Index step,
            const Model& model) const;

 private:
  fs::path path_;
  std::optional<File> hold_;
};

}  // namespace residua::train
