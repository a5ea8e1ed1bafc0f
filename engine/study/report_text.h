#pragma once

#include "engine/study/report.h"

// A report's sentences. Its tables are in report_tables.h.

namespace residua::study {

/// "Interpretable" or "Intruder found".
const char* outcome_of(TaskKind task);
/// Names the raters that are not people, of all or of those in the main findings. Empty if all are.
enum class Among { AllRaters, MainFindings };
std::string caveat_of(const Report& report, Among among);

/// The treatment minus the baseline, in one sentence.
std::string result_of(const Report& report);
/// How the treatment stands against each control, and what the one-token baseline gives.
std::string controls_of(const Report& report);
/// What the check of the display and the raters' guesses found.
std::string blinding_of(const Report& report);
/// For a paper: what was done, and the counts sampled, excluded, rated and analysed.
std::string methods_of(const Report& report);

}  // namespace residua::study
