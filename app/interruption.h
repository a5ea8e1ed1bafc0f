#pragma once

#include "engine/core/task.h"

namespace residua::app {

/// `task`, but Ctrl+C or a scheduler's notice cancels it, so that the work can save. A second one
/// ends the program.
Task until_interrupted(Task task);

}  // namespace residua::app
