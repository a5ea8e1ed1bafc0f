#pragma once

#include "engine/core/spectrum.h"
#include "ui/charts/figure.h"

namespace residua::ui {

struct HeadEigenvalues {
  HeadEigenvalues(HeadId of, Spectrum values);

  HeadId head;
  Spectrum eigenvalues;
  double positivity;  ///< Their sum over the sum of their sizes.
};

/// One head's eigenvalues in the complex plane, over those of a random head. `random` has a mean
/// modulus of one, and is scaled to the head's. The radius is logarithmic.
FigurePtr eigen_plane_chart(Caption caption, HeadEigenvalues head, Spectrum random);
/// The same for many heads, each on its own scale and tinted by its positivity.
FigurePtr eigen_grid_chart(Caption caption, Index n_layers, Index n_heads,
                           std::vector<HeadEigenvalues> heads);

}  // namespace residua::ui
