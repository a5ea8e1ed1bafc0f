#include "ui/pages/paths_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>

#include "ui/figures/attention_figures.h"
#include "ui/figures/logit_figures.h"
#include "ui/figures/score_figures.h"
#include "ui/figures/term_figures.h"
#include "ui/widgets/corpus_button.h"

namespace residua::ui {
namespace {

Index position_in(const LabelledRun& run, std::optional<Index> selected) {
  return selected && *selected < run.length() ? *selected : run.length() - 1;
}

QWidget* above(QWidget* top, QWidget* strip) {
  return make_splitter(Qt::Vertical, {{top, 77}, {strip, 23}});
}

}  // namespace

PathsPage::PathsPage(Workbench& bench)
    : AnalysisPage(bench, {"Logit", "Lens", "Score", "Terms", "Virtual heads"}),
      answer_(make_field("Answer", "Answer", 130)),
      versus_(make_field("Versus", "Against", 130)),
      shading_(make_segments("Shading", {"Sources", "Logit effect"})),
      lens_colour_(make_segments("Colour", {"Likeliest", "The answer"})),
      baseline_(make_choice("Score baseline", {"Less the mean key", "Raw score", "Less one key"})),
      against_(make_number("Key", 0, PromptStore::kMaxTokens - 1, 0)),
      split_(make_segments("Split", {"Order", "Layer", "Q and K"})),
      on_corpus_(make_check("On the corpus", false)),
      corpus_tokens_(make_number("Tokens", 2, 100'000, kTermTokens)),
      corpus_(new CorpusButton(bench.circuits)),
      as_head_(make_button("OV table", "link")),
      parts_(new AnalysisPanel(bench, "Parts of the logit",
                               "The parts add up to the logit. Click a head to see its sources.")),
      map_(new AnalysisPanel(bench, "By head and MLP", "Blue raises the answer.")),
      shaded_(new AnalysisPanel(bench, "Shaded prompt",
                                "Click a token to explain the prediction after it.")),
      lens_(new AnalysisPanel(bench, "Logit lens",
                              "What the model would say if it stopped early, for up to 32 "
                              "positions. Zoom in to read the tokens.")),
      positions_(new FigurePanel(bench, "Positions")),
      score_(new AnalysisPanel(bench, "Parts of the score",
                               "A head on the key side is K-composition at work, and on the query "
                               "side Q-composition. Click one to select the edge.")),
      terms_(new AnalysisPanel(bench, "Term importance", "")),
      pairs_(
          new AnalysisPanel(bench, "Virtual heads", "By their part of the logit. Click a pair.")),
      virtual_pattern_(new AnalysisPanel(bench, "Virtual pattern",
                                         "The later head's pattern times the earlier one's.")) {
  answer_->setToolTip(
      "A token, with its leading space. By default, the prompt's next token, or the likeliest.");
  versus_->setToolTip("A token to set the answer against. By default, the mean logit.");
  sides_ = {new AnalysisPanel(bench, "Query sources", "Click a token to make it the query."),
            new AnalysisPanel(bench, "Key sources", "Click a token to make it the key.")};
  corpus_tokens_->setKeyboardTracking(false);
  shaded_->add_control(shading_);
  virtual_pattern_->add_control(as_head_);
  assemble(
      {{lens_colour_, answer_, versus_, baseline_, against_, on_corpus_, corpus_tokens_, corpus_}},
      {above(make_splitter(Qt::Horizontal, {{parts_, 56}, {map_, 44}}), shaded_),
       above(lens_, positions_),
       make_splitter(
           Qt::Vertical,
           {{score_, 68}, {make_splitter(Qt::Horizontal, {{sides_[0], 1}, {sides_[1], 1}}), 32}}),
       terms_, make_splitter(Qt::Horizontal, {{pairs_, 38}, {virtual_pattern_, 62}})});
  terms_->add_control(split_);
  link_strips();
  connect(as_head_, &QPushButton::clicked, this, [this] {
    Place place = bench_.navigator.place();
    place.page = Page::Circuits;
    place.virtual_head = true;
    bench_.navigator.go(place);
  });
  connect(&bench.circuits.corpus(), &Job::changed, this, [this] {
    if (isVisible()) on_corpus_->setChecked(bench_.circuits.corpus().value() != nullptr);
  });
  follow_tab_in(&Place::paths_tab);
}

// Each strip moves its own end of the cell, and leaves the other.
void PathsPage::link_strips() {
  for (AnalysisPanel* panel : sides_) {
    panel->canvas().unlink();
    connect(&panel->canvas(), &FigureCanvas::picked, this, [this, panel](const Target& token) {
      Place place = bench_.navigator.place();
      (panel == sides_[0] ? place.query : place.key) = token.query;
      bench_.navigator.go(place);
    });
  }
}

void PathsPage::show_controls() {
  const int at = tab();
  for (QWidget* field : {answer_, versus_})
    field->setVisible(at != Place::Score && at != Place::Terms);
  lens_colour_->setVisible(at == Place::Lens);
  baseline_->setVisible(at == Place::Score);
  against_->setVisible(at == Place::Score &&
                       kScoreBaselines.at(baseline_->currentIndex()) == ScoreBaseline::Key);
  corpus_->setVisible(at == Place::Terms);
  on_corpus_->setVisible(at == Place::Terms && bench_.circuits.source().corpus);
  corpus_tokens_->setVisible(!on_corpus_->isHidden() && on_corpus_->isChecked());
}

void PathsPage::request_for_answer(AnalysisPanel* panel, const QString& key,
                                   const MakeForAnswer& make) {
  const std::optional<Index> query = bench_.navigator.place().query;
  const std::array texts{answer_->text().toStdString(), versus_->text().toStdString()};
  panel->request_on_prompt(
      QStringList{key, QString::number(query.value_or(-1)), answer_->text(), versus_->text()}.join(
          '\n'),
      [query, texts, make](const PathSource& from, const Task& task) {
        const auto token = [&](const std::string& text) {
          return text.empty() ? std::nullopt
                              : std::optional(single_token(from.run().model->vocabulary, text));
        };
        return make(
            from, from.answer_at(position_in(from.run(), query), token(texts[0]), token(texts[1])),
            task);
      });
}

void PathsPage::request_logit() {
  request_for_answer(parts_, {}, [](const PathSource& from, const Answer& answer, const Task&) {
    return attribution_lists(
        from, answer, from.compared([&](const Trace& trace) { return attribute(trace, answer); }));
  });
  const std::optional<HeadId> head = head_for({shaded_});
  if (head && shading_->current() == 0) {
    request_for_answer(shaded_, qt(head->name()),
                       [head](const PathSource& from, const Answer& answer, const Task&) {
                         return source_text(from, answer, *head,
                                            head_sources(from.trace(), answer, *head));
                       });
  } else if (head) {
    shaded_->request_on_prompt(
        "effect " + qt(head->name()), [head](const PathSource& from, const Task&) {
          return logit_effect_text(from, *head, logit_effects(from.trace(), *head));
        });
  }
  request_for_answer(map_, {}, [](const PathSource& from, const Answer& answer, const Task&) {
    return attribution_map(from, answer, attribute(from.trace(), answer));
  });
}

void PathsPage::request_score() {
  const std::optional<HeadId> head = head_for({score_, sides_[0], sides_[1]});
  if (!head) return;
  const Place& place = bench_.navigator.place();
  const ScoreRequest chosen{.head = *head,
                            .baseline = kScoreBaselines.at(baseline_->currentIndex()),
                            .against = against_->value()};
  const auto cell = [chosen, query = place.query, key = place.key](const PathSource& from) {
    ScoreRequest request = chosen;
    request.query = position_in(from.run(), query);
    request.key = key && *key <= request.query
                      ? *key
                      : strongest_key(from.trace(), request.head, request.query);
    return request;
  };
  const QString key = QString("%1 %2 %3 %4 %5")
                          .arg(qt(head->name()), key_of(chosen.baseline))
                          .arg(chosen.against)
                          .arg(place.query.value_or(-1))
                          .arg(place.key.value_or(-1));
  score_->request_on_prompt(key, [cell](const PathSource& from, const Task&) {
    const ScoreRequest request = cell(from);
    return score_lists(
        from, request,
        from.compared([&](const Trace& trace) { return score_breakdown(trace, request); }), 8);
  });
  for (const HeadInput side : {HeadInput::Q, HeadInput::K}) {
    sides_[static_cast<int>(side)]->request_on_prompt(
        key, [cell, side](const PathSource& from, const Task& task) {
          const ScoreRequest request = cell(from);
          return score_source_text(from, request, side,
                                   score_sources(from.trace(), request, side, task));
        });
  }
}

void PathsPage::request_terms() {
  const TermSplit split = kTermSplits.at(split_->current());
  const bool has_mlps = bench_.models.current()->architecture().mlp != MlpKind::None;
  terms_->set_hint(
      split == TermSplit::Side
          ? "The rise in loss when one layer's queries, or keys, read no earlier head."
      : has_mlps
          ? "Low orders are far from anything that a model with MLPs has seen: trust their trend, "
            "not their size."
          : "Order 0 is the direct path, order 1 adds each head, and order 2 each virtual head.");
  const Index tokens = corpus_tokens_->isHidden() ? 0 : corpus_tokens_->value();
  terms_->request_on_prompt(
      QString("%1 %2").arg(key_of(split)).arg(tokens),
      [split, tokens, source = bench_.circuits.source()](const PathSource& from, const Task& task) {
        const LabelledRun& run = from.run();
        TermsRequest request{.prompts = {run.prompt},
                             .interventions = run.interventions,
                             .by_order = split == TermSplit::Order};
        request.interventions.folded = from.weights->folded();
        CommandLine line = from.command("terms");
        if (tokens > 0) {
          request.prompts =
              corpus_prompts(*source.corpus, run.provenance.start_token,
                             std::min(kTermWindow, run.model->architecture.n_ctx), tokens);
          line = CommandLine("terms", run.source, run.provenance)
                     .flag("--no-bos", !run.request.start_token)
                     .flag("--raw-weights", !from.weights->folded());
          source.add_corpus(line.interventions(run))
              .option("--corpus-tokens", std::to_string(tokens));
        }
        return terms_figure(compared_terms(run.model, request, split, task), split, line,
                            from.caption({}, {}, line).provenance);
      });
}

void PathsPage::request_virtual_heads() {
  request_for_answer(
      pairs_, {}, [](const PathSource& from, const Answer& answer, const Task& task) {
        return virtual_head_list(from, answer, from.compared([&](const Trace& trace) {
          return virtual_heads(trace, answer, task);
        }),
                                 15);
      });
  const Place& place = bench_.navigator.place();
  const bool paired = place.head && place.partner && place.partner->layer < place.head->layer;
  as_head_->setEnabled(paired);
  if (!paired) return virtual_pattern_->wait_for({}, "Click a pair to see its pattern.");
  const PatternsRequest request{.heads = {*place.head}, .through = place.partner};
  virtual_pattern_->request_on_prompt(
      qt(place.partner->name() + " " + place.head->name()),
      [request](const PathSource& from, const Task& task) {
        return pattern_heatmap(
            std::make_shared<const RunPatterns>(
                RunPatterns{attention_patterns(from.run(), request, task), from.flow->run()}),
            0, ColorScale::Curve::Linear);
      });
}

void PathsPage::refresh() {
  show_controls();
  if (tab() == Place::Logit) request_logit();
  if (tab() == Place::Score) request_score();
  if (tab() == Place::Terms) request_terms();
  if (tab() == Place::VirtualHeads) request_virtual_heads();
  if (tab() != Place::Lens) return;
  const bool of_answer = lens_colour_->current() == 1;
  request_for_answer(lens_, QString::number(of_answer),
                     [of_answer](const PathSource& from, const Answer& answer, const Task& task) {
                       return lens_heatmap(from, answer, logit_lens(from.trace(), answer, task),
                                           of_answer);
                     });
  positions_->present(bench_.prompt.flow() ? plain_text(bench_.prompt.flow()) : nullptr,
                      {&bench_.prompt.job()});
  positions_->set_title("Click the token that the lens ends at");
}

}  // namespace residua::ui
