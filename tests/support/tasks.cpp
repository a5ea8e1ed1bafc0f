#include "tests/support/tasks.h"

namespace residua::test {

PromptPair row_of(const std::vector<TokenId>& clean, const std::vector<TokenId>& corrupt,
                  const AnswerSet& answer, const AnswerSet& versus, NamedPositions positions) {
  positions.push_back({kEndPosition, std::ssize(clean) - 1});
  return {{.ids = clean, .has_start_token = true},
          {.ids = corrupt, .has_start_token = true},
          answer,
          versus,
          positions};
}

TaskPtr task_of(std::vector<PromptPair> rows, Metric metric) {
  return std::make_shared<const PromptTask>(PromptTask{std::move(rows), metric});
}

TaskPtr task_from(const TaskSource& source, const Model& model) {
  return std::make_shared<const PromptTask>(
      make_task(source, {}, model.vocabulary, model.architecture));
}

}  // namespace residua::test
