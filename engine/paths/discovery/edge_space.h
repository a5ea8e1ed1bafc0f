#pragma once

#include "engine/model/component.h"

namespace residua {

/// What one component writes to the residual stream, as one later component reads it.
struct StreamEdge {
  Component from;  ///< The embedding with its positions, a head or an MLP.
  Component to;    ///< A head's Q, K or V, an MLP, or the logits.

  bool operator==(const StreamEdge&) const = default;
  /// Throws unless the writer comes before the reader.
  static StreamEdge parse(const std::string& from, const std::string& to,
                          const Architecture& architecture);
};

/// As `Component` has them, but the unembedding is "logits".
std::string end_name(const Component& end);
std::string end_label(const Component& end);
/// The head or the MLP that a reader belongs to; the logits for the logits.
Component owner_of(const Component& reader);

/// Numbers a model's writers, readers and edges. Writers are in the order that they write, so those
/// that feed a reader are always the first few. A reader's edges are numbered together.
class EdgeSpace {
 public:
  EdgeSpace() = default;
  /// Throws if the model has no layers.
  explicit EdgeSpace(const Architecture& architecture);

  Index size() const { return first_edges_.back(); }
  const std::vector<Component>& writers() const { return writers_; }
  const std::vector<Component>& readers() const { return readers_; }

  Index writer_number(const Component& writer) const;
  Index reader_number(const Component& reader) const;
  /// A layer's readers are its heads' queries, then their keys, their values and any MLP.
  Index first_reader(Index layer) const { return layer * (3 * n_heads_ + n_mlps_); }
  /// How many writers feed a reader, and the number of the edge from the first of them.
  Index feeders(Index reader) const { return first_edges_[reader + 1] - first_edges_[reader]; }
  Index first_edge(Index reader) const { return first_edges_[reader]; }

  StreamEdge edge(Index number) const;
  Index number_of(const StreamEdge& edge) const {
    return first_edge(reader_number(edge.to)) + writer_number(edge.from);
  }

 private:
  Index n_heads_ = 0;
  Index n_mlps_ = 0;  // in each layer
  std::vector<Component> writers_;
  std::vector<Component> readers_;
  std::vector<Index> first_edges_{0};
};

}  // namespace residua
