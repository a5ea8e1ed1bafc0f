#pragma once

#include "ui/charts/figure.h"

// How figures and pages name a unit, and lead to it.

namespace residua::ui {

QString capitalised(const std::string& text);
/// "Neuron 9.652", "Neuron 0.3 after the LN" or "Head 5.1".
QString title_of(const Unit& unit);
Target target_of(const Unit& unit);

}  // namespace residua::ui
