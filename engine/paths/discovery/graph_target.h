#pragma once

#include "engine/model/tape.h"
#include "engine/paths/discovery/unit_graph.h"

namespace residua {

/// The logit that a graph explains, as a function of the stream after the final norm.
class GraphTarget {
 public:
  GraphTarget(const Model& model, const Answer& answer);

  /// One for each row.
  std::vector<float> values(const ConstMatrixRef& finals) const;
  /// Of one row, with any soft cap's slope frozen.
  Tensor gradient(const ConstMatrixRef& final_row) const;

 private:
  const Model& model_;
  std::vector<TokenId> tokens_;  // whose logits count; empty for all
  Tensor weights_;               // one row, with an entry for each of those
};

/// The request's prompt, as far as its target. It keeps `sites` too.
Tape graph_tape(const Model& model, const GraphRequest& request, const std::vector<Site>& sites,
                const Task& task);

/// The stream after the final norm at the tape's last position, with a row for each scaling. Each
/// is run only from its first layer and position.
Tensor finals_after_scaling(const FoldedModel& model, const Tape& tape,
                            const std::vector<UnitScaling>& scalings, const Task& task);

}  // namespace residua
