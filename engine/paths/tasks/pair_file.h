#pragma once

#include "engine/paths/prompt_pairs.h"

namespace residua {

constexpr Index kMaxPairs = 10'000;

struct PairFile {
  std::vector<PairText> pairs;
  /// Which columns were taken for what, if not by their own names, and which were not read.
  std::vector<std::string> notes;
};

/// A data file with the columns clean and corrupt, and perhaps answer and versus, under those names
/// or those that EAP-IG, auto-circuit and feature-circuits use. `columns` maps any others, each as
/// "ROLE=NAME"; the roles answer_id and versus_id hold token ids. A row may also have a template's
/// name and named positions. Throws at the first bad row.
PairFile read_pairs(const fs::path& path, const std::vector<std::string>& columns = {});

}  // namespace residua
