#include "ui/panels/neurons_panel.h"

namespace residua::ui {

NeuronsPanel::NeuronsPanel(Workbench& bench)
    : AnalysisPanel(bench, "Neurons of the MLP", Definition::LogitAttribution,
                    "Each row is what one neuron adds directly to the logit.") {
  fill_with_rows(ListShape{.other_rows = 3});
  setFixedWidth(290);
  add_control(on_click(make_icon_button(bench.appearance, "close", "Close the list of neurons"),
                       this, [this] {
                         Place place = bench_.navigator.place();
                         place.mlp.reset();
                         bench_.navigator.go(place);
                       }));
  hide();
}

void NeuronsPanel::follow(bool applies, const AnswerOptions& target, const Inputs& inputs) {
  const std::optional<Index> layer = bench_.navigator.place().mlp;
  setVisible(applies && layer);
  if (applies && layer) request({MlpNeuronsAnalysis{target, layer}, inputs});
}

}  // namespace residua::ui
