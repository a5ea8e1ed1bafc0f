#pragma once

#include "engine/corpus/row_reader.h"

namespace residua {

/// CSV or TSV, with commas, semicolons, tabs or bars. Titles and blank rows above the header are
/// passed over. If the options do not know the header, it is the first row of the usual width.
std::unique_ptr<RowReader> read_table_rows(LineReader& lines, const RowOptions& options);

}  // namespace residua
