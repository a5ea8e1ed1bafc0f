#include <QCheckBox>
#include <QComboBox>
#include <QDir>
#include <QSpinBox>

#include "engine/analyses/curves.h"
#include "engine/analyses/series.h"
#include "engine/checkpoint/bundled.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/train/comparison.h"
#include "engine/train/run_folder.h"
#include "ui/pages/score_words.h"
#include "ui/pages/training/parts.h"
#include "ui/saved/exported_figure.h"
#include "ui/widgets/corpus_field.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

constexpr const char* kTraining = "Training";

/// A recipe, a corpus and a folder; start, pause and resume; and the curves as they grow.
class RunTab final : public RequestPage {
 public:
  RunTab(Workbench& bench, std::function<void(const Request&)> open_elsewhere)
      : bench_(bench), open_elsewhere_(std::move(open_elsewhere)) {
    form_.hold(wanted_);
    score_ = form_.list("Score", &wanted_.score);
    by_size_ = form_.check("Loss by size", form_.option("loss-by-size", shows_loss_by_size_));
    heads_->add_control(score_);
    heads_->add_control(by_size_);
    neurons_->add_control(form_.list("Measure", &wanted_.neurons));
    for (FigurePanel* panel : {losses_, heads_, neurons_}) panel->canvas().unlink();
    QFrame* card = make_card(make_column(8, {make_form(), make_actions()}, 12));
    setLayout(make_column(8, {card,
                              {make_splitter("training/run", Qt::Horizontal,
                                             {{losses_, 50}, {heads_, 50}, {neurons_, 50}}),
                               1}}));
    connect(&form_, &Form::changed, this, &RunTab::show_figures);
    connect(steps_, &QSpinBox::valueChanged, this, &RunTab::name_the_button);
  }

  FigurePanel* panel_for(const Request& request) const override {
    const auto* own = request.as<CurvesAnalysis>();
    if (own == nullptr || own->runs.size() != 1) return nullptr;
    const std::string& run = own->runs[0];
    if (is_folder(run) ? !train::RunFolder::is_run(run) : !bundled_model(run)) return nullptr;
    if (own->neurons) return neurons_;
    return own->score || own->figure.value_or(Drawn::Curves) != Drawn::Curves ? heads_ : losses_;
  }

  void open(Request request) override {
    const CurvesAnalysis& own = *request.as<CurvesAnalysis>();
    if (!run_.value() || run_.value()->folder != own.runs[0]) {
      if (run_.is_running() && run_.job().label() == kTraining)
        throw Error("Another run is being trained", "Pause it to see this one's curves");
      choose(qt(own.runs[0]));
    }
    form_.take(request);
    form_.set(shows_loss_by_size_, own.figure == Drawn::Losses);
  }

  std::optional<Request> opened() const override {
    const FigurePtr& figure =
        heads_->canvas().figure() ? heads_->canvas().figure() : losses_->canvas().figure();
    std::optional<Request> request = figure ? request_of(*figure) : std::nullopt;
    if (!request || !neurons_->canvas().figure()) return request;
    // A saved view holds one request, which here sets the controls of two panels.
    CurvesAnalysis both = *request->as<CurvesAnalysis>();
    both.neurons = wanted_.neurons;
    return Request(both, request->inputs);
  }

 private:
  using Drawn = CurvesAnalysis::Figure;

  void showEvent(QShowEvent*) override {
    if (recipes_->count() == 0) choose("tiny-attn-2l");
  }

  struct Shown {
    std::string folder;
    train::Log log;
    std::optional<train::Comparison> comparison;
  };

  QWidget* make_form() {
    steps_->setRange(1, 100'000'000);
    steps_->setGroupSeparatorShown(true);
    connect(recipes_, &QComboBox::activated, this,
            [this] { choose(recipes_->currentData().toString()); });
    const auto asking = [this](const QString& text, const QString& title, Wanted wanted,
                               const std::function<void(const QString&)>& use) {
      QPushButton* button = make_button(text);
      on_click(button, this, [=, this] {
        ask_for_paths(this, title, wanted, [use](const QStringList& paths) { use(paths[0]); });
      });
      return button;
    };
    const auto chosen = [this](const QString& path) { choose(path); };
    QHBoxLayout* recipe =
        make_row(6, {{recipes_, 1},
                     asking("A file…", "Choose a recipe", Wanted::File, chosen),
                     asking("An earlier run…", "Choose a run's folder", Wanted::Folder, chosen)});
    QHBoxLayout* folder = make_row(6, {{folder_, 1}});
    folder->addWidget(asking("Choose…", "Choose an empty folder", Wanted::Folder,
                             [this](const QString& path) { folder_->setText(path); }));
    fields_ = new QWidget;
    auto* grid = new QGridLayout(fields_);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setHorizontalSpacing(10);
    int cell = 0;
    for (const auto& [name, control] : std::initializer_list<std::pair<const char*, QWidget*>>{
             {"Recipe", recipes_}, {"Steps", steps_}, {"Text", corpus_}, {"Save in", folder_}}) {
      grid->addWidget(make_label_for(control, name), cell / 2, cell % 2 * 2);
      ++cell;
    }
    grid->addLayout(recipe, 0, 1);
    grid->addWidget(steps_, 0, 3);
    grid->addWidget(corpus_, 1, 1);
    grid->addLayout(folder, 1, 3);
    grid->setColumnStretch(1, 5);
    grid->setColumnStretch(3, 4);
    return fields_;
  }

