#include <QMenu>

#include "engine/core/strings.h"
#include "ui/pages/language_model/dialogs.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

/// Which index is open, how a scan is going, and the one thing to do next.
class IndexBar final : public QFrame {
 public:
  explicit IndexBar(Workbench& bench) : bench_(bench) {
    setProperty("role", "card");
    progress_->setFixedWidth(200);
    QPushButton* more = make_button("Index", "quiet");
    more->setMenu(new QMenu(more));
    QAction* scan = more->menu()->addAction("Scan a corpus…", this, &IndexBar::ask_to_scan);
    more->menu()->addAction("Open an index…", this,
                            [this] { ask_for_index(bench_.neurons, this); });
    QAction* close =
        more->menu()->addAction("Close this index", this, [this] { bench_.neurons.close(); });
    more->menu()->addSeparator();
    more->menu()->addAction("Import labels…", this, [this] { ask_to_import_labels(bench_, this); });
    more->menu()->addAction("Export labels as CSV…", this,
                            [this] { ask_to_export_labels(bench_, this); });
    QAction* label = more->menu()->addAction("Label with a language model…", this,
                                             [this] { ask_to_label_with_model(bench_, this); });
    connect(more->menu(), &QMenu::aboutToShow, this,
            [this, label] { label->setEnabled(bench_.neurons.index() != nullptr); });
    connect(more->menu(), &QMenu::aboutToShow, this, [this, scan, close] {
      scan->setEnabled(bench_.models.current() &&
                       bench_.neurons.scanning().state() != Job::State::Running);
      close->setEnabled(bench_.neurons.index() != nullptr);
    });
    setLayout(make_row(10, {{text_, 1}, progress_, next_, more, make_dictionary_button()},
                       {12, 0, 6, 0}));
    setFixedHeight(38);
    on_click(next_, this, [this] {
      // The step leads to a refresh, which replaces it.
      const std::function<void()> step = next_step_;
      step();
    });
    connect(&bench.neurons, &NeuronStore::changed, this, &IndexBar::refresh);
    connect(&bench.jobs, &JobRunner::activity, this, &IndexBar::refresh);
    refresh();
  }

 private:
  QPushButton* make_dictionary_button() {
    QPushButton* button = make_button("Dictionary", "quiet");
    button->setToolTip("Browse the features of a sparse autoencoder or a transcoder.");
    button->setMenu(new QMenu(button));
    QAction* open = button->menu()->addAction("Open a dictionary…", this,
                                              [this] { ask_for_dictionary(bench_, this); });
    QAction* close = button->menu()->addAction("Close this dictionary", this,
                                               [this] { bench_.dictionary.close(); });
    connect(button->menu(), &QMenu::aboutToShow, this, [this, open, close] {
      open->setEnabled(bench_.models.current() != nullptr);
      close->setEnabled(bench_.dictionary.current() != nullptr);
    });
    return button;
  }

  void refresh() {
    NeuronStore& neurons = bench_.neurons;
    const auto show = [this](const QString& text, const QString& button, std::function<void()> step,
                             const char* role = "muted") {
      text_->setText(text);
      set_role(text_, role);
      next_->setText(button);
      next_->setVisible(!button.isEmpty());
      next_step_ = std::move(step);
    };
    const bool scanning = neurons.scanning().state() == Job::State::Running;
    progress_->setVisible(scanning);
    if (scanning) {
      const Progress& progress = neurons.scanning().progress();
      progress_->setValue(
          progress.total > 0 ? static_cast<int>(100 * progress.done / progress.total) : 0);
      return show(progress.stage.empty() ? "Waiting to scan" : qt(printable(progress.stage)),
                  "Cancel the scan", [&neurons] { neurons.scanning().cancel(); });
    }
    if (neurons.is_saving()) return show("Saving the scan…", {}, {});
    if (!neurons.index())
      return show(is_feature_space(neurons.space())
                      ? "A scan finds what each feature fires on in your own text."
                      : "A scan finds what each neuron fires on in your own text.",
                  "Scan a corpus…", [this] { ask_to_scan(); });
    const IndexInfo& info = neurons.index()->info();
    const QString about = qt(printable(neurons.index()->path().filename().string() + "  ·  " +
                                       info.provenance.model + "  ·  " + info.summary()));
    if (!neurons.has_its_model()) {
      const bool other = bench_.models.current() != nullptr;
      return show(
          (other ? "This index is of other weights than the open model's:    " : "") + about,
          "Open its model", [this, source = info.source] { bench_.models.open(source); },
          other ? "warning" : "muted");
    }
    show(about, info.is_complete() || info.corpora.size() > 1 ? "" : "Resume the scan",
         [&neurons] { neurons.resume(); });
  }

  void ask_to_scan() {
    if (bench_.models.current()) ask_what_to_scan(bench_, this);
  }

  Workbench& bench_;
  QLabel* text_ = with_name("Open index", new ElidedLabel("muted"));
  QProgressBar* progress_ = make_progress_bar("Scan progress");
  QPushButton* next_ = make_button({});
  std::function<void()> next_step_;
};

}  // namespace

const char* why_no_index(NeuronStore& neurons) {
  return neurons.scanning().state() == Job::State::Running || neurons.is_saving()
             ? "This will appear when the scan ends."
             : "This needs examples from a corpus. Press “Scan a corpus…”, above, to collect them.";
}

void ask_for_index(NeuronStore& neurons, QWidget* parent, bool as_other) {
  ask_for_paths(parent,
                as_other ? "Choose another model's index of the same text" : "Open a neuron index",
                Wanted::File, [&neurons, as_other](const QStringList& paths) {
                  as_other ? neurons.open_other(paths[0].toStdString())
                           : neurons.open(paths[0].toStdString());
                });
}

QWidget* make_index_bar(Workbench& bench) { return new IndexBar(bench); }

}  // namespace residua::ui
