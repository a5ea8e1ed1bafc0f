#pragma once

#include "engine/circuits/residual_stream.h"
#include "engine/units/virtual_weights.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

FigurePtr virtual_weight_lists(const WeightsSource& from, const VirtualWeights& weights, Index top);
/// Throws if the matrix was too large to keep.
FigurePtr virtual_weight_heatmap(const WeightsSource& from, const VirtualWeights& weights);

FigurePtr singular_value_plot(const WeightsSource& from, const StreamSpectra& spectra);
FigurePtr joint_pca_plot(const WeightsSource& from, const StreamSpectra& spectra);

FigurePtr clean_up_lists(const WeightsSource& from, const CleanUp& found, Index top);

}  // namespace residua::ui
