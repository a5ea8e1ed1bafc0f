#include "ui/figures/unit_names.h"

#include "engine/units/spaces/registry.h"

namespace residua::ui {

QString capitalised(const std::string& text) {
  return qt(text).left(1).toUpper() + qt(text).mid(1);
}

QString title_of(const Unit& unit) { return capitalised(phrase_for(unit)); }

Target target_of(const Unit& unit) {
  if (unit.space == kHeadSpace) return {HeadId{unit.layer, unit.index}};
  return {.neuron = base_of(unit)};
}

}  // namespace residua::ui
