#include "ui/pages/training/series_tab.h"

#include <QLineEdit>
#include <QSlider>
#include <QSpinBox>

#include "engine/analyses/heads.h"
#include "engine/analyses/series.h"
#include "engine/core/strings.h"
#include "ui/pages/training/score_choice.h"
#include "ui/panels/figure_panel.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

SeriesTab::SeriesTab(Workbench& bench)
    : bench_(bench),
      source_(new QLineEdit),
      most_(new QSpinBox),
      slider_(new QSlider(Qt::Horizontal)),
      step_(make_label({}, "title")),
      open_(make_button("Open this checkpoint")),
      score_(new ScoreChoice("Score by checkpoint")),
      curves_(new FigurePanel(bench, "Scores by checkpoint")),
      map_(new FigurePanel(bench, "Heads at the checkpoint")),
      series_(bench.jobs, Lane::Background, [this] { refresh(); }) {
  source_->setAccessibleName("Series");
  source_->setPlaceholderText(
      "A folder of checkpoints, or a hub id such as EleutherAI/pythia-70m@step0,step512,step1000");
  most_->setAccessibleName("Most checkpoints");
  most_->setRange(1, 1000);
  most_->setValue(train::kUsualMembers);
  most_->setPrefix("At most ");
  slider_->setAccessibleName("Checkpoint");
  slider_->setPageStep(1);
  slider_->setRange(0, 0);
  step_->setMinimumWidth(110);
  curves_->add_control(score_);
  for (FigurePanel* panel : {curves_, map_}) panel->canvas().unlink();
  QPushButton* browse = make_button("A folder…");
  QPushButton* go = make_button("Score", "primary");
  QHBoxLayout* top = make_row(6);
  top->addWidget(source_, 1);
  for (QWidget* each : std::initializer_list<QWidget*>{browse, most_, go}) top->addWidget(each);
  QHBoxLayout* bottom = make_row(12);
  bottom->addWidget(step_);
  bottom->addWidget(slider_, 1);
  bottom->addWidget(open_);
  QVBoxLayout* form = make_column(8, 12);
  form->addLayout(top);
  form->addLayout(bottom);
  QFrame* card = make_card();
  card->setLayout(form);
  QVBoxLayout* column = make_column(8);
  column->addWidget(card);
  column->addWidget(make_splitter(Qt::Horizontal, {{curves_, 60}, {map_, 40}}), 1);
  setLayout(column);

  connect(browse, &QPushButton::clicked, this, [this] {
    ask_for_paths(this, "Choose a folder of checkpoints", Wanted::Folder,
                  [this](const QStringList& paths) { open(paths[0]); });
  });
  connect(go, &QPushButton::clicked, this, [this] { open(source_->text()); });
  connect(source_, &QLineEdit::returnPressed, go, &QPushButton::click);
  connect(slider_, &QSlider::valueChanged, this, &SeriesTab::refresh);
  connect(score_, &QComboBox::currentIndexChanged, this, &SeriesTab::refresh);
  connect(open_, &QPushButton::clicked, this,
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
