#pragma once

#include "engine/compute/backend.h"

namespace residua::test {

/// Prints a line of JSON for each piece of work, which beside_pytorch.py reads. With `small`, every
/// model is so small that the emulator can run it. Throws if two threads get different results.
void print_timings(const std::shared_ptr<Backend>& backend, bool small);

}  // namespace residua::test
