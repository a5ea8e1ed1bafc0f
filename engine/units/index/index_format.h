#pragma once

#include <span>

#include "engine/core/database.h"
#include "engine/units/index/index_info.h"

/// How a neuron index stores its lists: as BLOBs of little-endian numbers. See docs/neurons.md.
namespace residua::index_format {

constexpr DatabaseFormat kIndexFormat{"neuron index", 0x52734E49, 4, true};
/// An update has the tables of an index, but no tokens, and only the examples that its index lacks.
constexpr DatabaseFormat kUpdateFormat{"neuron index update", 0x52734E55, 1, true};

constexpr const char* kWithoutUpdate =
    "Move that file away to use the index as it was before the update";

/// Beside the index itself, if `index` is a link to it.
fs::path update_path_of(const fs::path& index);

/// Each row ends with a checksum of all else in it.
constexpr const char* kIndexSchema = R"(
CREATE TABLE scan(info TEXT, ones BLOB, done BLOB, windows INTEGER, extends TEXT, checksum INTEGER);
CREATE TABLE tokens(id INTEGER PRIMARY KEY, bytes BLOB, checksum INTEGER);
CREATE TABLE windows(id INTEGER PRIMARY KEY, source TEXT, first_token INTEGER, ids BLOB, number INTEGER, reference INTEGER UNIQUE, checksum INTEGER);
CREATE TABLE units(id INTEGER PRIMARY KEY, kind TEXT, layer INTEGER, number INTEGER, max REAL, density REAL, peaks BLOB, checksum INTEGER);
CREATE TABLE records(id INTEGER PRIMARY KEY, counts BLOB, strongest BLOB, samples BLOB, activations BLOB, checksum INTEGER);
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

/// What an update calls its index: a hash of that file's row in `scan`.
std::string identity_of(std::string_view info, std::string_view ones, std::string_view done);

// Each reader throws the database's error for a damaged file.
std::string pack_counts(std::span<const Index> counts);
std::vector<Index> counts_in(std::string_view bytes, const Database& database);
std::string pack_sketch(std::span<const float> sketch);
std::vector<float> sketch_in(std::string_view bytes, Index units, const Database& database);
/// Seven bits to a byte, lowest first. The reader takes the number off the front of `bytes`.
void append_number(std::string& bytes, std::uint64_t number);
Index take_number(std::string_view& bytes, const Database& database);
std::string pack_ids(std::span<const TokenId> ids, Index d_vocab);
std::vector<TokenId> ids_in(std::string_view bytes, Index d_vocab, const Database& database);

}  // namespace residua::index_format
