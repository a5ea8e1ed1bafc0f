#include <numeric>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/figures/head_figures.h"
#include "ui/pages/score_words.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

constexpr Index kShownKeys = 3;
constexpr int kBarSteps = 1000;

QGridLayout* make_grid() {
  auto* grid = new QGridLayout;
  grid->setHorizontalSpacing(8);
  grid->setVerticalSpacing(1);
  grid->setColumnStretch(1, 1);
  return grid;
}

QString about(HeadId id, const Architecture& a) {
  QStringList facts;
  if (a.n_kv_heads != a.n_heads) facts << QString("KV head %1").arg(a.kv_head_of(id.head));
  if (const Index window = a.attention[id.layer].window; window > 0)
    facts << qt("sees " + counted(window, "token"));
  return facts.isEmpty() ? QString("Layer %1, head %2").arg(id.layer).arg(id.head)
                         : facts.join(", ");
}

/// A name, a bar and a number.
struct Meter {
  QWidget* name;
  QProgressBar* bar;
  QLabel* value;

  void show(float amount, float ceiling) const {
    bar->setValue(amount > 0 && ceiling > 0
                      ? static_cast<int>(std::min(amount / ceiling, 1.0F) * kBarSteps)
                      : 0);
    value->setText(decimal(amount, amount < 100 ? 3 : 1));
  }

  void set_visible(bool visible) const {
    for (QWidget* widget : std::array<QWidget*, 3>{name, bar, value}) widget->setVisible(visible);
  }
};

Meter add_meter(QGridLayout* grid, QWidget* name) {
  const Meter row{name, new QProgressBar, make_label({})};
  name->setFixedWidth(120);
  row.bar->setRange(0, kBarSteps);
  row.bar->setTextVisible(false);
  row.bar->setMinimumWidth(20);
  row.value->setFixedWidth(42);
  row.value->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  const int line = grid->count() / 3;
  grid->addWidget(name, line, 0);
  grid->addWidget(row.bar, line, 1);
  grid->addWidget(row.value, line, 2);
  return row;
}

/// The selected head's scores, and what it does at the token in focus.
class Inspector final : public QFrame {
 public:
  explicit Inspector(Workbench& bench) : bench_(bench) {
    setAccessibleName("Inspector");

    note_->setProperty("role", "note");
    connect(note_, &QLineEdit::textEdited, this, [this](const QString& text) {
      if (const auto head = bench_.navigator.place().head) bench_.workspace.set_note(*head, text);
    });

    QGridLayout* scores = make_grid();
    for (const HeadScore score : kHeadScores) {
      scores_[score] = add_meter(scores, make_term(label_of(score), Definition::HeadScores));
      scores_[score].name->setToolTip(explanation_of(score) + "\nClick to read the definition.");
      scores_[score].bar->setAccessibleName(label_of(score));
    }
    copying_ = add_meter(scores, make_term("OV positivity", Definition::Positivity));
    copying_.name->setToolTip(
        "Positivity runs from −1 to 1, and a value near 1 is evidence of copying.\nClick to read "
        "the definition.");
    copying_.bar->setAccessibleName("Copying");
    QGridLayout* keys = make_grid();
    for (Index i = 0; i < kShownKeys; ++i) {
      QPushButton* key = make_button({}, "token");
      on_click(key, this,
               [this, i] { bench_.navigator.pick(Target(key_targets_[i]), Gesture::Click); });
      keys_.push_back(add_meter(keys, key));
      keys_.back().bar->setAccessibleName("Attention");
    }

    about_head_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    setLayout(make_column(2,
                          {make_row(8, {head_, {about_head_, 1}}), Gap{2}, scores, about_copying_,
                           Gap{2}, make_partner_links(bench), Gap{2}, labelled(note_, "Note"),
                           Gap{4}, token_line_, about_token_, keys, Stretch{}},
                          10));

    connect(&bench.head_scores, &HeadScoreStore::changed, this, &Inspector::show_head);
    connect(&bench.circuits.summary(), &Job::changed, this, &Inspector::show_head);
    connect(&bench.navigator, &Navigator::moved, this, &Inspector::show_head);
    connect(&bench.workspace, &WorkspaceStore::changed, this, &Inspector::show_head);
    connect(&bench.navigator, &Navigator::moved, this, &Inspector::show_token);
    connect(&bench.navigator, &Navigator::hovered, this, &Inspector::show_token);
    connect(&bench.patterns.selected(), &Job::changed, this, &Inspector::show_token);
    show_head();
    show_token();
  }

