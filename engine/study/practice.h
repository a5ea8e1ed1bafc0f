#pragma once

#include "engine/study/item.h"

namespace residua::study {

struct Practice {
  Item item;
  Answer expected;
  std::string lesson;
};

/// Made-up neurons, the same in every study, so they favour no arm. Their answers are not kept.
std::vector<Practice> practice_for(TaskKind task, Shading shading);

}  // namespace residua::study
