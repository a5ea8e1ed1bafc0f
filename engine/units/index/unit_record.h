#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <span>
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

/// One token of one window.
struct Example {
  Index window = 0;  ///< A hash of its tokens.
  /// A hash of the tokens that lead up to it. Near-duplicates share it, and the lowest are sampled.
  std::uint64_t key = 0;
  float value = 0;
  TokenId token = 0;
  std::int32_t position = 0;
  std::int16_t level = 0;   ///< Of a sample: signed, and zero for a silent one.
  std::uint8_t before = 0;  ///< How many activations are kept before the token's own,
  std::uint8_t after = 0;   ///< and after it.
  /// Those are rounded to whole numbers of steps, which are counted from a centre.
  std::uint16_t scale_bits =
      0;  ///< The upper half of the float32 `scale`; zero until it is chosen.
  std::int16_t centre = 0;
  std::uint16_t offset = 0;  ///< Of the numbers, in their record.
  bool is_saved = false;     ///< It is in the index itself, and need not be in an update.

  /// The steps from 0 to 1.
  float scale() const { return levels::from_bits(scale_bits << 16); }
  Index first() const { return position - before; }
  Index count() const { return before + 1 + after; }
};

/// An example with the unit's activations round it, its own among them.
struct FullExample : Example {
  std::vector<float> activations;
};

/// A unit's examples, as a reader wants them.
struct UnitExamples {
  std::vector<FullExample> strongest;  ///< Strongest first.
  std::vector<FullExample> samples;    ///< By level, then by key.
};

/// From an example's steps to its activations.
std::vector<float> activations_of(const Example& example, std::span<const std::int16_t> steps);

/// The lowest level that is kept beside this highest one. Neither has its sign.
int lowest_level_beside(int highest);

/// Which of a unit's activations are worth keeping examples of.
enum class ValueRange {
  Positive,  ///< Samples are of positive values, and of silence.
  Signed,    ///< Negative values are sampled too.
  Sparse,    ///< As `Positive`, but it is mostly zero, which is never among its strongest.
};

/// Chooses a unit's examples, and holds them in little memory. The choice does not depend on the
/// order in which they are offered, so records of separate shards merge into that of the whole.
class UnitRecord {
 public:
  static constexpr Index kStrongest = 20;
  static constexpr Index kSamples = 4;
  static constexpr Index kSilent = 6;

  /// How many activations are kept before a token, and after it.
  struct Reach {
    Index before, after;
  };
  /// In a window of 128, the strongest keep all that came before.
  static constexpr Reach kStrongestReach{127, 16};
  static constexpr Reach kSampleReach{17, 6};

  /// For windows of at most this length.
  explicit UnitRecord(Index window);

  /// `activations` are the window's from the position `first` on. A window offers one example for
  /// each level, and one as its strongest. Each returns whether the example is kept.
  bool offer_strongest(const Example& example, std::span<const float> activations, Index first = 0);
  bool offer_sample(const Example& example, std::span<const float> activations, Index first = 0);
  void offer(const UnitExamples& examples);

  const std::vector<Example>& strongest() const { return strongest_; }
  const std::vector<Example>& samples() const { return samples_; }
  std::span<const std::int16_t> steps_of(const Example& example) const {
    return std::span(steps_).subspan(example.offset, example.count());
  }
  UnitExamples examples() const;
  void mark_saved();

  /// A scan comes to a record with none of it in the cache.
  void prefetch() const;
  /// Writes `levels::kBars` values.
  void write_bars(float* bars, ValueRange range) const;

 private:
  int lowest_level(int sign) const;
  Index free_sample_offset() const;
  void keep_activations(Example& example, Reach reach, std::span<const float> activations,
                        Index first);

  std::vector<Example> strongest_;
  std::vector<Example> samples_;
  // A slot for each of the strongest, and then one for each sample.
  std::vector<std::int16_t> steps_;
  Index strongest_slot_;
};

/// The maximum of a unit with no strongest examples. A feature keeps only those in which it fires.
inline float silent_max(const std::string& space) { return is_feature_space(space) ? 0 : NAN; }

/// The share of a histogram's tokens that are above zero.
float density_of(std::span<const Index> counts);

/// A sketch is a random projection of a unit's activations over the text, which keeps their
/// products. Each token is added, with a random sign, to one row in each of a few bands. The last
/// row is the plain sum.
constexpr Index kSketchBands = 4;
constexpr Index kSketchRows = 513;

/// What a scan adds up over every token.
struct GroupSums {
  std::vector<Index> counts;  ///< [unit][bin]
  std::vector<float> sketch;  ///< [row][unit]

  std::span<const Index> counts_of(Index unit) const {
    return std::span(counts).subspan(unit * levels::kBins, levels::kBins);
  }
  void add(const GroupSums& more);
};

struct GroupRecord {
  std::vector<UnitRecord> units;
  GroupSums sums;
};

}  // namespace residua
