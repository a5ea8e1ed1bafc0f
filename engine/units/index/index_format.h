#pragma once

#include <span>

#include "engine/core/database.h"
#include "engine/units/index/index_info.h"

/// How a neuron index stores its lists: as BLOBs of little-endian numbers. See docs/neurons.md.
namespace residua::index_format {

constexpr DatabaseFormat kIndexFormat{"neuron index", 0x52734E49, 3, true};

/// From format 3, each row ends with a checksum of all else in it, and the windows are counted.
constexpr const char* kIndexSchema = R"(
CREATE TABLE scan(info TEXT, ones BLOB, done BLOB, windows INTEGER, checksum INTEGER);
CREATE TABLE tokens(id INTEGER PRIMARY KEY, bytes BLOB, checksum INTEGER);
CREATE TABLE windows(id INTEGER PRIMARY KEY, source TEXT, first_token INTEGER, ids BLOB, number INTEGER, checksum INTEGER);
CREATE TABLE units(id INTEGER PRIMARY KEY, kind TEXT, layer INTEGER, number INTEGER, max REAL, density REAL, peaks BLOB, checksum INTEGER);
CREATE TABLE records(id INTEGER PRIMARY KEY, counts BLOB, strongest BLOB, samples BLOB, checksum INTEGER);
CREATE TABLE sketches(id INTEGER PRIMARY KEY, sketch BLOB, checksum INTEGER);
)";

/// The id of a group's row in `sketches`. In `units` and `records`, a unit's index is added to it.
Index id_of(const Group& group, const IndexInfo& info);
/// The reverse, for a unit's id.
inline Unit unit_with(const std::string& space, Index id) {
  return {space, id >> 24 & 0xFFFFFF, id & 0xFFFFFF};
}
/// The number of a group's first unit for `levels::salt_of`, which decides its samples. It does not
/// depend on what else is scanned.
Index first_salt_of(const Group& group, Index size);

template <class Number>
Blob blob_of(const std::vector<Number>& numbers) {
  return {{reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)}};
}

template <class Number>
std::vector<Number> numbers_in(std::string_view bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(Number));
  return numbers;
}

// Each reader throws the database's error for a damaged file.
std::string pack_examples(std::span<const Example> examples);
std::vector<Example> examples_in(std::string_view bytes, const Database& database);
std::string pack_counts(std::span<const Index> counts);
std::vector<Index> counts_in(std::string_view bytes, const Database& database);
std::string pack_ids(std::span<const TokenId> ids, Index d_vocab);
std::vector<TokenId> ids_in(std::string_view bytes, Index d_vocab, const Database& database);

}  // namespace residua::index_format
