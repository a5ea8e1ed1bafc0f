#pragma once

#include "engine/compute/backend.h"

namespace residua::check {

/// Each operation as its definition: plain loops, in double precision, on one thread. It shares no
/// arithmetic with the backends that are judged by it.
std::shared_ptr<Backend> make_reference_backend();

}  // namespace residua::check
