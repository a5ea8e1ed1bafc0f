#pragma once

#include "engine/compute/gradient_ops.h"

/// Plain loops in double precision, for the reference backend. A gradient is the output's gradient
/// times the whole Jacobian, with none of the kernels' shortcuts.
namespace residua::check {

/// Not for SoLU.
double activation(ops::Activation kind, double x, double cap);

void by_definition(const ops::SoluNorm& op);
void by_definition(const ops::NormalizeGradient& op);
void by_definition(const ops::ActivateGradient& op);
void by_definition(const ops::AttentionGradient& op);
void by_definition(const ops::BlockProducts& op);
void by_definition(const ops::LossGradient& op);
void by_definition(const ops::Scatter& op);
void by_definition(const ops::AdamW& op);

}  // namespace residua::check
