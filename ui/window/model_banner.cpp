#include <QApplication>

#include "engine/core/strings.h"
#include "engine/model/precision_advice.h"
#include "ui/widgets/banner.h"
#include "ui/window/open_dialogs.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

/// Says why a model did not open, or what to know about one that did, and offers the next step.
class ModelBanner final : public Banner {
 public:
  explicit ModelBanner(Workbench& bench) : Banner(bench.appearance, "Message"), bench_(bench) {
    connect(&bench.models.opening(), &Job::changed, this, [this] {
      const Job::State state = bench_.models.opening().state();
      if (state == Job::State::Running) hide();
      // While a view is being restored, its own banner says what is missing.
      if (state == Job::State::Failed && !bench_.views.is_busy()) show_failure();
    });
    connect(&bench.models, &ModelStore::current_changed, this, &ModelBanner::show_notes);
    connect(&bench.circuits.corpus(), &Job::changed, this, [this] {
      const Computed<TokenCorpus>& corpus = bench_.circuits.corpus();
      if (corpus.error()) show_error(*corpus.error());
      if (!corpus.value() || corpus.value()->report.notes.empty()) return;
      show_note(
          qt("The corpus has " + corpus.value()->summary() + ". " +
             corpus.value()->report.notes.front()) +
          (corpus.value()->report.notes.size() > 1 ? " Hover over its button for the rest." : ""));
    });
    connect(&bench.exporter, &Exporter::failed, this, &Banner::show_error);
    // The dialog that opens a dictionary shows its own errors.
    connect(&bench.dictionary.opening(), &Job::changed, this,
            [this, &job = bench.dictionary.opening()] {
              if (job.error() && QApplication::activeModalWidget() == nullptr)
                show_error(*job.error());
            });
    connect(&bench.neurons, &NeuronStore::failed, this, &Banner::show_error);
    connect(&bench.study, &StudyStore::failed, this, &Banner::show_error);
    connect(&bench.study, &StudyStore::opened, this, &QWidget::hide);
    connect(&bench.study, &StudyStore::noted, this, &QWidget::hide);
  }

 private:
  void show_failure() {
    ModelStore& models = bench_.models;
    const OpenRequest request = models.last_request();
    try {
      std::rethrow_exception(models.opening().failure());
    } catch (const MissingSettings& missing) {
      const auto ask = [this, request, missing] {
        ask_for_settings(bench_.models, request, missing, window());
      };
      show_note(short_name(request) + " needs some settings that its files do not give.");
      offer("Give them…", ask);
      ask();
    } catch (...) {
      show_error(*models.opening().error());
      offer("Try again", [&models] { models.opening().retry(); });
    }
  }

  void show_notes() {
    hide();
    const ModelPtr& open = bench_.models.current();
    if (!open) return;
    std::vector<std::string> notes = open->notes;
    const bool reads_text = open->model->vocabulary.tokenizer != nullptr;
    if (!reads_text)
      notes.emplace_back("This model has no tokenizer, so the prompt is a list of token ids.");
    const std::optional<PrecisionAdvice> advice = precision_advice(*open->model);
    if (notes.empty() && !advice) return;
    show_note(qt(join(notes, " ") + (advice ? "\n" + advice->cost : "")).trimmed());
    if (!reads_text) {
      offer("Choose a tokenizer…",
            [this, source = open->source] { ask_for_tokenizer(bench_.models, source, window()); });
    }
    if (!advice) return;
    const QString text = "Use " + qt(label_of(advice->precision));
    const auto use = [this,
                      own = DeviceRequest{Device::Cuda, advice->precision, open->device.threads}] {
      bench_.models.set_device(own);
    };
    reads_text ? offer(text, use) : offer_also(text, use);
  }

  Workbench& bench_;
};

}  // namespace

QWidget* make_model_banner(Workbench& bench) { return new ModelBanner(bench); }

}  // namespace residua::ui
