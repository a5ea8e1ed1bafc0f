#include "ui/pages/neurons/neuron_tabs.h"

#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>

#include "engine/analyses/neuron.h"
#include "engine/analyses/neuron_text.h"
#include "engine/analyses/neuron_weights.h"
#include "engine/analyses/similar.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/charts/snippet_list.h"
#include "ui/figures/index_figures.h"
#include "ui/figures/unit_names.h"
#include "ui/pages/neurons/parts.h"

namespace residua::ui {
namespace {

QWidget* stacked(QLayout* top, QWidget* rest) {
  QVBoxLayout* column = make_column(8);
  column->addLayout(top);
  column->addWidget(rest, 1);
  auto* whole = new QWidget;
  whole->setLayout(column);
  return whole;
}

}  // namespace

NeuronTabs::NeuronTabs(Workbench& bench)
    : AnalysisPage(bench),
      overview_histogram_(new AnalysisPanel(bench, "Histogram", Definition::Neurons)),
      overview_logits_((new AnalysisPanel(bench, "Logit weights", Definition::Neurons))
                           ->fill_with_rows(ListShape{.lists = 2, .width = 160})),
      histogram_(new AnalysisPanel(bench, "Histogram", Definition::Neurons)),
      edited_(new AnalysisPanel(
          bench, "Edited text", Definition::Neurons,
          "Change the text above, and see whether the activations change as you expect.")),
      test_(new AnalysisPanel(
          bench, "Precision and recall", Definition::Neurons,
          "Precision is the share of firings at each level that match your pattern. Recall is the "
          "share of matches that fire at least that strongly. The bands are 95% intervals.")),
      misses_(new AnalysisPanel(bench, "Misses", Definition::Neurons)),
      logits_(
          (new AnalysisPanel(bench, "Logit weights", Definition::Neurons,
                             "This is the direct effect on the logits. Later layers may undo it."))
              ->fill_with_rows(ListShape{.lists = 2})),
      links_((new AnalysisPanel(bench, "Connections", Definition::Neurons,
                                "Units are ranked by the cosine between their weights, and heads "
                                "by composition score. Click a unit to open it."))
                 ->fill_with_rows(ListShape{.lists = 4})),
      similar_((new AnalysisPanel(bench, "Similar neurons", Definition::Neurons,
                                  "The correlations are estimates, accurate to about 0.05. Click a "
                                  "unit to open it."))
                   ->fill_with_rows()) {
  snippets_ = {
      new AnalysisPanel(bench, "Strongest examples", Definition::Neurons,
                        "The strongest examples can mislead, so check the Intervals tab too. Point "
                        "at a token for its activation, or click a line for more context."),
      new AnalysisPanel(
          bench, "Interval samples", Definition::Neurons,
          "Each underlined token was drawn at random from its interval of activation.")};
  for (AnalysisPanel* panel : snippets_) link_snippets(panel);
  for (AnalysisPanel* panel : {overview_histogram_, histogram_, edited_, misses_})
    panel->canvas().unlink();
  QPushButton* compare = make_button("Look in another model…", "link");
  connect(compare, &QPushButton::clicked, this,
          [this] { ask_for_index(bench_.neurons, this, true); });
  similar_->add_control(compare);
  form_.hold(hypothesis_);
  QLineEdit* regex = form_.field("Regular expression", &hypothesis_.regex,
                                 "Try a pattern such as \\d+.", QWIDGETSIZE_MAX, 350);
  regex->setToolTip(R"(Describe what you think it fires on, such as \d+ or (?i)\b(he|him|his)\b.)");
  QSpinBox* matches = form_.number("Matches", &hypothesis_.matches, 2000);
  matches->setKeyboardTracking(false);
  matches->setToolTip("The model is run on this many matches, to measure the recall.");
  QSpinBox* windows = form_.number("Windows", &hypothesis_.windows, 100'000);
  windows->setKeyboardTracking(false);
  windows->setSingleStep(100);
  windows->setSpecialValueText("Automatic");
  windows->setToolTip(
      "The model is run on this many random windows of text, to measure the precision.");

  QWidget* beneath_examples = make_splitter("neurons/overview-below", Qt::Horizontal,
                                            {{overview_histogram_, 45}, {overview_logits_, 55}});
  std::vector<QWidget*> bodies{
      make_splitter("neurons/overview", Qt::Vertical, {{snippets_[0], 62}, {beneath_examples, 38}}),
      make_splitter("neurons/intervals", Qt::Vertical, {{histogram_, 30}, {snippets_[1], 70}}),
      make_editor(),
      stacked(make_row(8, {{labelled(regex), 1}, labelled(windows), labelled(matches)}),
              make_splitter("neurons/test", Qt::Vertical, {{test_, 48}, {misses_, 52}})),
      logits_,
      links_,
      similar_};
  std::ranges::copy(survey_.make_bodies(), std::back_inserter(bodies));
  bodies.push_back(fit_.make_body());
  assemble(make_tabs(tab_, &Place::neuron_tab), {{}}, bodies);
  static_cast<QVBoxLayout*>(layout())->insertWidget(0, make_unit_header(bench));
  connect(&bench.neurons, &NeuronStore::changed, this, [this] { schedule(); });
  connect(&bench.neurons.scanning(), &Job::changed, this, [this] { schedule(); });
}

// In a narrow window, the tabs close up so that their names stay whole.
void NeuronTabs::resizeEvent(QResizeEvent*) {
  const QString style = width() < 800 ? "QPushButton { padding: 2px 4px; }" : "";
  if (tabs_->styleSheet() != style) tabs_->setStyleSheet(style);
}

QWidget* NeuronTabs::make_editor() {
  editor_ = form_.editor("Text to edit", form_.option("text", text_));
  editor_->setPlaceholderText("Type here, or click one of the examples and then Edit.");
  editor_->setTabChangesFocus(true);
  editor_->setFixedHeight(130);
  form_.on_change(&text_, [this] { edited_ids_.clear(); });
  QPushButton* use = make_button("Use as the prompt", "link");
  connect(use, &QPushButton::clicked, this,
          [this] { bench_.prompt.set_text(exact_text(*editor_)); });
  edited_->add_control(use);
  return stacked(make_column(4, {make_label_for(editor_), editor_}), edited_);
}

void NeuronTabs::link_snippets(AnalysisPanel* panel) {
  panel->canvas().unlink();
  QPushButton* edit = make_button("Edit", "link");
  edit->setToolTip("Open the example that you last clicked, or else the first, in the editor.");
  connect(edit, &QPushButton::clicked, this, &NeuronTabs::edit_picked);
  panel->add_control(edit);
  connect(&panel->canvas(), &FigureCanvas::picked, this,
          [this](const Target& target, Gesture gesture) {
            picked_ = snippet_of(target);
            if (gesture != Gesture::Step && expanded_.erase(picked_) == 0)
              expanded_.insert(picked_);
            schedule();
          });
}

void NeuronTabs::edit_picked() try {
  const IndexPtr index = bench_.neurons.index();
  const std::optional<Unit> unit = bench_.neurons.selected();
  if (!index || !unit) return;
  const ShadedSnippet snippet =
      shown_snippets(index->report(*unit), tab_ == NeuronTab::Intervals).at(picked_);
  std::string text;
  std::string ids;
  for (const TokenId id :
       std::span(snippet.ids).subspan(index->info().provenance.start_token ? 1 : 0)) {
    text += index->token_texts()[id];
    ids.append(ids.empty() ? "" : " ").append(std::to_string(id));
  }
  editor_->setPlainText(qt(index->info().has_tokenizer ? text : ids));
  edited_ids_ = ids;
  Place place = bench_.navigator.place();
  place.neuron_tab = NeuronTab::Editor;
  // A head is looked at on the Attention page.
  if (unit->space == kHeadSpace && bench_.neurons.has_its_model()) {
    bench_.prompt.set_text(editor_->toPlainText());
    place = bench_.navigator.place();
    place.page = Page::Attention;
    place.attention_tab = AttentionTab::OneHead;
    place.query = snippet.marked;
    place.key.reset();
  }
  bench_.navigator.go(place);
} catch (const std::exception&) {
  emit bench_.neurons.failed(current_error());
}

AnalysisPanel* NeuronTabs::panel_for(const Request& request) const {
  using Drawn = NeuronAnalysis::Figure;
  if (const auto* own = request.as<NeuronAnalysis>())
    return own->figure == Drawn::Histogram ? histogram_
                                           : snippets_[own->figure == Drawn::Intervals ? 1 : 0];
  if (const auto* own = request.as<TestNeuronAnalysis>())
    return own->figure == TestNeuronAnalysis::Figure::Misses ? misses_ : test_;
  if (const auto* own = request.as<NeuronWeightsAnalysis>())
    return own->figure == NeuronWeightsAnalysis::Figure::Links ? links_ : logits_;
  if (request.as<NeuronTextAnalysis>() != nullptr) return edited_;
  if (AnalysisPanel* panel = fit_.panel_for(request)) return panel;
  return request.as<SimilarAnalysis>() != nullptr ? similar_ : survey_.panel_for(request);
}

void NeuronTabs::adopt(const Request& request, Place& place) {
  const Json given = request.to_json()["parameters"];
  const std::string space = given.value(
      "space", request.about().reads.dictionary ? bench_.dictionary.key() : kNeuronSpace);
  if (const auto unit = Unit::named(space, given.value("neuron", ""))) place.select_unit(*unit);
  bench_.neurons.set_space(space);
  if (given.contains("layer")) place.select_unit({space, given["layer"], 0});
  const PromptInputs& prompt = request.inputs.prompt;
  if (request.as<NeuronTextAnalysis>() == nullptr) return;
  form_.set(text_, prompt.text.value_or(prompt.ids.value_or("")));
  edited_ids_ = prompt.ids.value_or("");
}

void NeuronTabs::request_from_index(const Unit& unit) {
  const NeuronStore& neurons = bench_.neurons;
  const std::string index = fs::absolute(neurons.index()->path());
  const auto ask = [&](AnalysisPanel* panel, auto own) {
    panel->request({std::move(own), {}}, neurons.revision());
  };
  ask(similar_,
      for_page(SimilarAnalysis{index, UnitOptions(unit),
                               neurons.other() ? fs::absolute(neurons.other()->path()) : ""}));
  QStringList rows;
  for (const Index row : expanded_) rows << QString::number(row);
  using enum NeuronAnalysis::Figure;
  ask(snippets_[0],
      NeuronAnalysis{index, UnitOptions(unit), Examples, rows.join(',').toStdString()});
  ask(snippets_[1],
      NeuronAnalysis{index, UnitOptions(unit), Intervals, rows.join(',').toStdString()});
  for (AnalysisPanel* panel : {overview_histogram_, histogram_})
    ask(panel, NeuronAnalysis{index, UnitOptions(unit), Histogram});
  if (tab_ == NeuronTab::Test) request_test(unit);
}

void NeuronTabs::request_test(const Unit& unit) {
  if (hypothesis_.regex.empty()) {
    misses_->wait_for({}, {});
    return test_->wait_for(
        {}, "Write what you think this unit fires on as a regular expression, above.");
  }
  TestNeuronAnalysis test = hypothesis_;
  test.index = fs::absolute(bench_.neurons.index()->path());
  test.unit = UnitOptions(unit);
  test.no_model = !bench_.neurons.has_its_model() ||
                  (is_feature_space(unit.space) && unit.space != bench_.dictionary.key());
  const Inputs inputs = test.no_model ? Inputs{} : bench_.inputs();
  test.model = inputs.open.model;
  test_->request({test, inputs}, bench_.neurons.revision());
  test.figure = TestNeuronAnalysis::Figure::Misses;
  misses_->request({test, inputs}, bench_.neurons.revision());
}

void NeuronTabs::request_from_model(const Unit& unit) {
  logits_->request(for_page(NeuronWeightsAnalysis{UnitOptions(unit)}));
  links_->request(for_page(NeuronWeightsAnalysis{.unit = UnitOptions(unit),
                                                 .figure = NeuronWeightsAnalysis::Figure::Links}));
  if (text_.empty())
    return edited_->wait_for({}, "Type some text above to see the activation on each token.");
  const IndexPtr index = bench_.neurons.index();
  Inputs inputs = bench_.inputs();
  inputs.prompt = {.no_bos = index ? !index->info().provenance.start_token
                                   : !bench_.prompt.start_token()};
  if (edited_ids_.empty()) inputs.prompt.text = text_;
  if (!edited_ids_.empty()) inputs.prompt.ids = edited_ids_;
  if (bench_.models.current()->architecture().n_ctx > PromptStore::kMaxTokens)
    inputs.prompt.max_tokens = PromptStore::kMaxTokens;
  edited_->request(
      {NeuronTextAnalysis{UnitOptions(unit), index ? fs::absolute(index->path()) : ""}, inputs},
      bench_.neurons.revision());
}

const char* NeuronTabs::why_no_weights(const Unit& unit) const {
  if (traits_of(unit.space).is_length)
    return "This tab is for neurons. To study a head, use the Attention page or the QK and OV "
           "page.";
  if (!bench_.neurons.has_its_model()) return kNeedsModel;
  const bool lacks_dictionary =
      is_feature_space(unit.space) && unit.space != bench_.dictionary.key();
  return lacks_dictionary ? "This needs the dictionary that was scanned. Open it with the "
                            "Dictionary button, above."
                          : nullptr;
}

void NeuronTabs::request_overview_logits(const Unit& unit) {
  if (const char* why = why_no_weights(unit)) return overview_logits_->wait_for({}, why);
  overview_logits_->request(NeuronWeightsAnalysis{.unit = UnitOptions(base_of(unit)), .top = 6});
}

void NeuronTabs::refresh() {
  const NeuronStore& neurons = bench_.neurons;
  const std::optional<Unit> unit = neurons.selected();
  tabs_->set_offered(static_cast<int>(NeuronTab::Fit),
                     bench_.dictionary.current() || tab_ == NeuronTab::Fit);
  if (tab_ == NeuronTab::Fit) return fit_.refresh(corpus());
  if (survey_.refresh(tab_)) return;
  const QString key = QString("%1 %2 ").arg(neurons.revision()).arg(unit ? title_of(*unit) : "");
  if (const QString shown = key + key_of(tab_); std::exchange(shown_, shown) != shown) {
    expanded_.clear();
    picked_ = 0;
  }
  const bool from_model =
      tab_ == NeuronTab::Editor || tab_ == NeuronTab::Logits || tab_ == NeuronTab::Links;
  const char* why = !unit             ? "Choose a neuron from the list."
                    : from_model      ? why_no_weights(*unit)
                    : neurons.index() ? nullptr
                                      : why_no_index(bench_.neurons);
  if (unit) request_overview_logits(*unit);
  if (why == nullptr)
    return from_model ? request_from_model(base_of(*unit)) : request_from_index(*unit);
  for (AnalysisPanel* panel : findChildren<AnalysisPanel*>()) {
    if (panel->isVisible() && (panel != overview_logits_ || !unit)) panel->wait_for({}, why);
  }
}

}  // namespace residua::ui
