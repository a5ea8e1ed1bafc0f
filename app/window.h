#pragma once

#include "app/arguments.h"

namespace residua::app {

/// Returns the exit status once the window has closed.
int run_window(const Arguments& arguments, char* program);

}  // namespace residua::app
