#pragma once

#include "engine/circuits/composition.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

/// Every pair. A cell selects the later head, with the earlier as its partner.
FigurePtr composition_map(const WeightsSource& from, const Composition& map, bool raw);

/// What a head reads from, and who reads it.
FigurePtr partner_lists(const WeightsSource& from, const Composition& map, HeadId head, Index top,
                        bool raw);

/// Heads by layer, coloured by a score, with the strongest wires drawn over them.
FigurePtr wiring_diagram(const WeightsSource& from, std::span<const Composition> maps,
                         std::optional<HeadId> head, Index count, const ScoresPtr& scores,
                         HeadScore score);

}  // namespace residua::ui
