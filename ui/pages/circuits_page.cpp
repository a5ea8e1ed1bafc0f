#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <ranges>

#include "engine/analyses/bigrams.h"
#include "engine/analyses/largest_entries.h"
#include "engine/analyses/positions.h"
#include "engine/analyses/singular.h"
#include "engine/analyses/skip_trigrams.h"
#include "engine/analyses/token_table.h"
#include "engine/core/strings.h"
#include "ui/pages/pages.h"
#include "ui/panels/corpus_button.h"

namespace residua::ui {
namespace {

constexpr float kInductionHead = 0.4F;

enum class CircuitsTab { Trigrams, Bugs, Largest, Table, Bigrams, Positions, Singular };

constexpr auto choices_of(CircuitsTab) {
  using enum CircuitsTab;
  return std::to_array<Choice<CircuitsTab>>({{Trigrams, "skip-trigrams", "Skip-trigrams"},
                                             {Bugs, "bugs", "Bug grid"},
                                             {Largest, "largest", "Largest"},
                                             {Table, "token-table", "Token table"},
                                             {Bigrams, "bigrams", "Bigrams"},
                                             {Positions, "positions", "Positions"},
                                             {Singular, "singular", "Singular"}});
}

enum class Route { Automatic, Direct, Keys, Values };

constexpr auto choices_of(Route) {
  using enum Route;
  return std::to_array<Choice<Route>>({{Automatic, "auto", "Auto route"},
                                       {Direct, "direct", "Direct"},
                                       {Keys, "keys", "Keys via 00.00"},
                                       {Values, "values", "Values via 00.00"}});
}

// The selected one; else the longest whole word, since a fragment's table says little.
TokenId token_to_start_with(const LabelledRun& run, std::optional<Index> selected) {
  if (selected && *selected < run.length()) return run.prompt.ids[*selected];
  return std::ranges::max(run.prompt.ids | std::views::reverse, {}, [&](TokenId id) {
    const std::string text = run.model->vocabulary.text_of(id);
    return text.starts_with(' ') ? text.size() : 0;
  });
}

/// One head's QK and OV circuits, read as tokens and positions, and the direct path.
class CircuitsPage final : public AnalysisPage {
 public:
  explicit CircuitsPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(table_);
    side_list_ = form_.list("Side", form_.option("side", side_));
    token_set_ = form_.field("Tokens", form_.option("tokens", tokens_), "The prompt's tokens", 240);
    matrix_ = form_.segments("Matrix", &table_.matrix);
    embedding_ = form_.list("Token vectors", &table_.options.embedding);
    baseline_ = form_.list("QK baseline", &table_.options.baseline);
    route_list_ = form_.list("Route", form_.option("route", route_));
    distance_ = form_.number("Distance", &table_.options.distance, 9999);
    sum_box_ = form_.check("Sum OV", form_.option("sum", sum_));
    form_.keep_zoom("bugs", bugs_);
    form_.keep_zoom("token-table", heatmap_);
    form_.keep_zoom("positions", positions_);
    try_->setToolTip("Make a prompt of the chosen row, and see the head's attention on it");
    sum_box_->setToolTip("Add the OV circuits of all the overlaid heads");
    assemble(make_tabs(tab_),
             {{new CorpusButton(bench.circuits)},
              {side_list_, token_, token_set_, matrix_, try_, embedding_, baseline_, route_list_,
               distance_, sum_box_}},
             {trigrams_, bugs_, largest_, heatmap_,
              make_splitter(Qt::Horizontal, {{bigrams_, 1}, {observed_, 1}}),
              make_splitter(Qt::Horizontal, {{offsets_, 1}, {positions_, 1}}), singular_});
    text_->setFixedHeight(104);
    layout()->addWidget(text_);

