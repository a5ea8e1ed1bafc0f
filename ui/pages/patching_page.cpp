#include <QLineEdit>
#include <QMenu>

#include "engine/analyses/patch.h"
#include "ui/figures/patch_figures.h"
#include "ui/pages/pages.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

PairText indirect_object() {
  return {"When John and Mary went to the shops, John gave the bag to",
          "When John and Mary went to the shops, Mary gave the bag to", " Mary", " John"};
}

PairText induction() {
  return {"The code is apple river stone. Again: apple",
          "The code is apple cloud stone. Again: apple", " river", " cloud"};
}

// The first pair whose lengths differ, else the first.
FigurePtr pair_to_check(const PatchAnalysis& patch, FigureSource& from) {
  const auto encode = [&](const PairText& text) {
    return patch.encode({text.clean, text.corrupt, {}, {}, text.origin}, from);
  };
  const std::vector<PairText> pairs = patch.texts().pairs;
  for (const PairText& text : pairs) {
    const PromptPair pair = encode(text);
    if (pair.clean.ids.size() != pair.corrupt.ids.size()) return pair_text(from.vocabulary(), pair);
  }
  return pair_text(from.vocabulary(), encode(pairs.front()));
}

/// Activation patching and path patching, on a pair of prompts or a file of them.
class PatchingPage final : public AnalysisPage {
 public:
  explicit PatchingPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(patch_);
    form_.keep_zoom("sweep", sweep_);
    receivers_ =
        form_.field("Receivers", &patch_.receivers, "To: logits, or 9.9.q, 9.6.q", 230, kPause);
    receivers_->setMinimumWidth(230);
    receivers_->setToolTip(
        "The inputs that receive the patch, such as 9.9.q, 9.6.q. By default, the logits.");
    sweep_->add_control(receivers_);
    pair_->setFixedHeight(112);
    pair_->canvas().unlink();
    explore_->setToolTip("Give the clean prompt to the other pages");
    connect(explore_, &QPushButton::clicked, this,
            [this] { bench_.prompt.set_text(qt(patch_.pair.clean)); });
    columns_ = form_.field("Columns", &patch_.columns, "Columns: clean=…, answer=…", 260, kPause);
    columns_->setMinimumWidth(260);
    columns_->setToolTip(
        "For a file with other names: which column is clean, corrupt, answer or versus. Use "
        "answer_id and versus_id for token ids.");
    pair_->add_control(columns_);
    pair_->add_control(explore_);
    pair_->add_control(make_pairs_button());

