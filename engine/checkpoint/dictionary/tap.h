#pragma once

#include <optional>

#include "engine/model/site.h"

namespace residua {

/// Where a dictionary meets a model: a site, and how the dictionary's trainer saw that site.
struct Tap {
  /// What TransformerLens's `fold_value_biases` took out of the values.
  enum class ValueBias { Kept, Removed, RemovedWithNormBias };

  Site site;
  std::optional<Index> head;  ///< Only this head's columns.
  bool with_gain = false;     ///< The site is a normalised input, taken after the gain and bias.
  bool centred = false;       ///< Each token's mean is subtracted.
  ValueBias value_bias = ValueBias::Kept;

  bool operator==(const Tap&) const = default;
  Index width(const Architecture& architecture) const;
  /// The layer that its features are named after. The final norm counts as part of the last.
  Index layer(const Architecture& architecture) const;
  /// As `tap_named` reads it.
  std::string name() const;
  /// The same, with how it is read: "blocks.8.hook_resid_pre, centred".
  std::string description() const;
};

/// Whether the site is the residual stream, or something that is added to it as it is.
bool is_in_stream_basis(SiteKind kind);
/// Whether the site is the residual stream itself.
bool is_stream(SiteKind kind);
/// Whether the site is the input of a norm on the residual stream, once it is normalised.
bool is_normalized_stream(SiteKind kind);

/// From TransformerLens's name of a hook, such as "blocks.3.hook_mlp_out", or transformers' name of
/// a module, such as "layers.3.mlp". A module stands for its output, unless ".input" follows it.
/// Throws, naming `source`, unless the model has such a site with one vector for each token.
Tap tap_named(const std::string& name, const Architecture& architecture, const std::string& source);

}  // namespace residua
