#pragma once

#include <memory>

#include "engine/model/architecture.h"
#include "engine/paths/prompt_pairs.h"
#include "engine/paths/tasks/task_source.h"

namespace residua {

/// What else decides a task's rows.
struct TaskSettings {
  bool start_token = true;
  std::uint64_t seed = 0;

  bool operator==(const TaskSettings&) const = default;
};

/// Pairs of prompts with their answers, and the metric that is measured on them. (A plain `Task` is
/// the caller's side of a running analysis.)
struct PromptTask {
  std::vector<PromptPair> rows;
  Metric metric = Metric::LogitDifference;
  /// For each row that was left out: which it is, and why.
  std::vector<std::string> left_out;
  std::vector<std::string> notes;
  TaskSource source;
  TaskSettings settings;

  Index size() const { return std::ssize(rows); }
  /// Those that every row has, in the order of the first row.
  std::vector<std::string> position_names() const;
  std::string name() const { return source.name(); }
};

using TaskPtr = std::shared_ptr<const PromptTask>;

/// Throws if the metric cannot be measured on the row, or its prompts differ in length.
void check_row(const PromptPair& row, Metric metric, const Vocabulary& vocabulary,
               const Architecture& architecture);

/// The rows as they are written, for a source that is a file or one pair.
std::vector<PairText> written_rows(const TaskSource& source, std::vector<std::string>& notes);

/// Throws if a file's row does not fit and may not be skipped, and if no row does.
PromptTask make_task(const TaskSource& source, const TaskSettings& settings,
                     const Vocabulary& vocabulary, const Architecture& architecture);

}  // namespace residua
