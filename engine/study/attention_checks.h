#pragma once

#include "engine/study/sample.h"
#include "engine/units/index/index.h"

namespace residua::study {

struct AttentionCheck {
  Item item;  ///< With no id yet.
  CheckAnswer right;
};

/// Items that look like the rest but have one plain answer, made of the index's text. They mark one
/// token throughout, or a different token in every snippet; an intruder is the one other token.
std::vector<AttentionCheck> make_attention_checks(const NeuronIndex& index, const Plan& plan);

/// A skip fails.
bool passes(const Answer& answer, const CheckAnswer& right, TaskKind task);

}  // namespace residua::study
