#pragma once

#include "engine/core/estimate.h"
#include "engine/train/trainer.h"

namespace residua::train {

struct ComparedRun {
  std::string activation;
  Index width = 0;
  std::uint64_t seed = 0;
  Index size = 0;  ///< Parameters in the layers, of the baseline at this width.
  Log log;
};

/// loss = scale size^-exponent
struct PowerLaw {
  double scale = NAN;
  double exponent = NAN;

  /// Least squares on the logarithms of (size, loss).
  static PowerLaw fit(std::span<const std::pair<double, double>> points);
  /// NaN unless the loss falls with size.
  double size_at(double loss) const;
};

/// One arm at one width. Each estimate is the mean over the seeds, from the least to the most.
struct ComparedArm {
  std::string activation;
  Index width = 0;
  Index size = 0;
  Estimate loss;             ///< Held out, at the end.
  Estimate equivalent_size;  ///< Of the baseline with that loss, as a multiple of `size`.
};

struct Comparison {
  Recipe recipe;
  std::vector<ComparedRun> runs;  ///< Those that have finished.
  PowerLaw baseline;
  std::vector<ComparedArm> arms;
};

/// Trains each arm at each width and seed, in a folder of its own inside `folder`. For a seed, all
/// arms see the same batches and start from the same weights. It resumes as `train` does.
Comparison compare(const Recipe& recipe, Dataset& data, const fs::path& folder,
                   const std::shared_ptr<Backend>& backend, const Task& task = {},
                   const std::function<void(const Comparison&)>& on_run = {});
/// From the logs alone.
Comparison read_comparison(const fs::path& folder);

/// "SoLU+LN"
std::string title_of(const std::string& activation);

}  // namespace residua::train
