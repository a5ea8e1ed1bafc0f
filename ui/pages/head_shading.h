#pragma once

#include <map>

#include "engine/paths/breakdown.h"
#include "ui/widgets/definitions.h"

namespace residua::ui {

/// A signed value for each head, which a page offers to the model map.
struct HeadShading {
  QString title;
  Definition definition = Definition::HeadScores;
  std::map<HeadId, float> values;  ///< A head that is left out is blank.
  QString source;  ///< A sentence that says what the values are of, if the title does not.
};

/// Gives each head its part of `breakdown`.
inline HeadShading shading_of(const QString& title, Definition definition,
                              const Breakdown& breakdown) {
  HeadShading shading{title, definition};
  for (const Part& part : breakdown.parts) {
    if (part.component.is_head()) shading.values[part.component.head()] = part.value;
  }
  return shading;
}

}  // namespace residua::ui