    connect(token_, &QLineEdit::textEdited, this, &CircuitsPage::take_typed_token);
    connect(try_, &QPushButton::clicked, this, &CircuitsPage::try_it);
    connect(&trigrams_->canvas(), &FigureCanvas::picked, this,
            [this](const Target& row) { picked_row_ = row; });
    connect(&largest_->canvas(), &FigureCanvas::picked, this,
            [this](const Target&, Gesture gesture) {
              if (gesture != Gesture::Open) return;
              form_.set(side_, Side::Source);
              form_.set(tab_, CircuitsTab::Trigrams);
            });
    connect(&text_->canvas(), &FigureCanvas::picked, this, [this](const Target& target) {
      Place place = bench_.navigator.place();
      place.token = bench_.prompt.run()->prompt.ids[*target.query];
      bench_.navigator.amend(place);
    });
    connect(&bench.prompt.job(), &Job::changed, this, [this] {
      text_->present(bench_.prompt.flow() ? plain_text(bench_.prompt.flow()) : nullptr,
                     {&bench_.prompt.job()});
    });
    connect(&bench.models, &ModelStore::current_changed, this, [this] { shown_token_.reset(); });
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    if (const auto* own = request.as<SkipTrigramsAnalysis>())
      return own->figure == SkipTrigramsAnalysis::Figure::Bugs ? bugs_ : trigrams_;
    if (const auto* own = request.as<BigramsAnalysis>())
      return own->figure == BigramsAnalysis::Figure::Corpus ? observed_ : bigrams_;
    if (const auto* own = request.as<PositionsAnalysis>())
      return own->figure == PositionsAnalysis::Figure::Matrix ? positions_ : offsets_;
    if (request.as<LargestEntriesAnalysis>() != nullptr) return largest_;
    if (request.as<TokenTableAnalysis>() != nullptr) return heatmap_;
    return request.as<SingularAnalysis>() != nullptr ? singular_ : nullptr;
  }

 private:
  const Vocabulary& vocabulary() const { return bench_.models.current()->model->vocabulary; }

  void adopt(const Request& request, Place& place) override {
    if (const auto* own = request.as<BigramsAnalysis>()) place.token = own->token(vocabulary());
    if (const auto* own = request.as<SkipTrigramsAnalysis>()) {
      place.token = own->token(vocabulary());
      form_.set(side_, own->side());
    }
    const Json given = request.to_json()["parameters"];
    form_.set(route_, given.contains("keys-through")     ? Route::Keys
                      : given.contains("values-through") ? Route::Values
                                                         : Route::Direct);
    form_.set(sum_, given.value("head", Json()).size() > 1);
    form_.set(tokens_, {});
  }

  void show_controls() {
    using enum CircuitsTab;
    const bool has_circuit = tab_ != Bigrams && tab_ != Positions;
    const bool has_token = tab_ == Trigrams || tab_ == Bugs || tab_ == Bigrams;
    side_list_->setVisible(tab_ == Trigrams);
    try_->setVisible(tab_ == Trigrams);
    token_->setVisible(has_token);
    text_->setVisible(has_token);
    token_set_->setVisible(tab_ == Table);
    matrix_->setVisible(tab_ == Table || tab_ == Singular);
    embedding_->setVisible(tab_ != Positions);
    baseline_->setVisible(has_circuit && tab_ != Singular);
    route_list_->setVisible(has_circuit);
    distance_->setVisible(has_circuit && bench_.models.current()->architecture().positions ==
                                             residua::Positions::Rotary);
    sum_box_->setVisible(has_circuit && bench_.navigator.place().heads.size() > 1);
  }

  void take_typed_token() {
    try {
      Place place = bench_.navigator.place();
      place.token = shown_token_ = single_token(vocabulary(), token_->text().toStdString());
      typing_error_.reset();
      bench_.navigator.amend(place);
    } catch (const Error& error) {
      typing_error_ = error;
    }
    schedule();
  }

