#pragma once

#include "engine/model/architecture.h"

namespace residua {

/// Something that writes to the residual stream or reads it.
struct Component {
  enum class Kind {
    Embed,
    Positions,
    HeadOutput,
    Query,
    Key,
    Value,
    Neurons,
    Unembed,
    // The rest appear only in breakdowns.
    AttentionBias,  ///< Of all layers together.
    QueryBias,      ///< A reader's own bias, with that of the norm before it.
    KeyBias,
    UnembedBias,
    SoftCap,
  };

  Kind kind = Kind::Embed;
  Index layer = 0;
  Index index = -1;  ///< The head, or the one neuron; negative for a whole MLP.

  bool operator==(const Component&) const = default;

  static Component of(HeadId id) { return {Kind::HeadOutput, id.layer, id.head}; }
  /// Writers are "embed", "pos", "5.1", "mlp3" and "mlp3.100". Readers are "5.1.q", "5.1.k",
  /// "5.1.v", "mlp3", "mlp3.100" and "unembed".
  static Component parse(const std::string& name, bool as_writer, const Architecture& architecture);
  std::string name() const;

  bool is_head() const { return kind == Kind::HeadOutput; }
  HeadId head() const { return {layer, index}; }
};

}  // namespace residua
