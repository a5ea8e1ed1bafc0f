#include "ui/pages/circuits_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <ranges>

#include "engine/core/strings.h"
#include "ui/figures/circuit_figures.h"
#include "ui/widgets/corpus_button.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {
namespace {

constexpr Index kListed = 12;
constexpr float kInductionHead = 0.4F;

enum Route { Automatic, Direct, Keys, Values };

// The selected one; else the longest whole word, since a fragment's table says little.
TokenId token_to_start_with(const LabelledRun& run, std::optional<Index> selected) {
  if (selected && *selected < run.length()) return run.prompt.ids[*selected];
  return std::ranges::max(run.prompt.ids | std::views::reverse, {}, [&](TokenId id) {
    const std::string text = run.model->vocabulary.text_of(id);
    return text.starts_with(' ') ? text.size() : 0;
  });
}

}  // namespace

CircuitsPage::CircuitsPage(Workbench& bench)
    : AnalysisPage(bench, {"Skip-trigrams", "Bug grid", "Largest", "Token table", "Bigrams",
                           "Positions", "Singular"}),
      side_(make_choice("Side", {"Source", "Destination", "Out"})),
      token_(make_field("Token", "A token", 130)),
      token_set_(make_field("Tokens", "The prompt's tokens", 240)),
      try_(make_button("Try it")),
      matrix_(make_segments("Matrix", {"QK", "OV"}, 1)),
      embedding_(make_embedding_choice()),
      baseline_(make_choice("QK baseline", {"Less start token", "Less mean key", "Raw QK"})),
      route_(make_choice("Route", {"Auto route", "Direct", "Keys via 00.00", "Values via 00.00"})),
      distance_(make_number("Distance", 0, 9999, 0)),
      sum_(make_check("Sum OV", false)),
      trigrams_(new AnalysisPanel(bench, "Skip-trigrams", "")),
      bugs_(new AnalysisPanel(bench, "Bug grid",
                              "A head cannot raise one pair without the rest. With a corpus, cells "
                              "count occurrences, and × marks a bug: a pair never seen.")),
      largest_(new AnalysisPanel(bench, "Largest entries",
                                 "Rare tokens crowd these lists: choose a corpus to leave them "
                                 "out. Double-click a row for its source's table.")),
      table_(new AnalysisPanel(bench, "Token table",
                               "A strong diagonal is matching in QK, and copying in OV.")),
      bigrams_(new AnalysisPanel(bench, "Bigrams",
                                 "What the token predicts with no help from any layer.")),
      observed_(new AnalysisPanel(bench, "Against the corpus",
                                  "With no layers, a model would put these on a line.")),
      offsets_(new AnalysisPanel(bench, "Score by offset",
                                 "A head that counts by position alone peaks at its offset.")),
      positions_(
          new AnalysisPanel(bench, "Scores by position", "Each row is a query. Scroll to zoom.")),
      singular_(new AnalysisPanel(bench, "Singular directions",
                                  "Each band is one direction: the tokens at its two ends, and "
                                  "what they are paired with.")),
      text_(new FigurePanel(bench, "Tokens of the prompt")) {
  try_->setToolTip("Make a prompt of the chosen row, and see the head's attention on it");
  sum_->setToolTip("Add the OV circuits of all the overlaid heads");
  assemble(
      {{new CorpusButton(bench.circuits)},
       {side_, token_, token_set_, matrix_, try_, embedding_, baseline_, route_, distance_, sum_}},
      {trigrams_, bugs_, largest_, table_,
       make_splitter(Qt::Horizontal, {{bigrams_, 1}, {observed_, 1}}),
       make_splitter(Qt::Horizontal, {{offsets_, 1}, {positions_, 1}}), singular_});
  keep_in_views(token_, true);
  text_->setFixedHeight(104);
  layout()->addWidget(text_);

  connect(token_, &QLineEdit::textEdited, this, &CircuitsPage::take_typed_token);

  connect(try_, &QPushButton::clicked, this, &CircuitsPage::try_it);
  connect(&trigrams_->canvas(), &FigureCanvas::picked, this,
          [this](const Target& row) { picked_row_ = row; });
  connect(&largest_->canvas(), &FigureCanvas::picked, this, [this](const Target&, Gesture gesture) {
    if (gesture != Gesture::Open) return;
    side_->setCurrentIndex(0);
    show_tab(Trigrams);
  });
  connect(&text_->canvas(), &FigureCanvas::picked, this, [this](const Target& target) {
    Place place = bench_.navigator.place();
    place.token = bench_.prompt.run()->prompt.ids[*target.query];
    bench_.navigator.amend(place);
  });
  connect(&bench.prompt.job(), &Job::changed, this, [this] {
    text_->present(bench_.prompt.flow() ? plain_text(bench_.prompt.flow()) : nullptr,
                   {&bench_.prompt.job()});
    schedule();
  });
  connect(&bench.models, &ModelStore::current_changed, this, [this] { shown_token_.reset(); });
}

