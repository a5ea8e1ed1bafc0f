#pragma once

#include "engine/core/csv.h"
#include "engine/study/report.h"

namespace residua::study {

/// The plan and each rater's progress. Safe to show while the study is blind.
Json status_json(const Study& study);
Json to_json(const Report& report);

/// A row for each answer ever imported, corrections and late ones marked as such.
void write_answers(const Report& report, CsvWriter& csv);
/// A row for each example that was marked in a standing answer of the spectrum task.
void write_marks(const Report& report, CsvWriter& csv);

}  // namespace residua::study
