#pragma once

#include <QString>

#include "engine/units/index/index.h"
#include "engine/units/scan/scan.h"
#include "tests/support/fixtures.h"

namespace residua::test {

/// JSON Lines of seeded token ids from 2 to 31, in documents of many lengths. A few tokens are
/// common, so that contexts repeat.
std::string id_corpus(Index documents, std::uint64_t seed = 0);

/// Scans to a new file, unless the request names one.
fs::path scanned(Sandbox& sandbox, const std::shared_ptr<const Model>& model, ScanRequest request,
                 const Task& task = {});

/// Where two indexes differ by more than rounding and near-ties; empty if they do not.
QString difference(const fs::path& first, const fs::path& second);

}  // namespace residua::test
