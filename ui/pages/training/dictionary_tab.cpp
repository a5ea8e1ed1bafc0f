#include <QComboBox>
#include <QDir>
#include <QFormLayout>
#include <QSpinBox>

#include "engine/analyses/dictionary_curves.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/train/dictionary/dictionary_training.h"
#include "ui/pages/training/parts.h"
#include "ui/widgets/corpus_field.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

constexpr const char* kTrainingDictionary = "Training the dictionary";

/// Trains a dictionary on the open model; start, pause and resume; and its curves as they grow.
class DictionaryTab final : public RequestPage {
 public:
  explicit DictionaryTab(Workbench& bench) : bench_(bench) {
    for (FigurePanel* panel : {variance_, dead_}) panel->canvas().unlink();
    QPushButton* earlier = on_click(make_button("An earlier run…"), this, [this] {
      ask_for_paths(this, "Choose the folder of a dictionary's training", Wanted::Folder,
                    [this](const QStringList& paths) { show_folder(paths[0].toStdString()); });
    });
    QHBoxLayout* actions = make_row(6, {{status_, 1}, earlier, use_, go_});
    go_->setMinimumWidth(90);
    setLayout(make_column(
        8, {make_card(make_column(8, {make_form(), actions}, 12)),
            {make_splitter("training/dictionary", Qt::Horizontal, {{variance_, 50}, {dead_, 50}}),
             1}}));
    on_click(go_, this, [this] { is_training() ? run_.job().cancel() : start(); });
    on_click(use_, this, [this] {
      if (!run_.value()) return;
      bench_.dictionary.open({{run_.value()->folder}});
      bench_.navigator.go_to(Page::Neurons);
    });
    connect(folder_, &QLineEdit::textChanged, this, &DictionaryTab::refresh_buttons);
    connect(&bench.models, &ModelStore::current_changed, this, &DictionaryTab::follow_model);
    connect(&bench.jobs, &JobRunner::activity, this, &DictionaryTab::refresh_status);
    follow_model();
    refresh();
  }

  FigurePanel* panel_for(const Request& request) const override {
    const auto* own = request.as<DictionaryCurvesAnalysis>();
    return own == nullptr ? nullptr : own->figure == Drawn::Dead ? dead_ : variance_;
  }

  void open(Request request) override {
    const std::string& folder = request.as<DictionaryCurvesAnalysis>()->folder;
    if (run_.value() && run_.value()->folder == folder) return;
    if (is_training())
      throw Error("Another dictionary is being trained", "Pause it to see this one's curves");
    show_folder(folder);
  }

  std::optional<Request> opened() const override {
    if (!run_.value()) return std::nullopt;
    return Request(DictionaryCurvesAnalysis{run_.value()->folder}, {});
  }

 private:
  using Drawn = DictionaryCurvesAnalysis::Figure;

  struct Shown {
    std::string folder;
    train::DictionaryRun run;
  };

  QWidget* make_form() {
    const train::DictionaryRecipe usual;
    kind_->addItems({"Autoencoder", "Transcoder of the layer's MLP"});
    site_->setEditable(true);
    site_->setToolTip("Choose what the dictionary reads, or type the name of any other site.");
    features_->setRange(0, kMaxFeatures);
    features_->setSpecialValueText("8 × width");
    k_->setRange(1, 1'000'000);
    k_->setValue(static_cast<int>(usual.k));
    k_->setToolTip("This many features are active on each token.");
    steps_->setRange(1, train::DictionaryRecipe::kMostSteps);
    steps_->setValue(static_cast<int>(usual.steps));
    steps_->setToolTip(qt("Each step takes " + counted(usual.batch_tokens, "token") + "."));
    for (QSpinBox* box : {features_, steps_}) box->setGroupSeparatorShown(true);
    auto* form = new QFormLayout;
    form->setContentsMargins({});
    form->addRow(make_label_for(site_), make_row(10, {{site_, 1}, labelled(kind_)}));
    form->addRow(make_label_for(features_),
                 make_row(10, {features_, labelled(k_), labelled(steps_), Stretch{1}}));
    form->addRow("Text", corpus_);
    form->addRow(make_label_for(folder_), folder_);
    fields_ = make_box(form);
    return fields_;
  }

  bool is_training() { return run_.is_running() && run_.job().label() == kTrainingDictionary; }
  std::string folder() const { return expand_path(folder_->text().trimmed().toStdString()); }

  void follow_model() {
    const ModelPtr& open = bench_.models.current();
    if (open && !is_training()) {
      const Architecture& a = open->architecture();
      site_->clear();
      for (const Site site : all_sites(a)) {
        using enum SiteKind;
        if (std::ranges::count(std::array{Z, MlpPost, MlpOut, ResidPost}, site.kind) > 0)
          site_->addItem(qt(site.name()));
      }
      site_->setCurrentText(qt(train::DictionaryRecipe{}.input(a).name()));
      folder_->setText(unused_run_folder(short_name(open->source).section('/', -1) + "-sae"));
    }
    refresh_buttons();
  }

