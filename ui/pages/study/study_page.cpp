#include "ui/pages/study/study_page.h"

#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QSettings>
#include <QStackedWidget>

#include "engine/core/strings.h"
#include "engine/study/report_data.h"
#include "engine/study/report_text.h"
#include "ui/figures/study_figures.h"
#include "ui/pages/study/study_items.h"
#include "ui/pages/study/study_steps.h"
#include "ui/pages/study/study_wizard.h"
#include "ui/panels/figure_panel.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

// The five between the first and `Items` are the figures, in the order of `StudyFigure`.
enum StudyView { StepsTab, ArmsTab, SpectrumTab = 4, MethodsTab = 6, ItemsTab };
enum StudyPane { InvitationPane, StepsPane, FigurePane, MethodsPane, ItemsPane };

constexpr std::array kFigureHints{
    "Each neuron counts once, by the strict majority of its raters.",
    "Raters differ in how strict they are; the arms' order within each rater is what matters.",
    "A layer holds few of the sampled neurons, so its interval is wide.",
    "Only neurons with a rule are here. The further left a line stays low, the more of a neuron's "
    "range its rule explains.",
    ""};

}  // namespace

void ask_for_study(Workbench& bench, QWidget* parent) {
  ask_for_paths(parent, "Open a study, or a packet to rate", Wanted::File,
                [&bench](const QStringList& paths) {
                  const fs::path path = paths[0].toStdString();
                  study::Packet::is_packet(path) ? bench.study.open_packet(path)
                                                 : bench.study.open(path);
                });
}

StudyPage::StudyPage(Workbench& bench)
    : bench_(bench),
      stack_(new QStackedWidget),
      name_(new ElidedLabel("title")),
      methods_(make_paragraph({}, "prose")),
      views_(new Segments("Report", {"Steps", "Arms", "Raters", "Layers", "Spectrum", "Tables",
                                     "Methods", "Items"})),
      figure_(new FigurePanel(bench, "Study figure")),
      items_(new StudyItems(bench)) {
  figure_->canvas().unlink();
  for (QWidget* pane : std::initializer_list<QWidget*>{make_invitation(), new StudySteps(bench),
                                                       figure_, make_methods(), items_})
    stack_->addWidget(pane);
  auto* notes = new Banner(bench.appearance, "Study message");
  QVBoxLayout* column = make_column(8);
  column->addWidget(make_header());
  column->addWidget(notes);
  column->addWidget(stack_, 1);
  setLayout(column);

  views_->on_choice([this] { refresh(); });
  connect(&bench.study, &StudyStore::changed, this, [this] {
    const StudyPtr& now = bench_.study.current();
    if (now != shown_) views_->set_current(now->report ? ArmsTab : StepsTab);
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

QWidget* StudyPage::make_invitation() {
  QPushButton* create = make_button("New study…", "primary");
  QPushButton* open = make_button("Open a study or a packet…");
  connect(create, &QPushButton::clicked, this,
          [this] { (new StudyWizard(bench_, window()))->open(); });
  connect(open, &QPushButton::clicked, this, [this] { ask_for_study(bench_, window()); });
  connect(&bench_.study, &StudyStore::changed, create,
          [this, create] { create->setEnabled(!bench_.study.is_busy()); });
  std::vector<QPushButton*> buttons{create, open};
  if (const QFileInfo last(QSettings().value("last_study").toString()); last.isFile()) {
    buttons.push_back(make_button("Reopen " + last.fileName()));
    connect(buttons.back(), &QPushButton::clicked, this,
            [this, last] { bench_.study.open(last.filePath().toStdString()); });
  }
  return make_invitation_card(
      "Which model's neurons are easier to read?",
      "Run the SoLU paper's experiment: neurons are drawn at random from each model, shuffled, and "
      "rated by people who cannot tell where they came from. You get the figures, the statistics "
      "and the methods paragraph.",
      buttons);
}

QWidget* StudyPage::make_header() {
  exports_ = new QWidget;
  exports_->setLayout(make_row(2));
  const auto add = [this](QLayout* row, const QString& text, const std::function<void()>& action) {
    QPushButton* button = make_button(text, "link");
    connect(button, &QPushButton::clicked, this, action);
    row->addWidget(button);
    return button;
  };
  add(exports_->layout(), "Report as PDF…", [this] { ask_to_export("pdf"); });
  add(exports_->layout(), "Answers as CSV…", [this] { ask_to_export("csv"); });
  marks_ = add(exports_->layout(), "Marks…", [this] { ask_to_export("csv", true); });
  QHBoxLayout* row = make_row(2);
  row->setContentsMargins(12, 0, 8, 0);
  row->addWidget(name_, 1);
  row->addWidget(views_);
  row->addSpacing(8);
  row->addWidget(exports_);
  add(row, "New…", [this] { (new StudyWizard(bench_, window()))->open(); });
  add(row, "Open…", [this] { ask_for_study(bench_, window()); });
  header_ = make_card();
  header_->setLayout(row);
  header_->setFixedHeight(42);
  connect(&bench_.study, &StudyStore::changed, header_,
          [this] { header_->setEnabled(!bench_.study.is_busy()); });
  return header_;
}

QWidget* StudyPage::make_methods() {
  methods_->setAccessibleName("Methods paragraph");
  methods_->setMaximumWidth(860);
  QPushButton* copy = make_button("Copy");
  connect(copy, &QPushButton::clicked, this,
          [this] { QGuiApplication::clipboard()->setText(methods_->text()); });
  QVBoxLayout* column = make_column(12, 18);
  column->addWidget(make_label("Methods, for a paper", "title"));
  column->addWidget(methods_);
  column->addWidget(copy, 0, Qt::AlignLeft);
  column->addStretch();
  QFrame* card = make_card();
  card->setLayout(column);
  return card;
}

void StudyPage::refresh() {
  header_->setVisible(shown_ != nullptr);
  if (!shown_) return stack_->setCurrentIndex(InvitationPane);
  const bool spectrum = shown_->study.plan().task == study::TaskKind::Spectrum;
  name_->setText(qt(printable(shown_->study.path().filename().string())) +
                 (shown_->report ? "" : "  ·  blind"));
  views_->setVisible(shown_->report.has_value());
  views_->set_offered(SpectrumTab, spectrum);
  exports_->setVisible(shown_->report.has_value());
  marks_->setVisible(spectrum);
  const int view = views_->current();
  if (view == StepsTab) return stack_->setCurrentIndex(StepsPane);
  if (view == MethodsTab) {
    methods_->setText(qt(methods_of(*shown_->report)));
    return stack_->setCurrentIndex(MethodsPane);
  }
  if (view == ItemsTab) {
    items_->show_study(shown_);
    return stack_->setCurrentIndex(ItemsPane);
  }
  figure_->present(study_figure(*shown_->report, static_cast<StudyFigure>(view - ArmsTab)), {});
  figure_->set_hint(kFigureHints.at(view - ArmsTab));
  stack_->setCurrentIndex(FigurePane);
}

void StudyPage::ask_to_export(const QString& extension, bool marks) {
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

}  // namespace residua::ui
