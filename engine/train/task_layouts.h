#pragma once

#include "engine/core/json_reader.h"
#include "engine/train/questions.h"

/// ARC, OpenBookQA, HellaSwag, MMLU and WinoGrande, as their authors and the hub lay them out. Each
/// is worded as lm-evaluation-harness words it with no examples.
namespace residua::train {

struct BenchmarkQuestion {
  Question question;
  std::string note;  ///< Which benchmark it was taken for, as a clause.
};

/// Nothing if the row has the fields of none. `path` may tell the benchmark, or MMLU's subject.
std::optional<BenchmarkQuestion> benchmark_question(const JsonReader& row, const fs::path& path,
                                                    std::optional<Wording> wording);

/// Names for the columns of MMLU's own files, which have no header; none if this is no row of one.
std::vector<std::string> mmlu_header(const std::vector<std::string>& first_row);
/// The subject in a name like anatomy_test.csv; empty for any other.
std::string mmlu_subject(const fs::path& path);

}  // namespace residua::train
