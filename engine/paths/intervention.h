#pragma once

#include <optional>

#include "engine/core/provenance.h"
#include "engine/model/component.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// What one head writes, as one input of a later head reads it.
struct Edge {
  HeadId from;
  HeadId to;
  HeadInput input = HeadInput::K;

  bool operator==(const Edge&) const = default;
  /// Throws unless `from` is in an earlier layer.
  void check() const;
};

/// One change to a model's run.
struct Intervention {
  enum class Kind {
    Zero,
    Mean,      ///< Over the reference's positions, less its start token.
    Resample,  ///< From the same position of the reference.
    Freeze,    ///< A pattern stays as it was with no interventions.
    Cut,       ///< An edge carries nothing.
  };

  Kind kind = Kind::Zero;
  /// A head, an MLP or a unit. To freeze all patterns, none.
  std::optional<Component> target;
  Edge edge;
  std::vector<Index> positions;  ///< In order; empty for all.

  bool operator==(const Intervention&) const = default;

  /// "zero:5.1", "mean:mlp3@4,7-9", "resample:mlp9.652", "freeze:5.1", "freeze:all" or
  /// "cut:4.11:5.1.k". A unit of any space is "SPACE/9.652".
  static Intervention parse(const std::string& text, const Architecture& architecture);
  std::string spelling() const;

  bool ablates() const {
    return kind == Kind::Zero || kind == Kind::Mean || kind == Kind::Resample;
  }
  bool reaches(Index position) const;
};

constexpr auto choices_of(Intervention::Kind) {
  using enum Intervention::Kind;
  return std::to_array<Choice<Intervention::Kind>>(
      {{Zero, "zero"}, {Mean, "mean"}, {Resample, "resample"}, {Freeze, "freeze"}, {Cut, "cut"}});
}

struct Interventions {
  std::vector<Intervention> list;
  /// Without one, means are over the prompt, and resampling is from its tokens shuffled.
  std::optional<Prompt> reference;
  std::uint64_t seed = 0;
  /// A head's output is then less its constant part, which stays when it is zeroed or cut.
  bool folded = true;

  bool ablates(HeadId head, Index position) const;
  bool freezes(HeadId head) const;
  bool uses_reference() const;
  void record_in(Provenance& provenance) const;
};

}  // namespace residua
