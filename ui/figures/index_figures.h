#pragma once

#include <set>

#include "engine/units/hypothesis.h"
#include "engine/units/labels.h"
#include "engine/units/similar.h"
#include "ui/charts/snippet_list.h"

namespace residua::ui {

/// "Neuron 9.652", "Neuron 0.3 after the LN" or "Head 5.1".
QString title_of(const UnitId& unit);

/// The snippets of `example_figure`, in its order.
std::vector<ShadedSnippet> shown_snippets(const UnitReport& report, bool by_interval);
/// The strongest, or the samples of each interval and the silent ones.
FigurePtr example_figure(const NeuronIndex& index, const UnitReport& report, bool by_interval,
                         const std::set<Index>& expanded);
FigurePtr histogram_figure(const NeuronIndex& index, const UnitReport& report);

/// `other` may be null.
FigurePtr similar_lists(const NeuronIndex& index, const UnitId& unit,
                        const std::vector<RankedUnit>& here, const NeuronIndex* other,
                        const std::vector<RankedUnit>& there, Index top);

/// A test, and for a SoLU neuron the same after the LN.
struct HypothesisTests {
  HypothesisRequest request;
  std::optional<OpenRequest> model;  ///< If recall was measured.
  HypothesisTest own;
  std::optional<HypothesisTest> after_ln;

  HypothesisTests(const NeuronIndex& index, HypothesisRequest asked, const Model* with,
                  const OpenRequest& opened_as, const Task& task);
};

/// Precision and recall against activation.
FigurePtr hypothesis_plot(const NeuronIndex& index, const HypothesisTests& tests);
FigurePtr hypothesis_misses(const NeuronIndex& index, const HypothesisTests& tests);

}  // namespace residua::ui
