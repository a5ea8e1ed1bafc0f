#pragma once

#include "app/command.h"
#include "engine/study/study.h"

// What the study's commands share.

namespace residua::app {

void list_study(Parameters& p, std::string& file);
void print_status(Context& context, const study::Study& study, const Json& more = Json::object());

std::vector<Command> study_plan_commands();

}  // namespace residua::app
