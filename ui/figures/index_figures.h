#pragma once

#include <set>

#include "engine/units/hypothesis.h"
#include "engine/units/labels.h"
#include "engine/units/similar.h"
#include "ui/charts/snippet_list.h"

namespace residua::ui {

/// The snippets of `example_figure`, in its order.
std::vector<ShadedSnippet> shown_snippets(const UnitReport& report, bool by_interval);
/// The strongest, or the samples of each interval and the silent ones.
FigurePtr example_figure(const NeuronIndex& index, const UnitReport& report, bool by_interval,
                         const std::set<Index>& expanded);
FigurePtr histogram_figure(const NeuronIndex& index, const UnitReport& report);

/// `other` may be null.
FigurePtr similar_lists(const NeuronIndex& index, const Unit& unit,
                        const std::vector<RankedUnit>& here, const NeuronIndex* other,
                        const std::vector<RankedUnit>& there, Index top);

/// A test, and the same in any other readings of the unit, as after SoLU's LayerNorm.
struct HypothesisTests {
  HypothesisRequest request;
  std::optional<OpenRequest> model;  ///< If recall was measured.
  HypothesisTest own;
  std::map<std::string, HypothesisTest> other_readings;  ///< By space.

  HypothesisTests(const NeuronIndex& index, HypothesisRequest asked, const FoldedModel* with,
                  const OpenRequest& opened_as, const Task& task);
};

/// Precision and recall against activation.
FigurePtr hypothesis_plot(const NeuronIndex& index, const HypothesisTests& tests);
FigurePtr hypothesis_misses(const NeuronIndex& index, const HypothesisTests& tests);

}  // namespace residua::ui
