#include "ui/pages/patching_page.h"

#include <QComboBox>
#include <QLineEdit>
#include <QMenu>

#include "engine/core/strings.h"
#include "ui/figures/patch_figures.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

constexpr int kTypingPause = 300;

PairText indirect_object() {
  return {"When John and Mary went to the shops, John gave the bag to",
          "When John and Mary went to the shops, Mary gave the bag to", " Mary", " John"};
}

PairText induction() {
  return {"The code is apple river stone. Again: apple",
          "The code is apple cloud stone. Again: apple", " river", " cloud"};
}

}  // namespace

PatchingPage::PatchingPage(Workbench& bench)
    : AnalysisPage(bench, {"Stream", "Attention", "MLP", "Heads", "Heads by position", "Q", "K",
                           "V", "Pattern", "Path"}),
      metric_(make_choice("Metric", {"Logit difference", "Log-probability", "Loss"})),
      clean_(make_field("Clean prompt", "A prompt that the model gets right", QWIDGETSIZE_MAX,
                        kTypingPause)),
      corrupt_(make_field("Corrupt prompt", "The same, with what matters changed", QWIDGETSIZE_MAX,
                          kTypingPause)),
      answer_(make_field("Answer", "One token", 130, kTypingPause)),
      versus_(make_field("Versus", "One token", 130, kTypingPause)),
      receivers_(make_field("Receivers", "To: logits, or 9.9.q, 9.6.q", 230, kTypingPause)),
      file_(make_field("File of pairs", {}, 0)),
      pair_(new AnalysisPanel(bench, "The pair", "")),
      sweep_(new AnalysisPanel(bench, "Patching", "", Lane::Sweep)) {
  receivers_->setMinimumWidth(230);
  receivers_->setToolTip(
      "The inputs that receive the patch, such as 9.9.q, 9.6.q. By default, the logits.");
  sweep_->add_control(receivers_);
  pair_->setFixedHeight(112);
  pair_->canvas().unlink();
  QPushButton* explore = make_button("Use as the prompt", "link");
  explore->setToolTip("Give the clean prompt to the other pages");
  connect(explore, &QPushButton::clicked, this, [this] { bench_.prompt.set_text(clean_->text()); });
  connect(clean_, &QLineEdit::textChanged, explore,
          [explore](const QString& text) { explore->setEnabled(!text.isEmpty()); });
  pair_->add_control(explore);
  pair_->add_control(make_pairs_button());

  auto* grid = new QGridLayout;
  grid->setContentsMargins(2, 0, 0, 0);
  const std::array<std::pair<const char*, QLineEdit*>, 4> fields{
      {{"Clean", clean_}, {"Answer", answer_}, {"Corrupt", corrupt_}, {"Against", versus_}}};
  for (int i = 0; i < 4; ++i) {
    grid->addWidget(make_label(fields[i].first, "muted"), i / 2, i % 2 * 2);
    grid->addWidget(fields[i].second, i / 2, i % 2 * 2 + 1);
    connect(fields[i].second, &QLineEdit::textEdited, this, [this, prompt = i % 2 == 0] {
      edited_ = true;
      if (prompt) file_->clear();
    });
  }
  QVBoxLayout* column = make_column(8);
  column->addLayout(grid);
  column->addWidget(pair_);
  column->addWidget(sweep_, 1);
  auto* body = new QWidget;
  body->setLayout(column);
  assemble({{metric_}}, {body});
  // Last of the controls, since setting a prompt clears it.
  file_->setParent(this);
  file_->hide();
  connect(file_, &QLineEdit::textEdited, this, [this](const QString& path) {
    edited_ = true;
    if (path.isEmpty()) return;
    clean_->clear();
    corrupt_->clear();
  });
  show_tab(static_cast<int>(PatchSite::Head));
  connect(&bench.models, &ModelStore::current_changed, this, [this] {
    const ModelPtr& open = bench_.models.current();
    if (open && !edited_)
      set_pair(open->model->vocabulary.tokenizer ? indirect_object() : PairText{});
  });
}

