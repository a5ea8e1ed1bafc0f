#pragma once

#include <map>

#include "engine/circuits/algebra.h"
#include "engine/model/component.h"
#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua::test {

/// The slow and plain way to every path: whole runs of one prompt with sites overwritten. It uses
/// neither head edits, prefixes nor the folded weights.
class BruteForce {
 public:
  using Edits = std::vector<Edit>;

  BruteForce(const Model& model, std::vector<TokenId> ids);

  Matrix original(SiteKind kind, Index layer = 0) const;
  Matrix run(const Edits& edits, SiteKind kind, Index layer = 0) const;
  float loss(const Edits& edits) const;

  /// An edit that owns its values for as long as this object lives.
  Edit replace(SiteKind kind, Index layer, const Matrix& values, Index row = 0,
               Index col = 0) const;
  /// Sites of these kinds keep their original values, but for those of `except_layer`.
  Edits frozen(std::initializer_list<SiteKind> kinds, Index except_layer = -1) const;
  Edits frozen_scales() const;
  /// What a layer's values are when it reads nothing.
  Matrix constant_values(Index layer) const;
  /// An edit of Z: one head does as it does under `edits`, and the others as they did.
  Edit only_head(HeadId head, const Edits& edits) const;
  /// Takes one component out of the stream, while the rest write what they wrote.
  Edits without(const Component& component) const;
  /// What a head writes, less its constant part.
  Matrix output(HeadId head) const;
  /// Edits under which one input of a whole layer reads `added` in the stream.
  Edits reading(Index layer, HeadInput input, const Matrix& added) const;

  Matrix zeros(Index rows, Index cols) const;
  static SiteKind site_of(HeadInput input, const Architecture& architecture);

 private:
  const Model& model_;
  const Architecture& a_;
  std::vector<TokenId> ids_;
  RowResult original_;
  mutable std::vector<Matrix> held_;
};

BruteForce::Edits operator+(BruteForce::Edits first, const BruteForce::Edits& second);

std::shared_ptr<const Model> without_biases(const Model& model);

/// A row of Qt Test's global data for each small model, in the column "folder".
void add_model_rows();

}  // namespace residua::test
