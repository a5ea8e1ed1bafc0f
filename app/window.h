#pragma once

#include "engine/analyses/request/inputs.h"

namespace residua::app {

/// Returns the exit status once the window has closed.
int run_window(Inputs inputs, char* program);

}  // namespace residua::app
