#pragma once

#include <vector>

#include "engine/core/choices.h"
#include "engine/paths/prompt_run.h"

namespace residua {

/// What a pattern's entry A[q, k] is multiplied by.
enum class Weighting {
  Raw,
  Value,   ///< |v_k|
  Output,  ///< |v_k W_O|
};

constexpr auto choices_of(Weighting) {
  using enum Weighting;
  return std::to_array<Choice<Weighting>>({{Raw, "raw", "Raw"},
                                           {Value, "value", "Value-weighted"},
                                           {Output, "output", "Output-weighted"}});
}

struct PatternOptions {
  Weighting weighting = Weighting::Raw;
  /// Values lose their constant part, and a LayerNorm model's outputs are centred.
  bool folded = true;

  bool operator==(const PatternOptions&) const = default;
};

/// One head's pattern, or a thumbnail of it in which each cell is the largest of its block.
struct HeadPattern {
  HeadId head;
  Index block = 1;            ///< Tokens to a cell, along each axis.
  Index side = 0;             ///< Cells along each axis.
  std::vector<float> values;  ///< [query][key]
  float largest = 0;

  float at(Index query, Index key) const { return values[query * side + key]; }
};

struct PatternsRequest {
  std::vector<HeadId> heads;
  PatternOptions options;
  Index max_side = 0;  ///< Larger patterns become thumbnails. Zero for full size.
  /// An earlier head, which makes each a virtual head with the pattern A₂A₁. For raw patterns.
  std::optional<HeadId> through;
};

struct Patterns {
  std::vector<HeadPattern> heads;  ///< In the order asked for.
  PatternOptions options;
  Provenance provenance;
  std::optional<HeadId> through;
};

/// `run` must have kept the heads' layers.
Patterns attention_patterns(const PromptRun& run, const PatternsRequest& request,
                            const Task& task = {});

/// How many patterns of this side make a few million values: enough to keep a device busy.
Index heads_at_once(Index side);

/// A thumbnail size at which a grid of all heads stays within a few million cells.
Index thumbnail_side(const Architecture& architecture);

}  // namespace residua
