#pragma once

#include <functional>

#include "engine/core/database.h"
#include "engine/units/index/unit_record.h"

/// How a unit's examples are stored. See docs/neurons.md.
namespace residua::index_format {

struct PackedExamples {
  std::string strongest;
  std::string samples;
  std::string activations;
};

/// Tokens and keys are left out, since they follow from the windows, which are stored as the short
/// numbers that `reference_of` gives.
PackedExamples pack_examples(const UnitRecord& record, bool only_unsaved,
                             const std::function<Index(Index window)>& reference_of);

/// Each example's `window` is then its reference, and it has no token or key.
UnitExamples examples_in(const PackedExamples& packed, const Database& database);

/// Formats 1 to 3 stored every field, and float32 activations.
std::vector<FullExample> old_examples_in(std::string_view bytes, const Database& database);
std::vector<Index> old_counts_in(std::string_view bytes, const Database& database);

}  // namespace residua::index_format
