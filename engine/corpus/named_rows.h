#pragma once

#include <functional>
#include <vector>

#include "engine/core/files.h"

namespace residua {

struct WantedColumn {
  /// Any of these will do, in any case, and with a space or a hyphen for an underscore.
  std::vector<std::string> names;
  bool required = true;
};

/// Gives `use` the wanted fields of each row of a JSON Lines, CSV or TSV file, and where the row
/// is: "FILE, line 3". A field that is left out is empty. Throws at the first bad row.
void read_named_rows(
    const fs::path& path, const std::vector<WantedColumn>& columns,
    const std::function<void(const std::vector<std::string>&, const std::string&)>& use);

}  // namespace residua
