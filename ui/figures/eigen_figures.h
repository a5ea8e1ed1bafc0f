#pragma once

#include "engine/circuits/eigenvalues.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

/// One head's eigenvalues in the complex plane, beside a random head's. The radius is logarithmic.
FigurePtr eigen_plane(const WeightsSource& from, const Spectra& spectra, HeadId head);
/// The same for every head, each on its own scale and tinted by its positivity.
FigurePtr eigen_grid(const WeightsSource& from, const Spectra& spectra);
FigurePtr positivity_histogram(const WeightsSource& from, const Spectra& spectra);

/// Full-OV positivity against that of the QK term through an earlier head, coloured by induction
/// score.
FigurePtr induction_scatter(const WeightsSource& from, const Spectra& qk, const Spectra& ov,
                            const HeadScores& scores);

FigurePtr copying_list(const WeightsSource& from, const EigenRequest& request,
                       const HeadSpectrum& spectrum, const CopyingTests& tests);

}  // namespace residua::ui