void CircuitsPage::show_controls() {
  const int at = tab();
  const bool has_circuit = at != BigramTable && at != PositionScores;
  const bool has_token = at == Trigrams || at == Bugs || at == BigramTable;
  side_->setVisible(at == Trigrams);
  try_->setVisible(at == Trigrams);
  token_->setVisible(has_token);
  text_->setVisible(has_token);
  token_set_->setVisible(at == Table);
  matrix_->setVisible(at == Table || at == Singular);
  embedding_->setVisible(at != PositionScores);
  baseline_->setVisible(has_circuit && at != Singular);
  route_->setVisible(has_circuit);
  distance_->setVisible(has_circuit &&
                        bench_.models.current()->architecture().positions == Positions::Rotary);
  sum_->setVisible(has_circuit && bench_.navigator.place().heads.size() > 1);
}

void CircuitsPage::take_typed_token() {
  try {
    Place place = bench_.navigator.place();
    place.token = shown_token_ =
        single_token(bench_.models.current()->model->vocabulary, token_->text().toStdString());
    typing_error_.reset();
    bench_.navigator.amend(place);
  } catch (const Error& error) {
    typing_error_ = error;
  }
  schedule();
}

std::optional<TokenId> CircuitsPage::token_for(std::initializer_list<AnalysisPanel*> panels) {
  const RunPtr run = bench_.prompt.run();
  const Place& place = bench_.navigator.place();
  std::optional<TokenId> token = place.token;
  if (!token && run) token = token_to_start_with(*run, place.key ? place.key : place.query);
  if (token && token != shown_token_) {
    token_->setText(
        qt(escape_invalid_utf8(bench_.models.current()->model->vocabulary.text_of(*token))));
    typing_error_.reset();
  }
  shown_token_ = token;
  if (token && !typing_error_) return token;
  for (AnalysisPanel* panel : panels)
    panel->wait_for({}, typing_error_ ? typing_error_->what() : "Type a token above.");
  return std::nullopt;
}

TrigramRequest CircuitsPage::trigram_request(HeadId head) {
  TrigramRequest request{{head, kEmbeddings.at(embedding_->currentIndex()),
                          distance_->isHidden() ? 0 : distance_->value()},
                         kQkBaselines.at(baseline_->currentIndex()),
                         kListed};
  const std::optional<HeadId> earlier = earlier_head(head.layer);
  route_->setEnabled(earlier.has_value());
  route_->setItemText(Keys, "Keys via " + (earlier ? qt(earlier->name()) : "…"));
  route_->setItemText(Values, "Values via " + (earlier ? qt(earlier->name()) : "…"));
  // An induction head's direct QK table is noise.
  const ScoresPtr& scores = bench_.head_scores.scores();
  const bool induction = scores && scores->of(HeadScore::Induction, head) > kInductionHead;
  const bool is_virtual =
      bench_.navigator.place().virtual_head && route_->currentIndex() == Automatic;
  const int route = is_virtual ? Values : route_->currentIndex();
  if (route == Keys || (route == Automatic && induction && tab() != Bugs))
    request.circuit.keys_through = earlier;
  if (route == Values) request.circuit.values_through = earlier;
  baseline_->setEnabled(!request.circuit.keys_through);
  for (const HeadId id : bench_.navigator.place().heads) {
    if (sum_->isChecked() && id != head) request.circuit.summed.push_back(id);
  }
  return request;
}

void CircuitsPage::refresh() {
  show_controls();
  if (tab() == BigramTable) return request_bigrams();
  const std::optional<HeadId> head =
      head_for({trigrams_, bugs_, largest_, table_, offsets_, positions_, singular_});
  if (!head) return;
  const TrigramRequest request = trigram_request(*head);
  const QString key = bench_.circuits.source().command("", request).text();
  const bool of_ov = matrix_->current() == 1;
  if (tab() == Trigrams || tab() == Bugs) request_trigrams(request, key);
  if (tab() == Table) request_table(request, key);
  request_positions(*head);
  largest_->request(key, [request](const WeightsSource& from, const Task& task) {
    return largest_entry_lists(from, request,
                               largest_entries(*from.model, request, from.corpus.get(), task));
  });
  singular_->request(
      key + (of_ov ? " ov" : " qk"),
      [circuit = request.circuit, of_ov](const WeightsSource& from, const Task& task) {
        return singular_lists(from, circuit, of_ov,
                              singular_directions(*from.model, circuit, of_ov, 6, 6, task));
      });
}

