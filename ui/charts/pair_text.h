#pragma once

#include "engine/paths/prompt_pairs.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// The clean prompt's tokens above the corrupt one's, with the differences marked.
FigurePtr pair_text(const Vocabulary& vocabulary, const PromptPair& pair);

}  // namespace residua::ui
