#pragma once

#include "engine/train/dataset.h"
#include "engine/train/parameters.h"

namespace residua::train {

/// Runs the model forwards and backwards on rows of equal length. Writes the mean loss's gradient
/// to the block `gradient`, and returns that loss.
double loss_and_gradient(const Parameters& parameters, std::span<const Row> rows,
                         const MatrixRef& gradient);

/// The same loss, with no gradient.
double loss_on(const Model& model, std::span<const Row> rows, const Task& task = {});

}  // namespace residua::train