    QVBoxLayout* column = make_column(8);
    column->addLayout(make_fields());
    column->addWidget(pair_);
    column->addWidget(sweep_, 1);
    auto* body = new QWidget;
    body->setLayout(column);
    assemble(form_.segments("View", &patch_.site), {{form_.list("Metric", &patch_.metric)}},
             {body});
    connect(&bench.models, &ModelStore::current_changed, this, &PatchingPage::offer_example);
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    return request.as<PatchAnalysis>() != nullptr ? sweep_ : nullptr;
  }

 private:
  static constexpr int kPause = 300;

  QLayout* make_fields() {
    PairText& pair = patch_.pair;
    clean_ = form_.field("Clean prompt", &pair.clean, {}, QWIDGETSIZE_MAX, kPause);
    QLineEdit* answer = form_.field("Answer", &pair.answer, "One token", 130, kPause);
    QLineEdit* corrupt =
        form_.field("Corrupt prompt", &pair.corrupt, "The same, with what matters changed",
                    QWIDGETSIZE_MAX, kPause);
    versus_ = form_.field("Versus", &pair.versus, "One token", 130, kPause);
    form_.keep(&patch_.file);
    for (const std::string* prompt : {&pair.clean, &pair.corrupt}) {
      form_.on_change(prompt, [this, prompt] {
        if (!prompt->empty()) form_.set(patch_.file, {});
      });
    }
    auto* grid = new QGridLayout;
    grid->setContentsMargins(2, 0, 0, 0);
    const std::array<std::pair<const char*, QLineEdit*>, 4> fields{
        {{"Clean", clean_}, {"Answer", answer}, {"Corrupt", corrupt}, {"Against", versus_}}};
    for (int i = 0; i < 4; ++i) {
      grid->addWidget(make_label(fields[i].first, "muted"), i / 2, i % 2 * 2);
      grid->addWidget(fields[i].second, i / 2, i % 2 * 2 + 1);
    }
    return grid;
  }

  QPushButton* make_pairs_button() {
    QPushButton* button = make_button("Pairs", "quiet");
    button->setMenu(new QMenu(button));
    button->menu()->addAction("From a CSV, JSON or Parquet file…", this, [this] {
      ask_for_paths(this, "Choose a file with the columns clean, corrupt, answer and versus",
                    Wanted::File,
                    [this](const QStringList& paths) { set_pair({}, paths[0].toStdString()); });
    });
    button->menu()->addSeparator();
    button->menu()->addAction("Example: indirect object", this,
                              [this] { set_pair(indirect_object()); });
    button->menu()->addAction("Example: induction", this, [this] { set_pair(induction()); });
    return button;
  }

  void set_pair(const PairText& pair, const std::string& file = {}) {
    for (const auto member : kTexts) form_.set(patch_.pair.*member, pair.*member);
    form_.set(patch_.file, file);
    schedule();
  }

  // Unless the user has given a pair.
  void offer_example() {
    const auto shows = [&](const PairText& pair) {
      return std::ranges::all_of(kTexts,
                                 [&](auto member) { return patch_.pair.*member == pair.*member; });
    };
    const ModelPtr& open = bench_.models.current();
    if (open && patch_.file.empty() && (shows({}) || shows(indirect_object())))
      set_pair(open->model->vocabulary.tokenizer ? indirect_object() : PairText{});
  }

  void refresh() override {
    PatchAnalysis patch = patch_;
    receivers_->setVisible(patch.site == PatchSite::Path);
    if (patch.site != PatchSite::Path) patch.receivers.clear();
    columns_->setVisible(!patch.file.empty());
    if (patch.file.empty()) patch.columns.clear();
    versus_->setEnabled(patch.metric == PatchMetric::LogitDifference);
    explore_->setEnabled(!patch.pair.clean.empty());
    clean_->setPlaceholderText(patch.file.empty() ? "A prompt that the model gets right"
                                                  : "From " + qt(printable(patch.file)));
    const bool of_heads = !is_by_position(*patch.site) || patch.site == PatchSite::HeadByPosition;
    sweep_->set_hint(
        QString(bench_.prompt.interventions().empty() ? "" : "Interventions do not apply here. ") +
        "Each cell takes one part of the clean run into the corrupt one: 0 changes nothing, 1 "
        "restores all." +
        (of_heads ? " Double-click to open a head." : ""));
    if (patch.file.empty() && (patch.pair.clean.empty() || patch.pair.corrupt.empty())) {
      pair_->wait_for({}, {});
      return sweep_->wait_for({},
                              "Type a clean and a corrupt prompt, or choose a file under Pairs.");
    }
    const PatchAnalysis prompts{.pair = {patch.pair.clean, patch.pair.corrupt},
                                .file = patch.file,
                                .columns = patch.columns};
    pair_->compute(Request(prompts, bench_.inputs()).key(), bench_.source(),
                   [prompts](FigureSource& from, const AnalysisPanel::Show&) {
                     return pair_to_check(prompts, from);
                   });
    sweep_->request(patch);
  }

  static constexpr std::array kTexts{&PairText::clean, &PairText::corrupt, &PairText::answer,
                                     &PairText::versus};

  PatchAnalysis patch_;
  QLineEdit* clean_ = nullptr;
  QLineEdit* versus_ = nullptr;
  QLineEdit* receivers_;
  QLineEdit* columns_;
  QPushButton* explore_ = make_button("Use as the prompt", "link");
  AnalysisPanel* pair_ = new AnalysisPanel(bench_, "The pair");
  AnalysisPanel* sweep_ = new AnalysisPanel(bench_, "Patching", {}, Lane::Sweep);
};

}  // namespace

AnalysisPage* make_patching_page(Workbench& bench) { return new PatchingPage(bench); }

}  // namespace residua::ui
