#pragma once

#include "engine/model/model.h"
#include "engine/model/run_plan.h"
#include "engine/paths/discovery/edge_space.h"

namespace residua {

/// What one run has kept of the sites that `WriterChanges::sites` lists.
using WrittenSites = std::map<Site, Tensor>;

/// For each writer, its output in one run minus its output in another. A head's output is its
/// share of what attention writes, after any norm on that.
class WriterChanges {
 public:
  WriterChanges(const Model& model, const EdgeSpace& space, Index tokens);

  /// In the order of the forward pass.
  static std::vector<Site> sites(const Architecture& architecture);
  /// Keeps those sites in `kept`, and calls `then` after each.
  static std::vector<Keep> keeps(const Model& model, WrittenSites& kept,
                                 const std::function<void(Site)>& then = {});

  /// Updates the writers, if any, for which `site` is the last that is needed.
  void update(Site site, const WrittenSites& run, const WrittenSites& base);
  /// The first `count` writers, a row each, with a writer's positions side by side.
  ConstMatrixRef first(Index count) const { return changes_.row_range(0, count); }

 private:
  /// Of `count` writers from this one: [writers * tokens, d_model].
  MatrixRef outputs(const Component& writer, Index count = 1) const;
  void write_heads(Index layer, const ConstMatrixRef& z, const MatrixRef& out) const;
  void write_normalized_heads(Index layer, const WrittenSites& run, const MatrixRef& out) const;

  const Model& model_;
  const EdgeSpace& space_;
  Tensor changes_;
};

}  // namespace residua
