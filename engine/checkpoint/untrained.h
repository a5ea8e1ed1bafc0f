#pragma once

#include "engine/core/task.h"
#include "engine/model/model.h"

namespace residua {

/// Before a model's name, this asks for its architecture and tokenizer with random weights.
inline constexpr std::string_view kUntrainedPrefix = "untrained:";

/// Replaces the weights with such as Residua's trainer starts from: normal matrices, gains of one
/// and no biases. They are seeded by the old weights' hash, so each model has one untrained twin.
void forget_training(Model& model, const Task& task = {});

}  // namespace residua
