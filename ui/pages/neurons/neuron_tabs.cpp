#include "ui/pages/neurons/neuron_tabs.h"

#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>

#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/charts/snippet_list.h"
#include "ui/figures/index_figures.h"
#include "ui/figures/neuron_figures.h"
#include "ui/figures/unit_names.h"
#include "ui/pages/neurons/index_bar.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {
namespace {

constexpr Index kListed = 18;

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
    : AnalysisPage(bench,
                   {"Strongest", "Intervals", "Editor", "Test", "Logits", "Links", "Similar"}),
      name_(make_label({}, "heading")),
      label_(new QLineEdit),
      note_(new QLineEdit),
      ablate_(make_button("Ablate")),
      editor_(new QPlainTextEdit),
      regex_(make_field("Regular expression",
                        "What it should fire on, such as \\d+ or (?i)\\b(he|him|his)\\b",
                        QWIDGETSIZE_MAX, 350)),
      matches_(make_number("Matches", 1, 2000, static_cast<int>(HypothesisRequest{}.matches))),
      histogram_(new AnalysisPanel(bench, "Histogram", "")),
      edited_(new AnalysisPanel(
          bench, "Edited text",
          "Change the text above, and see whether the neuron does what you expect.")),
      test_(new AnalysisPanel(bench, "Precision and recall",
                              "Precision: firings at each level that match. Recall: matches that "
                              "fire at least so strongly.")),
      misses_(new AnalysisPanel(bench, "Misses", "")),
      logits_(new AnalysisPanel(bench, "Logit weights",
                                "Its direct effect. Later layers may read it too, and undo this.")),
      links_(new AnalysisPanel(
          bench, "Links",
          "Cosines with neurons, and composition scores with heads. Click a neuron to go there.")),
      similar_(new AnalysisPanel(
          bench, "Similar neurons",
          "Correlations are estimates, good to about 0.05. Click a neuron to go there.")) {
  snippets_ = {
      new AnalysisPanel(bench, "Strongest examples",
                        "The strongest can mislead: check the intervals too. Hover for a value; "
                        "click a line for its context."),
      new AnalysisPanel(
          bench, "Interval samples",
          "The underlined token is the one that was drawn, at random, from its interval.")};
  for (AnalysisPanel* panel : snippets_) link_snippets(panel);
  for (AnalysisPanel* panel : {histogram_, edited_, misses_}) panel->canvas().unlink();
  for (const auto& [field, name] : {std::pair(label_, "Label"), std::pair(note_, "Note")}) {
    field->setAccessibleName(name);
    field->setPlaceholderText(name);
    field->setMinimumWidth(200);
    connect(field, &QLineEdit::textEdited, this, [this] {
      if (const std::optional<Unit> unit = bench_.neurons.selected())
        bench_.neurons.set_label(*unit,
                                 {label_->text().toStdString(), note_->text().toStdString()});
    });
  }
  ablate_->setToolTip("Zero it on the prompt above, for every page");
  connect(ablate_, &QPushButton::clicked, this, [this] { bench_.prompt.toggle(ablation()); });
  QPushButton* compare = make_button("In another model…", "link");
  connect(compare, &QPushButton::clicked, this,
          [this] { ask_for_index(bench_.neurons, this, true); });
  similar_->add_control(compare);
  matches_->setKeyboardTracking(false);
  matches_->setToolTip("How many matches the model is run on, for the recall");
  QHBoxLayout* hypothesis = make_row(8);
  hypothesis->addWidget(regex_, 1);
  hypothesis->addWidget(matches_);

  assemble({{ablate_}},
           {snippets_[0], make_splitter(Qt::Vertical, {{histogram_, 30}, {snippets_[1], 70}}),
            make_editor(),
            stacked(hypothesis, make_splitter(Qt::Vertical, {{test_, 48}, {misses_, 52}})), logits_,
            links_, similar_});
  QHBoxLayout* header = make_row(10);
  header->addWidget(name_);
  header->addWidget(label_, 2);
  header->addWidget(note_, 3);
  static_cast<QVBoxLayout*>(layout())->insertLayout(0, header);
  connect(&bench.neurons, &NeuronStore::changed, this, [this] { schedule(); });
  follow_tab_in(&Place::neuron_tab);
}

QWidget* NeuronTabs::make_editor() {
  editor_->setAccessibleName("Text to edit");
  editor_->setPlaceholderText("Type here, or pick an example and choose Edit");
  editor_->setTabChangesFocus(true);
  editor_->setFixedHeight(130);
  keep_in_views(editor_);
  connect(editor_, &QPlainTextEdit::textChanged, this, [this] {
    edited_ids_.clear();
    schedule();
  });
  QPushButton* use = make_button("Use as the prompt", "link");
  connect(use, &QPushButton::clicked, this,
          [this] { bench_.prompt.set_text(exact_text(*editor_)); });
  edited_->add_control(use);
  QHBoxLayout* row = make_row(0);
  row->addWidget(editor_);
  return stacked(row, edited_);
}

void NeuronTabs::link_snippets(AnalysisPanel* panel) {
  panel->canvas().unlink();
  QPushButton* edit = make_button("Edit", "link");
  edit->setToolTip("Open the chosen example, else the first, in the editor");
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
      shown_snippets(index->report(*unit), tab() == Intervals).at(picked_);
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
  place.neuron_tab = Editor;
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

Intervention NeuronTabs::ablation() const {
  return {.target = Component::of_unit(base_of(bench_.neurons.selected().value_or(Unit{})))};
}

void NeuronTabs::show_label(const std::optional<Unit>& unit) {
  const Label label = unit ? label_in(bench_.neurons.labels(), *unit) : Label{};
  name_->setText(unit ? title_of(*unit) : "No neuron selected");
  for (const auto& [field, text] :
       {std::pair(label_, qt(label.label)), std::pair(note_, qt(label.note))}) {
    if (field->text() != text) field->setText(text);
    field->setVisible(unit.has_value());
  }
  const UnitSpace* space = unit ? find_space(unit->space) : nullptr;
  ablate_->setEnabled(space != nullptr && bench_.neurons.has_its_model() &&
                      space->has(*unit, bench_.models.current()->architecture()));
  ablate_->setText(std::ranges::count(bench_.prompt.interventions(), ablation()) > 0 ? "Restore"
                                                                                     : "Ablate");
}

void NeuronTabs::request_from_index(const Unit& unit, const QString& key) {
  const IndexPtr index = bench_.neurons.index();
  if (tab() == Test) return request_test(unit, key);
  if (tab() == Similar) {
    return similar_->request(key, [index, other = bench_.neurons.other(), unit](
                                      const WeightsSource&, const Task& task) {
      return similar_lists(
          *index, unit, similar_units(*index, unit, *index, kListed, task), other.get(),
          other ? similar_units(*index, unit, *other, kListed, task) : std::vector<RankedUnit>(),
          kListed);
    });
  }
  QString rows;
  for (const Index row : expanded_) rows += " " + QString::number(row);
  snippets_.at(tab())->request(
      key + rows, [index, unit, by_interval = tab() == Intervals, expanded = expanded_](
                      const WeightsSource&, const Task&) {
        return example_figure(*index, index->report(unit), by_interval, expanded);
      });
  histogram_->request(key, [index, unit](const WeightsSource&, const Task&) {
    return histogram_figure(*index, index->report(unit));
  });
}

void NeuronTabs::request_test(const Unit& unit, const QString& key) {
  if (regex_->text().isEmpty()) {
    misses_->wait_for({}, {});
    return test_->wait_for({}, "Write your idea of this neuron as a regular expression.");
  }
  // The two panels' jobs run one after the other, and share one test.
  const auto shared = std::make_shared<std::optional<HypothesisTests>>();
  const HypothesisRequest request{unit, regex_->text().toStdString(), matches_->value()};
  for (AnalysisPanel* panel : {test_, misses_}) {
    panel->request(
        key + matches_->text() + " " + regex_->text(),
        [shared, request, index = bench_.neurons.index(), runs = bench_.neurons.has_its_model(),
         plots = panel == test_](const WeightsSource& from, const Task& task) {
          if (!*shared)
            shared->emplace(*index, request, runs ? from.model.get() : nullptr, from.opened_as,
                            task);
          return plots ? hypothesis_plot(*index, **shared) : hypothesis_misses(*index, **shared);
        });
  }
}

void NeuronTabs::request_from_model(const Unit& unit, const QString& key) {
  logits_->request(key, [unit](const WeightsSource& from, const Task&) {
    return logit_weight_lists(from, unit, logit_weights(*from.model, unit, kListed), kListed);
  });
  links_->request(key, [unit](const WeightsSource& from, const Task& task) {
    return link_lists(from, unit, neuron_links(*from.model, unit, kListedLinks, task),
                      kListedLinks);
  });
  const IndexPtr index = bench_.neurons.index();
  const PromptRequest text{
      .text = edited_ids_.empty() ? exact_text(*editor_).toStdString() : edited_ids_,
      .as_ids = !edited_ids_.empty(),
      .start_token =
          index ? index->info().provenance.start_token.has_value() : bench_.prompt.start_token(),
      .limit = std::min(bench_.models.current()->architecture().n_ctx, PromptStore::kMaxTokens)};
  if (text.text.empty()) return edited_->wait_for({}, "The shading follows your typing.");
  edited_->request(
      key + QString::number(text.start_token) + QString::number(text.as_ids) + qt(text.text),
      [unit, text, index](const WeightsSource& from, const Task& task) {
        return neuron_text(from, {*from.model, unit, text, task}, index.get());
      });
}

void NeuronTabs::refresh() {
  const NeuronStore& neurons = bench_.neurons;
  const std::optional<Unit> unit = neurons.selected();
  show_label(unit);
  const QString key = QString("%1 %2 ").arg(neurons.revision()).arg(unit ? title_of(*unit) : "");
  if (const QString shown = key + QString::number(tab()); std::exchange(shown_, shown) != shown) {
    expanded_.clear();
    picked_ = 0;
  }
  const bool from_model = tab() == Editor || tab() == Logits || tab() == Links;
  const char* why = !unit ? "Choose a neuron from the list."
                    : !from_model
                        ? (neurons.index() ? nullptr : "This needs an index: scan a corpus, above.")
                    : traits_of(unit->space).is_length
                        ? "This view is for neurons. Heads have the Attention and Circuits pages."
                    : neurons.has_its_model() ? nullptr
                                              : "This needs the index's model: open it, above.";
  if (why == nullptr)
    return from_model ? request_from_model(base_of(*unit), key) : request_from_index(*unit, key);
  for (AnalysisPanel* panel : findChildren<AnalysisPanel*>()) {
    if (panel->isVisible()) panel->wait_for({}, why);
  }
}

}  // namespace residua::ui
