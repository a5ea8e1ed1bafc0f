#pragma once

#include <optional>

#include "engine/core/provenance.h"
#include "engine/model/component.h"
#include "engine/paths/position_list.h"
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
  std::vector<Index> positions;  ///< In order. With no names either, it acts at all positions.
  std::vector<std::string> position_names;  ///< A run needs them `placed` first.

  bool operator==(const Intervention&) const = default;

  /// "zero:5.1", "mean:mlp3@4,7-9", "resample:mlp9.652", "freeze:5.1", "freeze:all" or
  /// "cut:4.11:5.1.k". A unit of any space is "SPACE/9.652".
  static Intervention parse(const std::string& text, const Architecture& architecture);
  std::string spelling() const;
  /// The same, where a selection may stand for the target or for either end of an edge:
  /// "mean:all except 9.9,9.6@END", "cut:4.11:5.*.k".
  static std::vector<Intervention> parse_several(const std::string& text,
                                                 const Architecture& architecture);

  PositionList position_list() const { return {positions, position_names}; }
  /// With its named positions as numbers. Throws for a position that the prompt does not have.
  Intervention placed(const NamedPositions& named, Index length) const;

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

/// The interventions of one kind and at the same positions that follow each other in a list.
std::vector<std::vector<Intervention>> alike_in(const std::vector<Intervention>& list);
/// For `parse_several`. Many that are alike are written as one selection.
std::vector<std::string> spell_briefly(const std::vector<Intervention>& list,
                                       const Architecture& architecture);
/// The reverse.
std::vector<Intervention> parse_interventions(const std::vector<std::string>& texts,
                                              const Architecture& architecture);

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
