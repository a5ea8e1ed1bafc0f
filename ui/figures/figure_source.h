#pragma once

#include "engine/analyses/request/request.h"
#include "engine/circuits/head_circuit.h"
#include "ui/charts/ranked_lists.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/figures/text_figures.h"

namespace residua::ui {

/// A session that draws: it adds the labels and the caption that figures need.
class FigureSource : public Session {
 public:
  /// Resolves the request, runs it and draws it. `show` is given the figure as it fills in,
  /// and `share` each result that is drawn, the last too.
  FigurePtr figure(
      Request request, const std::function<void(const FigurePtr&)>& show = {},
      const std::function<void(const AnyResult&)>& share = [](const AnyResult&) {});
  /// Draws the result of a resolved request, which the figure's caption then holds.
  FigurePtr draw(Request request, const AnyResult& result);

  /// Makes this the prompt's run; null lets go of it. Its `flow` is made again if it is not given.
  void use_run(const RunPtr& run, const TokenFlowPtr& flow = nullptr);
  /// Patterns that are at hand, to be drawn in place of new ones.
  PatternsPtr patterns;

  // The rest is for the functions that draw.

  Caption caption(const QString& title, const QString& file_stem) const;
  /// The same for a figure that folding changes. Its title says so if the weights are raw.
  Caption weights_caption(const QString& title, const QString& file_stem) const;
  const RunPtr& labelled_run();
  const TokenFlowPtr& flow();

  QString label(Index token);
  RankedList token_list(const Wording& title, const std::vector<TokenValue>& tokens);
  HeatmapAxis token_axis(const Wording& title, std::span<const TokenId> tokens);

 private:
  Caption caption_;
  RunPtr labelled_;
  TokenFlowPtr flow_;
};

/// Each analysis that draws has a specialisation of this in ui/figures. The linker finds it.
template <class Own>
FigurePtr draw_figure(const Own& request, const ResultOf<Own>& result, FigureSource& from);

/// Draws a result that is at hand, and whose figure needs no model.
template <class Own>
FigurePtr figure_of(Own request, const ResultOf<Own>& result, const Inputs& inputs = {}) {
  return FigureSource().draw({std::move(request), inputs}, AnyResult(AnyResult(), &result));
}

}  // namespace residua::ui
