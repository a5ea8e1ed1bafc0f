#pragma once

#include "engine/paths/tasks/patching.h"

namespace residua::test {

/// A row of ids, which has END and these positions.
PromptPair row_of(const std::vector<TokenId>& clean, const std::vector<TokenId>& corrupt,
                  const AnswerSet& answer, const AnswerSet& versus, NamedPositions positions = {});
TaskPtr task_of(std::vector<PromptPair> rows, Metric metric = Metric::LogitDifference);
TaskPtr task_from(const TaskSource& source, const Model& model);

}  // namespace residua::test
