#include "ui/pages/training/series_tab.h"

#include "engine/analyses/heads.h"
#include "engine/analyses/series.h"
#include "engine/core/strings.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

SeriesTab::SeriesTab(Workbench& bench) : bench_(bench) {
  most_->setRange(1, 1000);
  most_->setValue(train::kUsualMembers);
  most_->setPrefix("At most ");
  slider_->setPageStep(1);
  slider_->setRange(0, 0);
  step_->setMinimumWidth(110);
  curves_->add_control(score_);
  for (FigurePanel* panel : {curves_, map_}) panel->canvas().unlink();
  QPushButton* browse = make_button("A folder…");
  QPushButton* go = make_button("Score", "primary");
  QHBoxLayout* top = make_row(6, {{source_, 1}, browse, most_, go});
  QHBoxLayout* bottom = make_row(12, {step_, {slider_, 1}, open_});
  QFrame* card = make_card(make_column(8, {top, bottom}, 12));
  setLayout(
      make_column(8, {card, {make_splitter(Qt::Horizontal, {{curves_, 60}, {map_, 40}}), 1}}));

  on_click(browse, this, [this] {
    ask_for_paths(this, "Choose a folder of checkpoints", Wanted::Folder,
                  [this](const QStringList& paths) { open(paths[0]); });
  });
  on_click(go, this, [this] { open(source_->text()); });
  connect(source_, &QLineEdit::returnPressed, go, &QPushButton::click);
  connect(slider_, &QSlider::valueChanged, this, &SeriesTab::refresh);
  connect(score_, &QComboBox::currentIndexChanged, this, &SeriesTab::refresh);
  on_click(open_, this,
           [this] { bench_.models.open({series_.value()->members.at(slider_->value()).model}); });
  refresh();
}

void SeriesTab::open(const QString& source) {
  source_->setText(source);
  if (source.trimmed().isEmpty()) return source_->setFocus();
  series_.start("Scoring checkpoints",
                [name = source.trimmed().toStdString(), most = most_->value(),
                 device = bench_.models.device(),
                 request = HeadScoresRequest{.start_token = bench_.prompt.start_token()}](
                    const Task& task, const auto& show) {
                  Devices devices(device);
                  train::score_series(name, most, request, devices, task, show);
                });
}

void SeriesTab::refresh() {
  const auto& series = series_.value();
  Job& job = series_.job();
  slider_->setEnabled(series.has_value());
  open_->setEnabled(series.has_value());
  if (!series) {
    step_->setText("No series");
    curves_->present(nullptr, {&job},
                     "Name a series to see when its heads took on their jobs. Hub checkpoints are "
                     "downloaded, one for each step.");
    return map_->present(nullptr, {}, "The heads of the checkpoint at the slider.");
  }
  {
    // It follows the newest until it is moved.
    const QSignalBlocker quiet(slider_);
    const bool follows = slider_->value() == slider_->maximum();
    slider_->setMaximum(static_cast<int>(series->scores.size()) - 1);
    if (follows) slider_->setValue(slider_->maximum());
  }
  const train::SeriesMember& member = series->members[slider_->value()];
  step_->setText("Step " + qt(grouped(member.step)));
  const ScoresPtr scores = std::make_shared<const HeadScores>(series->scores[slider_->value()]);
  Inputs inputs{.prompt = {.no_bos = !scores->provenance.start_token}};
  curves_->present(
      figure_of(SeriesAnalysis{series->source, score_->score(), series->most, member.step}, *series,
                inputs),
      {});
  curves_->set_hint(job.error() ? job.error()->what() : meaning_of(score_->score()));
  inputs.open = {member.model};
  map_->present(figure_of(HeadsAnalysis{.score = score_->score()}, scores, inputs), {});
}

}  // namespace residua::ui
