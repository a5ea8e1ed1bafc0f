#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QSettings>
#include <QStackedWidget>

#include "engine/core/strings.h"
#include "engine/study/report_data.h"
#include "engine/study/report_text.h"
#include "ui/figures/study_figures.h"
#include "ui/pages/study/parts.h"
#include "ui/pages/study/study_items.h"
#include "ui/panels/figure_panel.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

// These two follow the order in which the page adds its tabs and its panes.
enum StudyTab {
  StepsTab,
  ArmsTab,
  RatersTab,
  LayersTab,
  SpectrumTab,
  TablesTab,
  MethodsTab,
  ItemsTab
};
enum StudyPane { InvitationPane, StepsPane, FigurePane, MethodsPane, ItemsPane };

struct FigureTab {
  StudyTab tab;
  StudyFigure figure;
  const char* hint;
};

constexpr auto kFigureTabs = std::to_array<FigureTab>(
    {{ArmsTab, StudyFigure::Arms, "Each neuron counts once, by the strict majority of its raters."},
     {RatersTab, StudyFigure::Raters,
      "Raters differ in how strict they are; the arms' order within each rater is what matters."},
     {LayersTab, StudyFigure::Layers,
      "A layer holds few of the sampled neurons, so its interval is wide."},
     {SpectrumTab, StudyFigure::SpectrumTask,
      "Only neurons with a rule are here. The further left a line stays low, the more of a "
      "neuron's range its rule explains."},
     {TablesTab, StudyFigure::Tables, ""}});

/// The coordinator's page: the steps while the study is blind, and its report afterwards.
class StudyPage final : public QWidget {
 public:
  explicit StudyPage(Workbench& bench) : bench_(bench) {
    figure_->canvas().unlink();
    for (QWidget* pane : std::initializer_list<QWidget*>{make_invitation(), make_study_steps(bench),
                                                         figure_, make_methods(), items_})
      stack_->addWidget(pane);
    auto* notes = new Banner(bench.appearance, "Study message");
    setLayout(make_column(8, {make_header(), notes, {stack_, 1}}));

    tabs_->on_choice([this] { refresh(); });
    connect(&bench.study, &StudyStore::changed, this, [this] {
      const StudyPtr& now = bench_.study.current();
      if (now != shown_) tabs_->set_current(now->report ? ArmsTab : StepsTab);
      if (std::exchange(shown_, now) != now) refresh();
    });
    connect(&bench.study, &StudyStore::opened, notes, &QWidget::hide);
    connect(&bench.study, &StudyStore::failed, notes, &QWidget::hide);
    connect(&bench.study, &StudyStore::noted, notes, [notes](const QString& text) {
      text.isEmpty() ? notes->hide() : notes->show_note(text);
    });
    connect(&bench.study, &StudyStore::diverged, notes,
            [this, notes](const Error& error, const fs::path& packet) {
              notes->show_error(error);
              notes->offer("Merge it", [this, packet] { bench_.study.import({packet}, true); });
            });
    refresh();
  }

 private:
  QWidget* make_invitation() {
    QPushButton* create = make_button("New study…", "primary");
    QPushButton* open = make_button("Open a study or a packet…");
    on_click(create, this, [this] { ask_for_new_study(bench_, window()); });
    on_click(open, this, [this] { ask_for_study(bench_, window()); });
    connect(&bench_.study, &StudyStore::changed, create,
            [this, create] { create->setEnabled(!bench_.study.is_busy()); });
    std::vector<QPushButton*> buttons{create, open};
    if (const QFileInfo last(QSettings().value("last_study").toString()); last.isFile()) {
      buttons.push_back(make_button("Reopen " + last.fileName()));
      on_click(buttons.back(), this,
               [this, last] { bench_.study.open(last.filePath().toStdString()); });
    }
    return make_invitation_card(
        "Which model's neurons are easier to read?",
        "Run the SoLU paper's experiment: neurons are drawn at random from each model, shuffled, "
        "and rated by people who cannot tell where they came from. You get the figures, the "
        "statistics and the methods paragraph.",
        buttons);
  }