  QLayout* make_actions() {
    on_click(go_, this, [this] { run_.is_running() ? run_.job().cancel() : start(); });
    on_click(open_, this, [this] { bench_.models.open({run_.value()->folder}); });
    on_click(checkpoints_, this, [this] {
      open_elsewhere_({SeriesAnalysis{run_.value()->folder},
                       {.prompt = {.no_bos = !bench_.prompt.start_token()}}});
    });
    go_->setMinimumWidth(90);
    QHBoxLayout* row = make_row(6, {{about_, 1}});
    for (QPushButton* button : {checkpoints_, open_, go_})
      row->addWidget(button, 0, Qt::AlignBottom);
    return row;
  }

  void choose(const QString& source) try {
    if (recipes_->count() == 0) {
      for (const std::string& name : bundled_recipes()) recipes_->addItem(qt(name), qt(name));
    }
    const std::string path = source.toStdString();
    const bool is_run = is_folder(path);
    if (is_run && !train::RunFolder::is_run(path))
      throw Error(path, "it is not a training run", "");
    recipe_ = is_run ? train::RunFolder::recipe_of(path) : train::read_recipe(recipe_path(path));
    const QFileInfo file(source);
    if (recipes_->findData(source) < 0) recipes_->addItem(file.fileName(), source);
    recipes_->setCurrentIndex(recipes_->findData(source));
    planned_steps_ = recipe_->training.steps;
    steps_->setValue(static_cast<int>(planned_steps_));
    folder_->setText(is_run ? source : unused_run_folder(file.completeBaseName()));
    QStringList corpus;
    for (const std::string& each : recipe_->data.corpus.paths) {
      if (QFileInfo::exists(qt(each))) corpus << qt(each);
    }
    if (!corpus.isEmpty()) corpus_->set_paths(corpus);
    // A bundled recipe shows the run that made its model.
    const std::optional<fs::path> logged = is_run ? fs::path(path) : bundled_model(path);
    run_.start("Reading the log",
               [=, compares = recipe_->comparison.has_value()](const Task&, const auto& show) {
                 if (logged && compares) show({path, {}, train::read_comparison(*logged)});
                 if (logged && is_file(*logged / "log.jsonl"))
                   show({path, train::read_log(*logged)});
               });
  } catch (const Error& error) {
    about_->setText(error.what());
    set_role(about_, "warning");
  }

  void start() try {
    if (!recipe_) throw Error("Choose a recipe", "");
    train::Recipe recipe = *recipe_;
    recipe.set_corpus(corpus_->paths());
    recipe.training.set_steps(steps_->value());
    if (recipe.data.corpus.paths.empty() || folder_->text().isEmpty())
      throw Error("Choose the text to train on, and a folder for the run", "");
    const std::string folder = fs::absolute(expand_path(folder_->text().toStdString()));
    train::RunFolder::extend(folder, recipe);
    train::RunFolder::check(folder, recipe);
    planned_steps_ = recipe.training.steps;
    const auto work = [=, device = bench_.models.device()](const Task& task, const auto& show) {
      train::Dataset text(recipe.data, recipe.model.n_ctx, task);
      const auto backend = Devices(device).choose(train::workload_of(recipe)).backend;
      if (recipe.comparison) {
        compare(recipe, text, folder, backend, task,
                [&](const train::Comparison& so_far) { show({folder, {}, so_far}); });
      } else {
        train::train(recipe, text, folder, backend, task,
                     [&](const train::Log& log) { show({folder, log}); });
      }
    };
    run_.start(kTraining, work,
               run_.value() && run_.value()->folder == folder ? run_.value() : std::nullopt);
  } catch (const Error& error) {
    about_->setText(error.what());
    set_role(about_, "warning");
  }

  bool is_finished() const {
    const std::optional<Shown>& shown = run_.value();
    return shown && is_folder(shown->folder) && !shown->log.empty() &&
           shown->log.back().step == planned_steps_;
  }

  void name_the_button() {
    const bool is_own = run_.value() && is_folder(run_.value()->folder);
    const bool is_paused =
        !is_finished() && (is_own || run_.job().state() == Job::State::Cancelled);
    go_->setText(run_.is_running()                            ? "Pause"
                 : is_own && steps_->value() > planned_steps_ ? "Extend"
                 : is_paused                                  ? "Resume"
                                                              : "Start");
  }

