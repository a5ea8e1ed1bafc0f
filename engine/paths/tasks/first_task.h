#pragma once

#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/paths/tasks/prompt_task.h"

namespace residua {

/// The first built-in task that the model does well on a few rows; failing that, the one that it
/// does best. Throws if none fits its tokenizer and its context.
BuiltInTask first_task_for(const std::shared_ptr<const Model>& model, const TaskSettings& settings,
                           const Task& task = {});

}  // namespace residua
