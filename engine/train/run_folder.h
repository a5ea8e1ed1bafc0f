#pragma once

#include "engine/train/dataset.h"
#include "engine/train/log.h"
#include "engine/train/optimizer.h"

namespace residua::train {

/// What a run carries from one step to the next, besides its blocks.
struct RunState {
  Index step = 0;
  double loss_sum = 0;  ///< Since the last entry of the log.
  Log log;
};

/// The files of one run. Each is replaced atomically, in an order that a kill cannot spoil. One
/// process has the folder at a time.
class RunFolder {
 public:
  /// The folder must be new, empty, or a run of this very recipe on these very tokens. The recipe
  /// may have more steps after the end of its decay.
  RunFolder(fs::path path, const Recipe& recipe, const Dataset& data);
  /// Throws for what can be known before the corpus is read.
  static void check(const fs::path& path, const Recipe& recipe);
  /// If the recipe has more steps than the folder's run was planned for, gives it that run's
  /// warm-up, decay and intervals, so that the run can go on. Returns a note that says so, or
  /// nothing.
  static std::string extend(const fs::path& path, Recipe& recipe);
  static bool is_run(const fs::path& path);
  static Recipe recipe_of(const fs::path& path);
  /// Of a run or a comparison.
  static void write_recipe(const fs::path& path, const Recipe& recipe,
                           const std::string& data_hash);

  /// Fills the optimiser's blocks and the weights. Nothing if the run has not saved yet.
  std::optional<RunState> resume(const Optimizer& optimizer) const;
  void save_state(const Optimizer& optimizer, const RunState& state) const;
  /// As a checkpoint of the series, and as the folder's own model.
  void save_model(const Parameters& parameters, Index step) const;

 private:
  void write_model(const fs::path& folder, const Parameters& parameters, Index step) const;

  fs::path path_;
  const Recipe& recipe_;
  const Dataset& data_;
  std::optional<File> hold_;
};

}  // namespace residua::train
