#pragma once

#include "engine/core/text_table.h"
#include "engine/study/report.h"

namespace residua::study {

/// "Interpretable" or "Intruder found".
const char* outcome_of(TaskKind task);
/// Names the raters that are not people. Empty if all are.
std::string caveat_of(const Report& report);

/// Safe to show while the study is blind.
TextTable progress_table(const Study& study);
std::vector<TextTable> tables_of(const Report& report);
/// For a paper: what was done, and the counts sampled, excluded, rated and analysed.
std::string methods_of(const Report& report);

}  // namespace residua::study
