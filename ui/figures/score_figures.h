#pragma once

#include "engine/paths/score_paths.h"
#include "ui/figures/path_source.h"

namespace residua::ui {

/// A score by key-side and query-side component, and by pair.
FigurePtr score_lists(const PathSource& from, const ScoreRequest& request,
                      const Compared<ScoreBreakdown>& score, Index top);

FigurePtr score_source_text(const PathSource& from, const ScoreRequest& request, HeadInput side,
                            const TokenShares& sources);

FigurePtr edge_text(const PathSource& from, const Edge& edge, std::vector<float> effects);

}  // namespace residua::ui
