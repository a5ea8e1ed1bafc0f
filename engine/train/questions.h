#pragma once

#include <optional>

#include "engine/core/choices.h"
#include "engine/core/files.h"

namespace residua::train {

struct Question {
  std::string context;
  std::vector<std::string> continuations;  ///< Each as the file has it.
  /// Of a choice. Otherwise any continuation is right, if it is greedy.
  std::optional<Index> gold;
  /// If there are any, each continuation's context ends with its own, as in WinoGrande.
  std::vector<std::string> endings;
  /// A space goes between context and continuation, even if either has one of its own there.
  bool keeps_spaces = false;
};

/// ARC's and OpenBookQA's authors lay their files out alike, but their questions are worded apart.
enum class Wording { Arc, OpenBookQa };

constexpr auto choices_of(Wording) {
  using enum Wording;
  return std::to_array<Choice<Wording>>(
      {{Arc, "arc", "Worded as ARC"}, {OpenBookQa, "openbookqa", "Worded as OpenBookQA"}});
}

struct TaskOptions {
  /// What follows each `query`. By default "\nAnswer:" unless more than a third of the queries stop
  /// in mid-sentence.
  std::optional<std::string> cue;
  /// By default it is told from the file's keys, ids and name.
  std::optional<Wording> wording;
};

struct TaskFile {
  std::vector<Question> questions;
  std::vector<std::string> notes;  ///< What was guessed, and what was not read.
};

/// A data file whose rows have `query`, `choices` and `gold`; `context` and `continuation`;
/// `context`, `answer` and `aliases`; or the fields of a benchmark in task_layouts.h. A limit of
/// zero reads all.
TaskFile read_questions(const fs::path& path, Index limit = 0, const TaskOptions& options = {});

/// With each folder replaced by the tasks in it. Its other files are noted.
std::vector<std::string> task_files(const std::vector<std::string>& paths,
                                    std::vector<std::string>& notes);

}  // namespace residua::train
