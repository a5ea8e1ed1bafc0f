#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/compute/levels.h"
#include "engine/model/unit.h"

namespace residua {

/// The units of one space in one layer.
struct Group {
  std::string space = kNeuronSpace;
  Index layer = 0;

  auto operator<=>(const Group&) const = default;
  Unit unit(Index index) const { return {space, layer, index}; }
};

/// One token of one window, and the unit's activations round it.
struct Example {
  Index window = 0;  ///< A hash of its tokens.
  /// A hash of the tokens that lead up to it. Near-duplicates share it, and the lowest are sampled.
  std::uint64_t key = 0;
  float value = 0;
  TokenId token = 0;
  std::int32_t position = 0;
  std::int32_t level = 0;  ///< Of a sample: signed, and zero for a silent one.
  std::int32_t first = 0;  ///< The position of the first activation.
  std::vector<float> activations;
};

/// What is kept of a unit. None of it depends on the order in which examples are offered, so
/// records of separate shards merge into the record of the whole.
struct UnitRecord {
  static constexpr Index kStrongest = 20;
  static constexpr Index kSamples = 4;
  static constexpr Index kSilent = 6;

  std::vector<Example> strongest;  ///< Strongest first.
  std::vector<Example> samples;    ///< By level, then by key.
  std::vector<Index> counts = std::vector<Index>(levels::kBins);

  /// Each returns the example's place if it is kept, and otherwise null. A window offers one
  /// example for each level, and one as its strongest.
  Example* offer_strongest(const Example& example);
  Example* offer_sample(const Example& example);
  void merge(const UnitRecord& other);

  /// A scan comes to a record with none of it in the cache.
  void prefetch() const;

  /// The lowest level, without its sign, that is kept on the side of `sign`.
  int lowest_level(int sign) const;
  /// Writes `levels::kBars` values.
  void write_bars(float* bars, bool samples_negatives) const;
  /// The share of tokens above zero.
  float density() const;
};

/// A sketch is a random projection of a unit's activations over the text, which keeps their
/// products. Each token is added, with a random sign, to one row in each of a few bands. The last
/// row is the plain sum.
constexpr Index kSketchBands = 4;
constexpr Index kSketchRows = 513;

struct GroupRecord {
  std::vector<UnitRecord> units;
  std::vector<float> sketch;  ///< [row][unit]
};

}  // namespace residua