  /// The selected token, which the field is made to show. If there is none, the panels say so.
  std::optional<TokenId> token_for(std::initializer_list<AnalysisPanel*> panels) {
    const RunPtr run = bench_.prompt.run();
    const Place& place = bench_.navigator.place();
    std::optional<TokenId> token = place.token;
    if (!token && run) token = token_to_start_with(*run, place.key ? place.key : place.query);
    if (token && token != shown_token_) {
      token_->setText(qt(escape_invalid_utf8(vocabulary().text_of(*token))));
      typing_error_.reset();
    }
    shown_token_ = token;
    if (token && !typing_error_) return token;
    for (AnalysisPanel* panel : panels)
      panel->wait_for({}, typing_error_ ? typing_error_->what() : "Type a token above.");
    return std::nullopt;
  }

  TrigramOptions options_for(HeadId head) {
    TrigramOptions options = table_.options;
    options.heads = {head};
    for (const HeadId id : bench_.navigator.place().heads) {
      if (sum_ && id != head) options.heads.push_back(id);
    }
    if (distance_->isHidden()) options.distance = 0;
    const std::optional<HeadId> earlier = earlier_head(head.layer);
    route_list_->setEnabled(earlier.has_value());
    for (const auto& [each, text] :
         {std::pair(Route::Keys, "Keys via "), std::pair(Route::Values, "Values via ")})
      route_list_->setItemText(route_list_->findData(key_of(each)),
                               text + (earlier ? qt(earlier->name()) : "…"));
    // An induction head's direct QK table is noise.
    const ScoresPtr& scores = bench_.head_scores.scores();
    const bool induction = scores && scores->of(HeadScore::Induction, head) > kInductionHead;
    const Route route = bench_.navigator.place().virtual_head && route_ == Route::Automatic
                            ? Route::Values
                            : route_;
    if (route == Route::Keys ||
        (route == Route::Automatic && induction && tab_ != CircuitsTab::Bugs))
      options.keys_through = earlier;
    if (route == Route::Values) options.values_through = earlier;
    baseline_->setEnabled(!options.keys_through);
    return options;
  }

  void refresh() override {
    show_controls();
    if (tab_ == CircuitsTab::Bigrams) return request_bigrams();
    const std::optional<HeadId> head =
        head_for({trigrams_, bugs_, largest_, heatmap_, offsets_, positions_, singular_});
    if (!head) return;
    const TrigramOptions options = options_for(*head);
    if (tab_ == CircuitsTab::Trigrams || tab_ == CircuitsTab::Bugs) request_trigrams(options);
    Inputs inputs = bench_.inputs();
    inputs.prompt = {.text = tokens_.empty() ? bench_.prompt.text().toStdString() : tokens_,
                     .no_bos = inputs.prompt.no_bos};
    heatmap_->request({TokenTableAnalysis{options, table_.matrix}, inputs});
    offsets_->request(PositionsAnalysis{head});
    positions_->request(PositionsAnalysis{head, PositionsAnalysis::Figure::Matrix});
    largest_->request(LargestEntriesAnalysis{options, corpus()});
    singular_->request(
        for_page(SingularAnalysis{static_cast<const CircuitOptions&>(options), table_.matrix}));
  }

  void request_trigrams(const TrigramOptions& options) {
    const std::optional<TokenId> token = token_for({trigrams_, bugs_});
    if (!token) return;
    keys_are_routed_ = options.keys_through.has_value();
    trigrams_->set_hint(keys_are_routed_
                            ? "Through the earlier head, a destination attends just after the "
                              "source. Outs can be noise: an early head writes for later layers."
                            : "[source] … [destination] → [out]. Click a row to choose it for Try "
                              "it; double-click to look it up.");
    SkipTrigramsAnalysis asked{.options = options, .by_id = !can_be_typed(vocabulary(), *token)};
    const Side side = tab_ == CircuitsTab::Bugs ? Side::Source : side_;
    (side == Side::Source ? asked.source
     : side == Side::Out  ? asked.out
                          : asked.destination) = spelled(vocabulary(), *token, asked.by_id);
    trigrams_->request(asked);
    asked.corpus = corpus();
    asked.figure = SkipTrigramsAnalysis::Figure::Bugs;
    bugs_->request(asked);
  }

