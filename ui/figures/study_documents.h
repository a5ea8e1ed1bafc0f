#pragma once

#include "engine/study/report.h"

namespace residua::ui {

/// The result, the figures, the methods, the tables and example items, in one PDF.
void write_study_report(const study::Report& report, const fs::path& path);
/// The pre-registration, as a PDF.
void write_study_plan(const study::Study& study, const fs::path& path);

}  // namespace residua::ui