  QWidget* make_header() {
    const auto link = [this](const QString& text, const std::function<void()>& action) {
      return on_click(make_button(text, "link"), this, action);
    };
    marks_ = link("Marks…", [this] { ask_to_export("csv", true); });
    exports_ =
        make_box(make_row(2, {link("Report as PDF…", [this] { ask_to_export("pdf"); }),
                              link("Answers as CSV…", [this] { ask_to_export("csv"); }), marks_}));
    QPushButton* create = link("New…", [this] { ask_for_new_study(bench_, window()); });
    QPushButton* open = link("Open…", [this] { ask_for_study(bench_, window()); });
    header_ =
        make_card(make_row(2, {{name_, 1}, tabs_, Gap{8}, exports_, create, open}, {12, 0, 8, 0}));
    header_->setFixedHeight(42);
    connect(&bench_.study, &StudyStore::changed, header_,
            [this] { header_->setEnabled(!bench_.study.is_busy()); });
    return header_;
  }

  QWidget* make_methods() {
    methods_->setMaximumWidth(860);
    QPushButton* copy = make_button("Copy");
    on_click(copy, this, [this] { QGuiApplication::clipboard()->setText(methods_->text()); });
    QLabel* title = make_label("Methods, for a paper", "title");
    return make_card(make_column(12, {title, methods_, {copy, 0, Qt::AlignLeft}, Stretch{}}, 18));
  }

  void refresh() {
    header_->setVisible(shown_ != nullptr);
    if (!shown_) return stack_->setCurrentIndex(InvitationPane);
    const bool spectrum = shown_->study.plan().task == study::TaskKind::Spectrum;
    name_->setText(qt(printable(shown_->study.path().filename().string())) +
                   (shown_->report ? "" : "  ·  blind"));
    tabs_->setVisible(shown_->report.has_value());
    tabs_->set_offered(SpectrumTab, spectrum);
    exports_->setVisible(shown_->report.has_value());
    marks_->setVisible(spectrum);
    const auto tab = static_cast<StudyTab>(tabs_->current());
    if (tab == StepsTab) return stack_->setCurrentIndex(StepsPane);
    if (tab == MethodsTab) {
      methods_->setText(qt(methods_of(*shown_->report)));
      return stack_->setCurrentIndex(MethodsPane);
    }
    if (tab == ItemsTab) {
      items_->show_study(shown_);
      return stack_->setCurrentIndex(ItemsPane);
    }
    const FigureTab& drawn = *std::ranges::find(kFigureTabs, tab, &FigureTab::tab);
    figure_->present(study_figure(*shown_->report, drawn.figure), {});
    figure_->set_hint(drawn.hint);
    stack_->setCurrentIndex(FigurePane);
  }

  void ask_to_export(const QString& extension, bool marks = false) {
    const auto write = [this, pdf = extension == "pdf", marks](const QStringList& paths) {
      const fs::path path = paths[0].toStdString();
      bench_.study.run("Exporting", [=](const OpenStudy& open) {
        if (study::Study::is_study(path) || study::Packet::is_packet(path))
          throw Error(path, "it is a study or a packet, and is not overwritten",
                      "Choose another name");
        if (pdf) {
          write_study_report(*open.report, path);
        } else {
          CsvWriter csv(path);
          marks ? write_marks(*open.report, csv) : write_answers(*open.report, csv);
          csv.commit();
        }
        return "Saved " + printable(path.string());
      });
    };
    ask_for_paths(this, "Export", Wanted::NewFile, write,
                  qt(fs::path(shown_->study.path()).replace_extension().string()) +
                      (marks ? "-marks." : ".") + extension);
  }

  Workbench& bench_;
  StudyPtr shown_;
  QStackedWidget* stack_ = new QStackedWidget;
  QWidget* header_ = nullptr;
  QLabel* name_ = new ElidedLabel("title");
  QLabel* methods_ = with_name("Methods paragraph", make_paragraph({}, "prose"));
  Segments* tabs_ = new Segments(
      "Report", {"Steps", "Arms", "Raters", "Layers", "Spectrum", "Tables", "Methods", "Items"});
  FigurePanel* figure_ = new FigurePanel(bench_, "Study figure");
  StudyItems* items_ = new StudyItems(bench_);
  QWidget* exports_ = nullptr;
  QPushButton* marks_ = nullptr;
};

}  // namespace

void ask_for_study(Workbench& bench, QWidget* parent) {
  ask_for_paths(parent, "Open a study, or a packet to rate", Wanted::File,
                [&bench](const QStringList& paths) {
                  const fs::path path = paths[0].toStdString();
                  study::Packet::is_packet(path) ? bench.study.open_packet(path)
                                                 : bench.study.open(path);
                });
}

QWidget* make_study_page(Workbench& bench) { return new StudyPage(bench); }

}  // namespace residua::ui