  void request_bigrams() {
    const std::optional<TokenId> token = token_for({bigrams_, observed_});
    if (!token) return;
    const bool by_id = !can_be_typed(vocabulary(), *token);
    BigramsAnalysis asked = for_page(
        BigramsAnalysis{spelled(vocabulary(), *token, by_id), by_id, table_.options.embedding});
    bigrams_->request(asked);
    asked.corpus = corpus();
    asked.figure = BigramsAnalysis::Figure::Corpus;
    if (asked.corpus.paths.empty())
      return observed_->wait_for({}, "Choose a corpus, above, to compare with its bigrams.");
    observed_->request(asked);
  }

  // The chosen row takes the place of its list's first.
  void try_it() {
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
    trigram.insert(trigram.begin() + (side_ == Side::Source        ? 0
                                      : side_ == Side::Destination ? 1
                                                                   : 2),
                   *shown_token_);

    const bool has_words = vocabulary().tokenizer != nullptr;
    const auto text_of = [&](TokenId id) {
      return qt(vocabulary().text_of(id)) + (has_words ? "" : " ");
    };
    bench_.prompt.set_text(text_of(trigram[0]) + (has_words ? " was there, and later" : "") +
                           text_of(trigram[1]) +
                           (keys_are_routed_ ? QString() : text_of(trigram[2])));
    Place place = bench_.navigator.place();
    place.token = shown_token_;
    place.query = place.key = std::nullopt;
    bench_.navigator.amend(place);
    bench_.navigator.pick({place.head}, Gesture::Open);
  }

  TokenTableAnalysis table_;  // its options are those of every tab
  CircuitsTab tab_ = CircuitsTab::Trigrams;
  Side side_ = Side::Source;
  Route route_ = Route::Automatic;
  bool sum_ = false;
  std::string tokens_;

  std::optional<TokenId> shown_token_;
  std::optional<Error> typing_error_;
  Target picked_row_;
  bool keys_are_routed_ = false;

  QComboBox* side_list_;
  QLineEdit* token_ = make_token_field("Token", "A token", 130);
  QLineEdit* token_set_;
  QPushButton* try_ = make_button("Try it");
  Segments* matrix_;
  QComboBox* embedding_;
  QComboBox* baseline_;
  QComboBox* route_list_;
  QSpinBox* distance_;
  QCheckBox* sum_box_;
  AnalysisPanel* trigrams_ = new AnalysisPanel(bench_, "Skip-trigrams");
  AnalysisPanel* bugs_ =
      new AnalysisPanel(bench_, "Bug grid",
                        "A head cannot raise one pair without the rest. With a corpus, cells count "
                        "occurrences, and × marks a bug: a pair never seen.");
  AnalysisPanel* largest_ =
      new AnalysisPanel(bench_, "Largest entries",
                        "Rare tokens crowd these lists: choose a corpus to leave them out. "
                        "Double-click a row for its source's table.");
  AnalysisPanel* heatmap_ = new AnalysisPanel(
      bench_, "Token table", "A strong diagonal is matching in QK, and copying in OV.");
  AnalysisPanel* bigrams_ =
      new AnalysisPanel(bench_, "Bigrams", "What the token predicts with no help from any layer.");
  AnalysisPanel* observed_ = new AnalysisPanel(
      bench_, "Against the corpus", "With no layers, a model would put these on a line.");
  AnalysisPanel* offsets_ = new AnalysisPanel(
      bench_, "Score by offset", "A head that counts by position alone peaks at its offset.");
  AnalysisPanel* positions_ =
      new AnalysisPanel(bench_, "Scores by position", "Each row is a query. Scroll to zoom.");
  AnalysisPanel* singular_ = new AnalysisPanel(
      bench_, "Singular directions",
      "Each band is one direction: the tokens at its two ends, and what they are paired with.");
  FigurePanel* text_ = new FigurePanel(bench_, "Tokens of the prompt");
};

}  // namespace

AnalysisPage* make_circuits_page(Workbench& bench) { return new CircuitsPage(bench); }

}  // namespace residua::ui
