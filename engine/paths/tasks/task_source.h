#pragma once

#include "engine/core/types.h"
#include "engine/paths/tasks/metric.h"

namespace residua {

enum class BuiltInTask { Ioi, IoiSwapped, GreaterThan, Agreement, Induction };

constexpr auto choices_of(BuiltInTask) {
  using enum BuiltInTask;
  return std::to_array<Choice<BuiltInTask>>(
      {{Ioi, "ioi", "Indirect object, new names"},
       {IoiSwapped, "ioi-swapped", "Indirect object, swapped names"},
       {GreaterThan, "greater-than", "Greater-than"},
       {Agreement, "agreement", "Subject-verb agreement"},
       {Induction, "induction", "Induction on random tokens"}});
}

/// How many rows are drawn from templates, unless a source says otherwise.
constexpr Index kUsualRows = 64;

/// Where a task's rows come from: a built-in task, a file, templates, or one pair of prompts.
struct TaskSource {
  std::optional<BuiltInTask> built_in;

  std::string file;
  std::vector<std::string> columns;  ///< As `read_pairs` takes them.
  bool skip_bad_rows = false;        ///< A row that does not fit is left out, and not refused.

  /// Clean prompts with slots, as in "When {IO} and {S1} met, {S2} waved to".
  std::vector<std::string> templates;
  /// What fills the slots: "IO, S1: Mary, John, Tom", "year: 02..98", "word: *" or "S2 = S1".
  std::vector<std::string> words;
  std::string change;  ///< The slots that differ in the corrupt prompt: `S2 = IO, year = "01"`.
  bool fit = false;    ///< Only words and rows that suit the tokenizer are drawn.

  std::string clean;
  std::string corrupt;

  /// With templates they may have slots. With a file they stand in for those that a row lacks.
  std::string answer;
  std::string versus;
  std::optional<Index> rows;  ///< How many are drawn, or read from the start of a file.
  std::optional<Metric> metric;
  bool by_id = false;

  bool operator==(const TaskSource&) const = default;
  /// "Greater-than", or a file's name.
  std::string name() const;
  bool is_pair() const { return !clean.empty() || !corrupt.empty(); }
  bool is_given() const { return built_in || !file.empty() || !templates.empty() || is_pair(); }
};

}  // namespace residua