 private:
  void show_head() {
    const ModelPtr& open = bench_.models.current();
    const std::optional<HeadId> head = open ? bench_.navigator.place().head : std::nullopt;
    // During a switch of model, the selection and the scores change one after the other.
    const auto within = [&](Index layers, Index heads) {
      return head && head->layer < layers && head->head < heads;
    };
    const bool known = open && within(open->architecture().n_layers, open->architecture().n_heads);
    head_->setText(known ? "Head " + qt(head->label()) : "No head");
    about_head_->setText(known ? about(*head, open->architecture()) : "Click one on the map.");
    const QString note = known ? bench_.workspace.note_on(*head) : QString();
    note_->setEnabled(known);
    note_->setToolTip(note.isEmpty() ? QString() : literal_tooltip(note));
    if (note != note_->text()) {
      note_->setText(note);
      note_->setCursorPosition(0);
    }
    const auto& summary = bench_.circuits.summary().value();
    const HeadSpectrum* spectrum = summary && head ? summary->ov.find(*head) : nullptr;
    const bool full = summary && summary->ov.request.circuit == Circuit::FullOv;
    static_cast<QPushButton*>(copying_.name)
        ->setText(full ? "Full OV positivity" : "OV positivity");
    about_copying_->setText(full ? "Positivity uses the raw embedding."
                                 : "Positivity is of the OV matrix alone.");
    copying_.show(spectrum != nullptr ? static_cast<float>(spectrum->positivity) : NAN, 1);
    const ScoresPtr& scores = bench_.head_scores.current();
    for (const auto& [score, row] : scores_) {
      if (scores && within(scores->n_layers, scores->n_heads))
        row.show(scores->of(score, *head), ceiling_of(score, *scores));
      else
        row.show(NAN, 1);
    }
  }

  void show_token() {
    const PatternsPtr& patterns = bench_.patterns.selected().value();
    // The pages about the task do not show the prompt.
    const RunPtr run = is_about_task(bench_.navigator.place().page) ? nullptr
                       : patterns                                   ? patterns->run
                                                                    : bench_.prompt.run();
    token_line_->setVisible(run != nullptr);
    about_token_->setVisible(run != nullptr);
    key_targets_.clear();
    if (run) {
      const Index query = bench_.navigator.focus(run->length());
      const bool weighted = patterns && patterns->options.weighting != Weighting::Raw;
      token_->setText(
          shortened(run->labels[query], weighted ? 6 : 16) +
          (weighted ? "  " + quantity_of(patterns->options.weighting).replace("Attention", "A")
                    : ""));
      about_token_->setText(
          QString("Position %1, id %2").arg(query).arg(run->prompt.ids[query]) +
          (query > 0 ? ", loss " + decimal(run->token_losses[query - 1], 3) : ""));
      for (std::size_t slot = 0; patterns && slot < patterns->heads.size(); ++slot) {
        const HeadPattern& pattern = patterns->heads[slot];
        if (pattern.head != bench_.navigator.place().head) continue;
        std::vector<Index> keys(query + 1);
        std::iota(keys.begin(), keys.end(), 0);
        std::ranges::stable_sort(keys, std::greater(),
                                 [&](Index key) { return pattern.at(query, key); });
        for (Index i = 0; i < std::min(kShownKeys, query + 1); ++i) {
          const QString position = QString(" (%1)").arg(keys[i]);
          const QString name =
              "→ " + shortened(run->labels[keys[i]], 14 - position.size()) + position;
          static_cast<QPushButton*>(keys_[i].name)->setText(literal_caption(name));
          keys_[i].name->setToolTip(
              literal_tooltip("The head attends to " + run->named(keys[i]) + "."));
          keys_[i].show(pattern.at(query, keys[i]),
                        patterns->options.weighting == Weighting::Raw ? 1 : pattern.largest);
          key_targets_.push_back({.query = query, .key = keys[i]});
        }
      }
    }
    for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i].set_visible(i < key_targets_.size());
  }

  Workbench& bench_;
  QLabel* head_ = with_name("Selected head", make_label({}, "heading"));
  QLabel* about_head_ = new ElidedLabel("hint");
  QLineEdit* note_ = make_field("Note on this head");
  QLabel* token_ = with_name("Token in focus", new ElidedLabel("token"));
  QWidget* token_line_ = make_box(
      make_row(6, {make_term("Attention from", Definition::AttentionPatterns), {token_, 1}}));
  QLabel* about_copying_ = new HintLabel;
  QLabel* about_token_ = new ElidedLabel("hint");
  std::map<HeadScore, Meter> scores_;
  Meter copying_{};
  std::vector<Meter> keys_;
  std::vector<Target> key_targets_;
};

}  // namespace

QWidget* make_inspector(Workbench& bench) { return new Inspector(bench); }

}  // namespace residua::ui
