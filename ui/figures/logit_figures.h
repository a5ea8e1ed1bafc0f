#pragma once

#include "ui/figures/path_source.h"

namespace residua::ui {

constexpr Index kListedParts = 10;

/// The largest parts of a logit, beside its sum by kind.
FigurePtr attribution_lists(const PathSource& from, const Answer& answer,
                            const Compared<Breakdown>& parts, Index top = kListedParts);
/// Layers by heads, with each layer's MLP.
FigurePtr attribution_map(const PathSource& from, const Answer& answer, const Breakdown& parts);

FigurePtr source_text(const PathSource& from, const Answer& answer, HeadId head,
                      const TokenShares& sources);
FigurePtr logit_effect_text(const PathSource& from, HeadId head, std::vector<float> effects);

/// Each cell names its likeliest token. It is coloured by that token's probability, or by the
/// answer.
FigurePtr lens_heatmap(const PathSource& from, const Answer& answer, const LogitLens& lens,
                       bool of_answer);

FigurePtr virtual_head_list(const PathSource& from, const Answer& answer,
                            const Compared<VirtualHeads>& heads, Index top = kListedParts);

}  // namespace residua::ui
