#pragma once

#include "ui/charts/figure.h"
#include "ui/figures/command_line.h"

// How figures and pages name a unit, lead to it, and ask for it in a command.

namespace residua::ui {

QString capitalised(const std::string& text);
/// "Neuron 9.652", "Neuron 0.3 after the LN" or "Head 5.1".
QString title_of(const Unit& unit);
Target target_of(const Unit& unit);
/// Adds the unit's name, and the flag for its space.
CommandLine with_unit(CommandLine line, const Unit& unit);

}  // namespace residua::ui
