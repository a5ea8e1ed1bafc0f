#pragma once

#include "engine/corpus/row_reader.h"

/// As much of Parquet as text takes: columns of texts and of whole numbers, alone or in lists and
/// structs; uncompressed, or with Snappy, gzip or zstd. Any other column is null.
namespace residua::parquet {

/// Holds one page of each column at a time, and keeps `bytes_read` up to date.
std::unique_ptr<RowReader> read_rows(const fs::path& path, Index& bytes_read);

}  // namespace residua::parquet
