#pragma once

#include "engine/checkpoint/open_request.h"
#include "engine/model/head_scores.h"
#include "ui/charts/figure.h"

namespace residua::ui {

using ScoresPtr = std::shared_ptr<const HeadScores>;

/// "Previous token"
QString title_of(HeadScore score);
/// One line on what a high score means.
QString meaning_of(HeadScore score);
/// The most that the score can be: 1, or the entropy of even attention.
float ceiling_of(HeadScore score, const HeadScores& scores);

/// Layers by heads, coloured by one score. Its data has every score.
FigurePtr head_map(const ScoresPtr& scores, HeadScore score, const OpenRequest& source,
                   bool compact = false);
/// The same map before there are scores.
FigurePtr blank_head_map(const Architecture& architecture);

/// Loss by position on the repeated random tokens.
FigurePtr repeated_loss_chart(const ScoresPtr& scores, const OpenRequest& source);

}  // namespace residua::ui