  // A folder that holds a run goes on with that run's other settings.
  train::DictionaryRecipe recipe_for(const OpenModel& open) const {
    train::DictionaryRecipe recipe;
    recipe.seed = bench_.seed;
    if (train::is_dictionary_run(folder())) recipe = train::read_dictionary_run(folder()).recipe;
    recipe.model = open.source;
    const std::string site = site_->currentText().trimmed().toStdString();
    const bool transcodes = kind_->currentIndex() == 1;
    if (std::exchange(recipe.site, site) != site || !transcodes) recipe.output_site.clear();
    if (transcodes && recipe.output_site.empty()) recipe.transcode_mlp(open.architecture());
    recipe.features = features_->value();
    recipe.k = k_->value();
    recipe.steps = steps_->value();
    recipe.corpus.paths = corpus_->paths();
    if (recipe.corpus.paths.empty() || folder().empty())
      throw Error("Choose the text to train on, and a folder for the dictionary", "");
    recipe.complete(open.architecture());
    train::DictionaryFolder::check(folder(), recipe);
    return recipe;
  }

  void start() try {
    problem_.clear();
    const ModelPtr open = bench_.models.current();
    if (!open) return;
    run_.start(kTrainingDictionary, [open, recipe = recipe_for(*open),
                                     to = fs::absolute(folder()).string()](const Task& task,
                                                                           const auto& show) {
      train_dictionary(*open->model, recipe, to, task,
                       {.show = [&](const train::DictionaryRun& run) { show({to, run}); }});
    });
  } catch (const Error& error) {
    problem_ = error.what();
    refresh_status();
  }

  void show_folder(const std::string& name) {
    problem_.clear();
    if (is_training()) return;
    wants_fields_ = true;
    run_.start("Reading the run", [name](const Task& task, const auto& show) {
      Session session;
      session.task = task;
      show({name, DictionaryCurvesAnalysis{name}.run(session)});
    });
  }

  void fill_fields(const Shown& shown) {
    const train::DictionaryRecipe& recipe = shown.run.recipe;
    site_->setCurrentText(qt(recipe.site));
    kind_->setCurrentIndex(recipe.output_site.empty() ? 0 : 1);
    features_->setValue(static_cast<int>(recipe.features));
    k_->setValue(static_cast<int>(recipe.k));
    steps_->setValue(static_cast<int>(recipe.steps));
    if (!is_folder(shown.folder)) return;
    QStringList paths;
    for (const std::string& path : recipe.corpus.paths) paths << qt(path);
    corpus_->set_paths(paths);
    folder_->setText(qt(shown.folder));
  }

  void refresh_buttons() {
    const ModelPtr& open = bench_.models.current();
    const std::optional<Shown>& shown = run_.value();
    const bool is_unfinished = shown &&
                               shown->folder == fs::absolute(folder().empty() ? "." : folder()) &&
                               shown->run.steps_done() < shown->run.recipe.steps;
    go_->setText(is_training() ? "Pause" : is_unfinished ? "Resume" : "Start");
    go_->setEnabled(open || is_training());
    fields_->setEnabled(!is_training());
    use_->setEnabled(!run_.is_running() && open && shown && !shown->run.log.empty() &&
                     shown->run.weights_hash == open->model->weights_hash);
    refresh_status();
  }

  void refresh_status() {
    const Job& job = run_.job();
    const ModelPtr& open = bench_.models.current();
    const QString problem = !problem_.isEmpty() ? problem_ : job.error() ? job.error()->what() : "";
    set_role(status_, problem.isEmpty() ? "hint" : "warning");
    status_->setText(!problem.isEmpty() ? problem
                     : is_training()    ? qt(printable(job.progress().stage))
                     : open ? "It is trained on the open model, " + short_name(open->source) +
                                  ", and saved in SAELens's format."
                            : "Open the model to train a dictionary on.");
  }

  void refresh() {
    const std::optional<Shown>& shown = run_.value();
    if (shown && std::exchange(wants_fields_, false)) fill_fields(*shown);
    for (const auto& [panel, figure] :
         {std::pair(variance_, Drawn::Variance), {dead_, Drawn::Dead}}) {
      panel->present(shown && !shown->run.log.empty()
                         ? figure_of(DictionaryCurvesAnalysis{shown->folder, figure}, shown->run)
                         : nullptr,
                     {},
                     is_training() ? "The first steps are being taken."
                                   : "This curve grows as the dictionary is trained.");
    }
    refresh_buttons();
  }

  Workbench& bench_;
  QString problem_;
  bool wants_fields_ = false;  // they are to be set from the run that is being read
  QWidget* fields_ = nullptr;
  QComboBox* site_ = with_name("Site", new QComboBox);
  QComboBox* kind_ = with_name("Kind", new QComboBox);
  QSpinBox* features_ = with_name("Features", new QSpinBox);
  QSpinBox* k_ = with_name("Active features", new QSpinBox);
  QSpinBox* steps_ = with_name("Steps", new QSpinBox);
  CorpusField* corpus_ = new CorpusField("Text for the dictionary");
  QLineEdit* folder_ = make_field("Save in");
  QPushButton* go_ = with_name("Train the dictionary", make_button("Start", "primary"));
  QPushButton* use_ = make_button("Browse its features");
  QLabel* status_ = with_name("State of the dictionary's training", make_paragraph({}, "hint"));
  FigurePanel* variance_ = new FigurePanel(bench_, "Variance explained", Definition::Dictionaries);
  FigurePanel* dead_ = new FigurePanel(bench_, "Dead features", Definition::Dictionaries);
  LiveJob<Shown> run_{bench_.jobs, Lane::Training, [this] { refresh(); }};
};

}  // namespace

RequestPage* make_dictionary_tab(Workbench& bench) { return new DictionaryTab(bench); }

}  // namespace residua::ui