QPushButton* PatchingPage::make_pairs_button() {
  QPushButton* button = make_button("Pairs", "quiet");
  button->setMenu(new QMenu(button));
  button->menu()->addAction("From a CSV or JSON Lines file…", this, &PatchingPage::choose_file);
  button->menu()->addSeparator();
  button->menu()->addAction("Example: indirect object", this,
                            [this] { set_pair(indirect_object()); });
  button->menu()->addAction("Example: induction", this, [this] { set_pair(induction()); });
  return button;
}

void PatchingPage::set_pair(const PairText& pair) {
  clean_->setText(qt(pair.clean));
  corrupt_->setText(qt(pair.corrupt));
  answer_->setText(qt(pair.answer));
  versus_->setText(qt(pair.versus));
  file_->clear();
  schedule();
}

void PatchingPage::choose_file() {
  ask_for_paths(this, "Choose a file with the columns clean, corrupt, answer and versus",
                Wanted::File, [this](const QStringList& paths) {
                  set_pair({});
                  file_->setText(paths[0]);
                  edited_ = true;
                  ++files_chosen_;
                });
}

PatchQuestion PatchingPage::question() const {
  return {.pair = {clean_->text().toStdString(), corrupt_->text().toStdString(),
                   answer_->text().toStdString(), versus_->text().toStdString()},
          .file = file_->text().toStdString(),
          .start_token = bench_.prompt.start_token(),
          .site = kPatchSites.at(tab()),
          .metric = kPatchMetrics.at(metric_->currentIndex()),
          .receivers = receivers_->text().toStdString()};
}

void PatchingPage::refresh() {
  const PatchQuestion asked = question();
  receivers_->setVisible(asked.site == PatchSite::Path);
  versus_->setEnabled(asked.metric == PatchMetric::LogitDifference);
  clean_->setPlaceholderText(asked.file.empty() ? "A prompt that the model gets right"
                                                : "From " + qt(printable(asked.file)));
  sweep_->set_hint(
      QString(bench_.prompt.interventions().empty() ? "" : "Interventions do not apply here. ") +
      "Each cell takes one part of the clean run into the corrupt one: 0 changes nothing, 1 "
      "restores all." +
      (asked.site > PatchSite::MlpOut ? " Double-click to open a head." : ""));
  if (asked.file.empty() && (asked.pair.clean.empty() || asked.pair.corrupt.empty())) {
    pair_->wait_for({}, {});
    return sweep_->wait_for({}, "Type a clean and a corrupt prompt, or choose a file under Pairs.");
  }
  const QString prompts =
      QStringList{clean_->text(), corrupt_->text(), file_->text(), QString::number(files_chosen_),
                  QString::number(asked.start_token)}
          .join('\n');
  pair_->request(prompts, [asked](const WeightsSource& from, const Task&) {
    const Model& model = from.model->model();
    const auto encode = [&](const PairText& text) {
      return encode_pair(model.vocabulary, {text.clean, text.corrupt, {}, {}, text.origin},
                         {.start_token = asked.start_token, .limit = model.architecture.n_ctx});
    };
    // The first pair whose lengths differ, else the first.
    const std::vector<PairText> pairs =
        asked.file.empty() ? std::vector{asked.pair} : read_pairs(asked.file);
    for (const PairText& text : pairs) {
      const PromptPair pair = encode(text);
      if (pair.clean.ids.size() != pair.corrupt.ids.size())
        return pair_text(model.vocabulary, pair);
    }
    return pair_text(model.vocabulary, encode(pairs.front()));
  });
  const QString key = QStringList{prompts,
                                  answer_->text(),
                                  versus_->text(),
                                  receivers_->text(),
                                  key_of(asked.site),
                                  key_of(*asked.metric)}
                          .join('\n');
  sweep_->request_in_steps(key, [asked, model = bench_.models.current()->model](
                                    const WeightsSource& from, const Task& task,
                                    const AnalysisPanel::Show& show) {
    const PatchRequest request = asked.request(model->vocabulary, model->architecture);
    const auto draw = [&](const Patching& result) {
      return patch_heatmap(*model, from.opened_as, asked, request, result);
    };
    return draw(patch(model, request, task, [&](const Patching& so_far) { show(draw(so_far)); }));
  });
}

}  // namespace residua::ui
