#pragma once

#include <string>

#include "engine/core/files.h"
#include "engine/core/json.h"

namespace residua::test {

// Compares results with those that the released program gave. Each function returns the first
// difference, or nothing.
//
// Every recorded key must be there, and others may be. Text and whole numbers must be the same, but
// "<any>" stands for any value or any part of a text. Other numbers may differ as they do between
// processors, and entries of a list whose numbers tie may change places.

std::string json_difference(const Json& recorded, const Json& found);

/// `recorded` has the `header`, the `count` of rows, every `step`-th of the `rows`, and, if that
/// leaves some out, the `sums` of the columns' magnitudes.
std::string csv_difference(const Json& recorded, const std::string& csv);

/// Puts "<any>" for the precisions in a recorded result or table of `test-neuron`. The release let
/// the strongest examples bias them; unit_survey_test holds today's to brute force.
void forget_biased_precision(Json& recorded);

/// A file of any kind that the program writes, against what record_release.py noted of it.
std::string file_difference(const Json& recorded, const fs::path& path);

/// Whether a figure's title says what the release's did, allowing for the known rewordings.
bool is_released_title(const std::string& released, const std::string& title);

}  // namespace residua::test

/// Fails with the name of what was compared, and the difference that one of the above returned.
#define CHECK_AS_RECORDED(name, difference)                       \
  do {                                                            \
    const std::string found = (difference);                       \
    QVERIFY2(found.empty(), (std::string(name) + found).c_str()); \
  } while (false)
