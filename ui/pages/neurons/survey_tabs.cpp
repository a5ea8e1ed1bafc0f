#include "ui/pages/neurons/survey_tabs.h"

#include <QDoubleSpinBox>

#include "engine/analyses/active_neurons.h"
#include "engine/analyses/neuron_layers.h"
#include "ui/pages/neurons/parts.h"

namespace residua::ui {

SurveyTabs::SurveyTabs(Workbench& bench, Form& form)
    : bench_(bench),
      form_(form),
      tokens_(new AnalysisPanel(bench, "Strongest on each token", Definition::Neurons,
                                "Click a token to list the units that fire on it.")),
      active_((new AnalysisPanel(
                   bench, "Active neurons", Definition::Neurons,
                   "Each is listed with the token on which it peaks. Click one to open it."))
                  ->fill_with_rows()),
      families_(new AnalysisPanel(bench, "Neuron families", Definition::Neurons,
                                  "A family is a group of units whose activations are "
                                  "correlated. Click a family to list its members.")),
      members_(new AnalysisPanel(bench, "Family members", Definition::Neurons,
                                 "Click a member to open it.")),
      kinds_(new AnalysisPanel(bench, "Kinds by layer", Definition::Neurons,
                               "Click a layer to list its clearest units of each kind.")),
      clearest_(new AnalysisPanel(bench, "Clearest of each kind", Definition::Neurons,
                                  "Each number is the share of a unit's strongest examples that "
                                  "fit the kind. Click a unit to open it.")) {
  for (AnalysisPanel* panel : {active_, members_, clearest_}) open_picked_units(bench, panel);
}

// The click has selected the unit. An arrow key only moves along the list.
void open_picked_units(Workbench& bench, AnalysisPanel* panel) {
  QObject::connect(&panel->canvas(), &FigureCanvas::picked, panel,
                   [&bench](const Target&, Gesture gesture) {
                     Place place = bench.navigator.place();
                     place.neuron_tab = NeuronTab::Strongest;
                     if (gesture != Gesture::Step) bench.navigator.go(place);
                   });
}

std::vector<QWidget*> SurveyTabs::make_bodies() {
  active_->add_control(on_click(whole_text_, active_, [this] {
    Place place = bench_.navigator.place();
    place.query = place.key = std::nullopt;
    bench_.navigator.go(place);
  }));

  auto* threshold = with_name("Threshold", new QDoubleSpinBox);
  threshold->setToolTip(
      "A unit joins a family if its correlation with the family's central unit is at least "
      "this.");
  threshold->setRange(NeuronFamiliesAnalysis::kLeastThreshold, 1);
  threshold->setSingleStep(0.05);
  threshold->setKeyboardTracking(false);
  threshold->setValue(grouping_.threshold);
  form_.hold(grouping_);
  form_.keep(&grouping_.threshold);
  form_.on_change(&grouping_.threshold, [this, threshold] {
    const QSignalBlocker quiet(threshold);
    threshold->setValue(grouping_.threshold);
  });
  QObject::connect(threshold, &QDoubleSpinBox::valueChanged, &form_,
                   [this](double value) { form_.set(grouping_.threshold, value); });
  families_->add_control(threshold);

  return {make_splitter("neurons/prompt", Qt::Vertical, {{tokens_, 25}, {active_, 75}}),
          make_splitter("neurons/families", Qt::Horizontal, {{families_, 55}, {members_, 45}}),
          make_splitter("neurons/layers", Qt::Horizontal, {{kinds_, 47}, {clearest_, 53}})};
}

AnalysisPanel* SurveyTabs::panel_for(const Request& request) const {
  if (const auto* own = request.as<ActiveNeuronsAnalysis>())
    return own->figure == ActiveNeuronsAnalysis::Figure::Text ? tokens_ : active_;
  if (const auto* own = request.as<NeuronFamiliesAnalysis>())
    return own->figure == NeuronFamiliesAnalysis::Figure::Members ? members_ : families_;
  if (const auto* own = request.as<NeuronLayersAnalysis>())
    return own->figure == NeuronLayersAnalysis::Figure::Examples ? clearest_ : kinds_;
  return nullptr;
}

bool SurveyTabs::refresh(NeuronTab tab) {
  const IndexPtr& index = bench_.neurons.index();
  if (tab == NeuronTab::Prompt) {
    request_active();
  } else if (tab != NeuronTab::Families && tab != NeuronTab::Layers) {
    return false;
  } else if (!index) {
    for (AnalysisPanel* panel : {families_, members_, kinds_, clearest_})
      panel->wait_for({}, why_no_index(bench_.neurons));
  } else if (tab == NeuronTab::Families) {
    request_families(fs::absolute(index->path()));
  } else {
    request_layers(fs::absolute(index->path()));
  }
  return true;
}

void SurveyTabs::request_active() {
  const NeuronStore& neurons = bench_.neurons;
  const RunPtr run = neurons.has_its_model() ? bench_.prompt.run() : nullptr;
  std::optional<Index> position = bench_.navigator.place().query;
  if (!run || position >= run->length()) position.reset();
  whole_text_->setVisible(position.has_value());
  if (!run) {
    for (AnalysisPanel* panel : {tokens_, active_}) {
      if (neurons.has_its_model()) {
        panel->wait_for({&bench_.prompt.job()}, "Type a prompt, above.");
      } else {
        panel->wait_for({}, kNeedsModel);
      }
    }
    return;
  }
  ActiveNeuronsAnalysis own{neurons.space(), position,
                            neurons.index() ? fs::absolute(neurons.index()->path()) : ""};
  active_->request(own, neurons.revision());
  own.figure = ActiveNeuronsAnalysis::Figure::Text;
  tokens_->request(own, neurons.revision());
}

void SurveyTabs::request_families(const std::string& index) {
  const NeuronStore& neurons = bench_.neurons;
  NeuronFamiliesAnalysis own = grouping_;
  own.index = index;
  own.space = neurons.space();
  families_->request({own, {}}, neurons.revision());
  own.figure = NeuronFamiliesAnalysis::Figure::Members;
  if (const auto unit = neurons.selected(); unit && neurons.index()->info().has(*unit))
    own.neuron = unit->name();
  members_->request_beside(*families_, {own, {}});
}

void SurveyTabs::request_layers(const std::string& index) {
  const NeuronStore& neurons = bench_.neurons;
  NeuronLayersAnalysis own = for_page(NeuronLayersAnalysis{index, neurons.space()});
  kinds_->request({own, {}}, neurons.revision());
  own.figure = NeuronLayersAnalysis::Figure::Examples;
  if (const auto unit = neurons.selected(); unit && neurons.index()->info().has(*unit))
    own.layer = unit->layer;
  clearest_->request_beside(*kinds_, {own, {}});
}

}  // namespace residua::ui
