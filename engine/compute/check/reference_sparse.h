#pragma once

#include "engine/compute/sparse_ops.h"

/// Plain loops in double precision, for the reference backend.
namespace residua::check {

void by_definition(const ops::Sparsify& op);
void by_definition(const ops::SparseProduct& op);
void by_definition(const ops::SampledProduct& op);

}  // namespace residua::check
