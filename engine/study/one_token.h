#pragma once

#include "engine/study/study.h"

// The baseline that needs no rater: a unit passes if its strongest examples are one token.

namespace residua::study {

/// Whether at least 80% of the peaks are the same.
bool is_one_token(const std::vector<std::string>& peaks);
/// Of an unblinded study's item. Before format 3, only the rating task shows enough to tell.
std::optional<bool> is_one_token(const Study& study, Index item);

/// Answers every open item by that rule, as a script's answers, and returns how many. In the
/// intruder task it picks the rarest token.
Index answer_by_one_token(Packet& packet);

}  // namespace residua::study
