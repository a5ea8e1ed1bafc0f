#pragma once

#include <cmath>

#include "engine/circuits/folded_model.h"
#include "engine/model/component.h"

namespace residua {

/// The writer's output matrix times the reader's input matrix.
struct VirtualWeights {
  Component writer;
  Component reader;
  Index rows = 0;
  Index cols = 0;
  double norm = 0;
  double score = NAN;  ///< The norm over the product of the two matrices' own.
  std::vector<Entry> highest;
  std::vector<Entry> lowest;
  std::vector<float> matrix;  ///< Only if it has at most 256 rows and columns.
};

/// Throws unless the reader comes later.
VirtualWeights virtual_weights(const FoldedModel& model, const Component& writer,
                               const Component& reader, Index top, const Task& task = {});

}  // namespace residua
