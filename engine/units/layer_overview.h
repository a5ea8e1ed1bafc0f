#pragma once

#include "engine/core/choices.h"
#include "engine/units/index/index.h"

namespace residua {

/// What at least 6 of a unit's 10 strongest examples have in common. It is of the first kind that
/// fits. These are counts of tokens, and say nothing of whether a unit of `Varied` tokens has a
/// rule.
enum class UnitKind {
  TokenPair,  ///< They peak on the same token, after the same token: a word in pieces, or a phrase.
  OneToken,   ///< They peak on the same token.
  NextToken,  ///< The same token follows their peaks.
  Varied,
  TooRare,  ///< It has fewer than 6 examples above zero.
};

constexpr auto choices_of(UnitKind) {
  using enum UnitKind;
  return std::to_array<Choice<UnitKind>>({{TokenPair, "token_pair", "Token pair"},
                                          {OneToken, "one_token", "One token"},
                                          {NextToken, "next_token", "Next token"},
                                          {Varied, "varied", "Varied"},
                                          {TooRare, "too_rare", "Too rare"}});
}

struct ClassifiedUnit {
  Unit id;
  UnitKind kind = UnitKind::TooRare;
  Index agreeing = 0;           ///< The examples that have `tokens`.
  std::vector<TokenId> tokens;  ///< What they share; for varied tokens, the commonest.
  float max = 0;
};

struct LayerOverview {
  Index layer = 0;
  float median_density = 0;
  /// By kind, and then the clearest first: by the examples that agree, and by the maximum. Varied
  /// units are clearest when the fewest agree.
  std::vector<ClassifiedUnit> units;

  std::span<const ClassifiedUnit> of_kind(UnitKind kind) const;
  float share_of(UnitKind kind) const;
};

/// For each layer of the space that the index holds.
std::vector<LayerOverview> layer_overview(const NeuronIndex& index, const std::string& space,
                                          const Task& task = {});

}  // namespace residua