  void refresh() {
    const Job& job = run_.job();
    const std::optional<Shown>& shown = run_.value();
    const bool is_own = shown && is_folder(shown->folder);
    const bool has_log = shown && !shown->log.empty();
    fields_->setEnabled(!run_.is_running());
    name_the_button();
    open_->setEnabled(has_log);
    checkpoints_->setEnabled(is_own && has_log && recipe_->model.n_layers > 0);
    QString about = recipe_ ? qt(printable(recipe_->description)) : QString();
    if (has_log && !is_own) about += " Below is the run that made the bundled model.";
    if (has_log && is_own) {
      about = (is_finished()       ? "Finished at step "
               : run_.is_running() ? "Step "
                                   : "Paused after step ") +
              qt(grouped(shown->log.back().step) + ", after " +
                 counted(shown->log.back().tokens, "token")) +
              ". The held-out loss is " + decimal(shown->log.back().held_out_loss, 3) + ".";
      if (is_finished()) about += " With more steps, it goes on at its final learning rate.";
    }
    about_->setText(job.error() ? job.error()->what() : about);
    set_role(about_, job.error() ? "warning" : "muted");
    show_figures();
  }

  void show_neurons() {
    const std::optional<Shown>& shown = run_.value();
    const bool has_neurons = shown && !shown->log.empty() && !shown->log.back().neurons[0].empty();
    neurons_->setVisible(has_neurons);
    neurons_->present(
        has_neurons ? figure_of(CurvesAnalysis{.runs = {shown->folder}, .neurons = wanted_.neurons},
                                {{shown->log}})
                    : nullptr,
        {});
    neurons_->set_hint(has_neurons ? definition_of(*wanted_.neurons) : "");
  }

  void show_figures() {
    const std::optional<Shown>& shown = run_.value();
    const QString waiting = run_.is_running() ? "Reading the text, and taking the first steps…"
                                              : "Start a run to see it here.";
    const bool compares = recipe_ && recipe_->comparison;
    score_->setVisible(!compares);
    by_size_->setVisible(compares);
    show_neurons();
    const auto curves = [&](std::optional<HeadScore> score, std::optional<Drawn> figure) {
      return figure_of(CurvesAnalysis{{shown->folder}, score, figure},
                       {{shown->log}, figure ? shown->comparison : std::nullopt});
    };
    if (shown && shown->comparison && !shown->comparison->arms.empty()) {
      losses_->present(curves({}, Drawn::Curves), {});
      losses_->set_hint(
          "Each band runs from the lowest seed's loss to the highest. The lower curves are the "
          "wider models.");
      heads_->present(curves({}, shows_loss_by_size_ ? Drawn::Losses : Drawn::Sizes), {});
      return heads_->set_hint(shows_loss_by_size_
                                  ? ""
                                  : "The equivalent size is how large the first activation "
                                    "function's model would have to be to reach the same loss.");
    }
    const bool has_log = shown && !shown->log.empty();
    const bool has_heads = has_log && !shown->log.back().head_scores[0].empty();
    losses_->present(has_log ? curves({}, {}) : nullptr, {}, waiting);
    losses_->set_hint(has_log && recipe_->data.repeated_rows > 0
                          ? "Training rows include repeated spans, and held-out rows do not."
                          : "");
    heads_->present(has_heads ? curves(wanted_.score, {}) : nullptr, {},
                    has_log ? "This model has no heads." : waiting);
    heads_->set_hint(has_heads ? explanation_of(*wanted_.score) : "");
  }

  Workbench& bench_;
  std::function<void(const Request&)> open_elsewhere_;
  CurvesAnalysis wanted_;
  bool shows_loss_by_size_ = false;
  std::optional<train::Recipe> recipe_;
  Index planned_steps_ = 0;  // of the run on show
  QComboBox* recipes_ = with_name("Recipe", new QComboBox);
  CorpusField* corpus_ = new CorpusField("Training text");
  QLineEdit* folder_ = make_field("Run folder");
  QSpinBox* steps_ = with_name("Steps", new QSpinBox);
  QLabel* about_ = make_paragraph({});
  QWidget* fields_ = nullptr;
  QPushButton* go_ = make_button("Start", "primary");
  QPushButton* open_ = make_button("Open the model");
  QPushButton* checkpoints_ = make_button("Score its checkpoints");
  FigurePanel* losses_ = new FigurePanel(bench_, "Loss", Definition::Training);
  FigurePanel* heads_ = new FigurePanel(bench_, "Head scores", Definition::HeadScores);
  FigurePanel* neurons_ = new FigurePanel(bench_, "Neurons during training", Definition::Training);
  QComboBox* score_ = nullptr;
  QCheckBox* by_size_ = nullptr;
  LiveJob<Shown> run_{bench_.jobs, Lane::Training, [this] { refresh(); }};
};

}  // namespace

RequestPage* make_run_tab(Workbench& bench, const std::function<void(const Request&)>& open) {
  return new RunTab(bench, open);
}

}  // namespace residua::ui
