#pragma once

#include "engine/study/report.h"

namespace residua::study {

/// From the answers of the raters that `counts` marks. What is by rater covers every rater.
Findings findings_of(const Study& study, const std::vector<bool>& counts);

using Ratings = std::vector<const Rating*>;

/// For each unit, the standing answers of those raters. Skips are left out.
std::vector<Ratings> ratings_by_item(const Study& study, const std::vector<bool>& counts,
                                     bool with_late = false);

}  // namespace residua::study