void CircuitsPage::request_trigrams(const TrigramRequest& request, const QString& key) {
  const std::optional<TokenId> token = token_for({trigrams_, bugs_});
  if (!token) return;
  const auto side = static_cast<Side>(side_->currentIndex());
  const QString of_token = key + " " + QString::number(*token);
  keys_are_routed_ = request.circuit.keys_through.has_value();
  trigrams_->set_hint(keys_are_routed_
                          ? "Through the earlier head, a destination attends just after the "
                            "source. Outs can be noise: an early head writes for later layers."
                          : "[source] … [destination] → [out]. Click a row to choose it for Try "
                            "it; double-click to look it up.");
  trigrams_->request(of_token + " " + side_->currentText(),
                     [request, side, token](const WeightsSource& from, const Task& task) {
                       return trigram_lists(
                           from, request, side, *token,
                           skip_trigrams(*from.model, request, side, *token, task));
                     });
  bugs_->request(of_token, [request, token](const WeightsSource& from, const Task& task) {
    return bug_grid(from, request, *token,
                    skip_trigrams(*from.model, request, Side::Source, *token, task));
  });
}

void CircuitsPage::request_table(const TrigramRequest& request, const QString& key) {
  const QString text = token_set_->text().isEmpty() ? bench_.prompt.text() : token_set_->text();
  const bool of_ov = matrix_->current() == 1;
  table_->request(key + (of_ov ? " ov " : " qk ") + text,
                  [request, of_ov, text](const WeightsSource& from, const Task& task) {
                    const std::vector<TokenId> tokens = distinct(
                        from.model->model()
                            .vocabulary.encode({.text = text.toStdString(), .start_token = false})
                            .ids);
                    return token_heatmap(from, request, of_ov, tokens,
                                         token_table(*from.model, request, of_ov, tokens, task));
                  });
}

void CircuitsPage::request_bigrams() {
  const std::optional<TokenId> token = token_for({bigrams_, observed_});
  if (!token) return;
  const Embedding embedding = kEmbeddings.at(embedding_->currentIndex());
  const QString key = QString("%1 %2").arg(*token).arg(key_of(embedding));
  bigrams_->request(key, [token, embedding](const WeightsSource& from, const Task& task) {
    return bigram_lists(from, *token, embedding,
                        bigrams(*from.model, *token, embedding, kListed, nullptr, task));
  });
  if (!bench_.circuits.source().corpus)
    return observed_->wait_for({}, "Choose a corpus, above, to compare with its bigrams.");
  observed_->request(key, [token, embedding](const WeightsSource& from, const Task& task) {
    return bigram_comparison(
        from, *token, embedding,
        bigrams(*from.model, *token, embedding, kListed, from.corpus.get(), task));
  });
}

void CircuitsPage::request_positions(HeadId head) {
  for (AnalysisPanel* panel : {offsets_, positions_}) {
    panel->request(
        qt(head.name()), [head, draw = panel == offsets_ ? offset_plot : position_heatmap](
                             const WeightsSource& from, const Task& task) {
          return draw(from, head, positional_preference(*from.model, head, from.seed, task));
        });
  }
}

// The chosen row takes the place of its list's first.
void CircuitsPage::try_it() {
  const FigureCanvas& lists = trigrams_->canvas();
  if (!lists.figure() || !shown_token_) return;
  const auto at = [&](const Target& from, QPoint direction) {
    return lists.figure()->step(from, direction, lists.frame()).value_or(Target{});
  };
  std::array rows{at({}, {}), at(at({}, {}), {1, 0})};
  if (picked_row_.token && at(picked_row_, {}) == picked_row_)
    rows[*picked_row_.item < *rows[1].item ? 0 : 1] = picked_row_;
  // Source, destination, out.
  std::vector<TokenId> trigram{rows[0].token.value_or(0), rows[1].token.value_or(0)};
  trigram.insert(trigram.begin() + side_->currentIndex(), *shown_token_);

  const Vocabulary& vocabulary = bench_.models.current()->model->vocabulary;
  const auto text_of = [&](TokenId id) {
    return qt(vocabulary.text_of(id)) + (vocabulary.tokenizer ? "" : " ");
  };
  bench_.prompt.set_text(
      text_of(trigram[0]) + (vocabulary.tokenizer ? " was there, and later" : "") +
      text_of(trigram[1]) + (keys_are_routed_ ? QString() : text_of(trigram[2])));
  Place place = bench_.navigator.place();
  place.token = shown_token_;
  place.query = place.key = std::nullopt;
  bench_.navigator.amend(place);
  bench_.navigator.pick({place.head}, Gesture::Open);
}

}  // namespace residua::ui
