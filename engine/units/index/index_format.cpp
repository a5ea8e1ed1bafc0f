#include "engine/units/index/index_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/units/scan/windows.h"

namespace residua::index_format {
namespace {

static_assert(std::endian::native == std::endian::little);

// Followed by its activations.
struct StoredExample {
  Index window;
  std::uint64_t key;
  TokenId token;
  std::int32_t position;
  std::int16_t level;
  std::uint8_t before;  // activations before the token
  std::uint8_t after;
};

constexpr std::size_t kStoredBytes = offsetof(StoredExample, after) + 1;
constexpr Index kNarrowIds = 1 << 16;

// Stored ids and samples depend on a space's place in this list, so it never changes.
constexpr std::array<std::string_view, 3> kNumberedSpaces{kNeuronSpace, kAfterLnSpace, kHeadSpace};
constexpr Index kNumbered = kNumberedSpaces.size();

Index number_of(const std::string& space) {
  return std::ranges::find(kNumberedSpaces, space) - kNumberedSpaces.begin();
}

}  // namespace

Index id_of(const Group& group, const IndexInfo& info) {
  Index number = number_of(group.space);
  if (number == kNumbered) number += &info.space(group.space) - info.spaces.data();
  return (number << 48) + (group.layer << 24);
}

Index first_salt_of(const Group& group, Index size) {
  const Index number = number_of(group.space);
  if (number < kNumbered) return (kNumbered * group.layer + number) * size;
  std::uint64_t hash = 0;
  for (const char c : group.space) hash = mixed(hash, static_cast<unsigned char>(c));
  return static_cast<Index>(hash >> 34) + group.layer * size;
}

std::string pack_examples(std::span<const Example> examples) {
  std::string bytes;
  bytes.reserve(examples.size() * 400);
  for (const Example& each : examples) {
    const Index before = each.position - each.first;
    const StoredExample stored{
        each.window,
        each.key,
        each.token,
        each.position,
        static_cast<std::int16_t>(each.level),
        static_cast<std::uint8_t>(before),
        static_cast<std::uint8_t>(std::ssize(each.activations) - before - 1)};
    bytes.append(reinterpret_cast<const char*>(&stored), kStoredBytes)
        .append(blob_of(each.activations).bytes);
  }
  return bytes;
}

std::vector<Example> examples_in(std::string_view bytes, const Database& database) {
  std::vector<Example> examples;
  while (!bytes.empty()) {
    StoredExample stored{};
    std::memcpy(&stored, bytes.data(), std::min(kStoredBytes, bytes.size()));
    const std::size_t size = (stored.before + stored.after + 1) * sizeof(float);
    if (bytes.size() < kStoredBytes + size || stored.position < stored.before ||
        std::abs(stored.level) > levels::level_of(INFINITY))
      throw database.damaged("an example cannot be read");
    std::vector<float> values = numbers_in<float>(bytes.substr(kStoredBytes, size));
    examples.push_back({stored.window, stored.key, values[stored.before], stored.token,
                        stored.position, stored.level, stored.position - stored.before,
                        std::move(values)});
    bytes.remove_prefix(kStoredBytes + size);
  }
  examples.shrink_to_fit();
  return examples;
}

std::string pack_counts(std::span<const Index> counts) {
  std::vector<std::uint64_t> packed;
  for (std::uint64_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] > 0) packed.push_back(static_cast<std::uint64_t>(counts[bin]) << 8 | bin);
  }
  return std::string(blob_of(packed).bytes);
}

std::vector<Index> counts_in(std::string_view bytes, const Database& database) {
  std::vector<Index> counts(levels::kBins);
  for (const std::uint64_t packed : numbers_in<std::uint64_t>(bytes)) {
    if ((packed & 0xFF) >= counts.size()) throw database.damaged("a histogram cannot be read");
    counts[packed & 0xFF] = static_cast<Index>(packed >> 8);
  }
  return counts;
}

std::string pack_ids(std::span<const TokenId> ids, Index d_vocab) {
  return d_vocab <= kNarrowIds
             ? std::string(blob_of(std::vector<std::uint16_t>(ids.begin(), ids.end())).bytes)
             : std::string(blob_of(std::vector<TokenId>(ids.begin(), ids.end())).bytes);
}

std::vector<TokenId> ids_in(std::string_view bytes, Index d_vocab, const Database& database) {
  std::vector<TokenId> ids;
  if (d_vocab <= kNarrowIds) {
    const std::vector<std::uint16_t> narrow = numbers_in<std::uint16_t>(bytes);
    ids.assign(narrow.begin(), narrow.end());
  } else {
    ids = numbers_in<TokenId>(bytes);
  }
  if (std::ranges::any_of(ids, [&](TokenId id) { return id < 0 || id >= d_vocab; }))
    throw database.damaged("a token is out of range");
  return ids;
}

}  // namespace residua::index_format
