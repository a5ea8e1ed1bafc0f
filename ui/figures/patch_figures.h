#pragma once

#include "engine/paths/prompt_pairs.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// Two prompts, a token above a token, with their differences marked.
FigurePtr pair_text(const Vocabulary& vocabulary, const PromptPair& pair);

/// "·Mary", or for a set "33 … 99 (67)".
QString answers_label(const std::vector<std::string>& answers);

}  // namespace residua::ui
