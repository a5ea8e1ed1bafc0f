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

CommandLine with_unit(CommandLine line, const Unit& unit) {
  line.flag(unit.name().c_str());
  if (unit.space == kAfterLnSpace) return line.flag("--after-ln");
  if (unit.space == kHeadSpace) return line.flag("--head");
  return unit.space == kNeuronSpace ? line : line.option("--space", unit.space);
}

}  // namespace residua::ui
