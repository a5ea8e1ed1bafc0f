#include <QComboBox>
#include <QSlider>
#include <QSpinBox>

#include "engine/analyses/heads.h"
#include "engine/analyses/series.h"
#include "engine/core/strings.h"
#include "ui/pages/score_words.h"
#include "ui/pages/training/parts.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

/// Any series of checkpoints: a head score against the step, and a slider through them.
class SeriesTab final : public RequestPage {
 public:
  explicit SeriesTab(Workbench& bench) : bench_(bench) {
    form_.hold(wanted_);
    QSpinBox* most = form_.number("Checkpoints", &wanted_.most, 1000);
    most->setToolTip("At most this many checkpoints are scored.");
    slider_->setPageStep(1);
    slider_->setRange(0, 0);
    step_->setMinimumWidth(110);
    curves_->add_control(form_.list("Score", &wanted_.score));
    for (FigurePanel* panel : {curves_, map_}) panel->canvas().unlink();
    QPushButton* browse = make_button("A folder…");
    QPushButton* go = make_button("Score the heads", "primary");
    QHBoxLayout* top = make_row(6, {{labelled(source_), 1}, browse, labelled(most), go});
    QHBoxLayout* bottom = make_row(12, {step_, {slider_, 1}, open_});
    QFrame* card = make_card(make_column(8, {top, bottom}, 12));
    setLayout(make_column(
        8, {card,
            {make_splitter("training/series", Qt::Horizontal, {{curves_, 60}, {map_, 40}}), 1}}));

    on_click(browse, this, [this] {
      ask_for_paths(this, "Choose a folder of checkpoints", Wanted::Folder,
                    [this](const QStringList& paths) { score(paths[0]); });
    });
    on_click(go, this, [this] { score(source_->text().trimmed()); });
    connect(source_, &QLineEdit::returnPressed, go, &QPushButton::click);
    connect(slider_, &QSlider::valueChanged, this, [this](int index) {
      wanted_.mark = series_.value()->members.at(index).step;
      follows_newest_ = index == slider_->maximum();
      refresh();
    });
    form_.on_change(&wanted_.score, [this] { refresh(); });
    on_click(open_, this,
             [this] { bench_.models.open({series_.value()->members.at(slider_->value()).model}); });
    refresh();
  }

  FigurePanel* panel_for(const Request& request) const override {
    return request.as<SeriesAnalysis>() != nullptr ? curves_ : nullptr;
  }

  void open(Request request) override {
    form_.take(request);
    wanted_ = *request.as<SeriesAnalysis>();
    follows_newest_ = false;
    start(request.inputs);
  }

  std::optional<Request> opened() const override {
    if (!series_.value()) return std::nullopt;
    return Request(drawn(), inputs_);
  }

 private:
  void score(const QString& source) {
    if (source.isEmpty()) return source_->setFocus();
    wanted_.source = source.toStdString();
    follows_newest_ = true;
    start({.prompt = {.no_bos = !bench_.prompt.start_token()}});
  }

  void start(const Inputs& inputs) {
    inputs_ = inputs;
    source_->setText(qt(wanted_.source));
    start_analysis(series_, "Scoring checkpoints", wanted_, inputs_, bench_.models.device());
  }

  // A new number of checkpoints counts only once they have been scored.
  SeriesAnalysis drawn() const {
    return {wanted_.source, wanted_.score, series_.value()->most, wanted_.mark};
  }

  void refresh() {
    const auto& series = series_.value();
    Job& job = series_.job();
    slider_->setEnabled(series.has_value());
    open_->setEnabled(series.has_value());
    if (!series) {
      step_->setText("No series");
      curves_->present(nullptr, {&job},
                       "Name a series of checkpoints to see when each kind of head formed. "
                       "Checkpoints on Hugging Face are downloaded, one for each step.");
      return map_->present(nullptr, {},
                           "This will show the heads of the checkpoint that the slider selects.");
    }
    const int newest = static_cast<int>(series->scores.size()) - 1;
    if (follows_newest_) wanted_.mark = series->members[newest].step;
    int index = 0;
    while (index < newest && series->members[index].step != wanted_.mark) ++index;
    const QSignalBlocker quiet(slider_);
    slider_->setMaximum(newest);
    slider_->setValue(index);

    const train::SeriesMember& member = series->members[index];
    step_->setText("Step " + qt(grouped(member.step)));
    curves_->present(figure_of(drawn(), *series, inputs_), {});
    curves_->set_hint(job.error() ? job.error()->what() : explanation_of(wanted_.score));
    Inputs of_member = inputs_;
    of_member.open = {member.model};
    map_->present(figure_of(HeadsAnalysis{.score = wanted_.score},
                            std::make_shared<const HeadScores>(series->scores[index]), of_member),
                  {});
  }

  Workbench& bench_;
  SeriesAnalysis wanted_;
  Inputs inputs_;
  bool follows_newest_ = true;
  QLineEdit* source_ = make_field("Series",
                                  "Name a folder of checkpoints, or revisions such as "
                                  "EleutherAI/pythia-70m@step0,step512,step1000.");
  QSlider* slider_ = with_name("Checkpoint", new QSlider(Qt::Horizontal));
  QLabel* step_ = make_label({}, "title");
  QPushButton* open_ = make_button("Open this checkpoint");
  FigurePanel* curves_ = new FigurePanel(bench_, "Scores by checkpoint", Definition::HeadScores);
  FigurePanel* map_ = new FigurePanel(bench_, "Heads at the checkpoint", Definition::HeadScores);
  LiveJob<train::ScoredSeries> series_{bench_.jobs, Lane::Background, [this] { refresh(); }};
};

}  // namespace

RequestPage* make_series_tab(Workbench& bench) { return new SeriesTab(bench); }

}  // namespace residua::ui
