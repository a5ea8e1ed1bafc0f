#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QSettings>
#include <QStackedWidget>

#include "engine/analyses/request/input_files.h"
#include "engine/core/strings.h"
#include "engine/study/report_data.h"
#include "engine/study/report_text.h"
#include "ui/figures/study_documents.h"
#include "ui/figures/study_figures.h"
#include "ui/pages/study/parts.h"
#include "ui/pages/study/study_items.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

enum class StudyTab { Steps, Arms, Raters, Layers, Spectrum, ByRank, Tables, Methods, Items };
constexpr auto choices_of(StudyTab) {
  using enum StudyTab;
  return std::to_array<Choice<StudyTab>>({{Steps, "steps", "Steps"},
                                          {Arms, "arms", "Result"},
                                          {Raters, "raters", "Raters"},
                                          {Layers, "layers", "Layers"},
                                          {Spectrum, "spectrum", "Spectrum"},
                                          {ByRank, "spectrum-by-rank", "By rank"},
                                          {Tables, "tables", "Tables"},
                                          {Methods, "methods", "Methods"},
                                          {Items, "items", "Items"}});
}

// In the order in which the page adds its panes.
enum StudyPane { InvitationPane, StepsPane, FigurePane, MethodsPane, ItemsPane };

struct FigureTab {
  StudyTab tab;
  StudyFigure figure;
  const char* hint;
};

constexpr auto kFigureTabs = std::to_array<FigureTab>(
    {{StudyTab::Arms, StudyFigure::Arms,
      "A neuron counts as interpretable if more than half of its raters said so."},
     {StudyTab::Raters, StudyFigure::Raters,
      "Raters differ in how strict they are, so compare the arms within each rater."},
     {StudyTab::Layers, StudyFigure::Layers,
      "A layer holds few of the sampled neurons, so its interval is wide."},
     {StudyTab::Spectrum, StudyFigure::SpectrumTask,
      "Only neurons that were given a rule are counted. A line that stays low far to the left "
      "means that the rules explain weak activations too."},
     {StudyTab::ByRank, StudyFigure::SpectrumByRank,
      "Activations are grouped by rank here, so a steeper activation function cannot change the "
      "result."},
     {StudyTab::Tables, StudyFigure::Tables, ""}});

/// The coordinator's page: the steps while the study is blind, and its report afterwards.
class StudyPage final : public RequestPage {
 public:
  explicit StudyPage(Workbench& bench) : bench_(bench) {
    figure_->canvas().unlink();
    for (QWidget* pane :
         std::initializer_list<QWidget*>{make_invitation(), make_study_steps(bench),
                                         make_figure_pane(), make_methods(), items_})
      stack_->addWidget(pane);
    auto* notes = new Banner(bench.appearance, "Study message");
    setLayout(make_column(8, {make_header(), notes, {stack_, 1}}));

    form_.on_change(&tab_, [this] { refresh(); });
    connect(&bench.study, &StudyStore::changed, this, [this] {
      const StudyPtr& now = bench_.study.current();
      const StudyPtr before = std::exchange(shown_, now);
      if (before == now) return;
      const bool was_unblinded =
          before && !before->report && now->report && before->study.path() == now->study.path();
      if (was_unblinded || (now->report && !can_show(tab_))) form_.set(tab_, StudyTab::Arms);
      refresh();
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

  FigurePanel* panel_for(const Request& request) const override {
    const auto* own = request.as<StudyReportAnalysis>();
    return own != nullptr && own->figure ? figure_ : nullptr;
  }

  // The view that holds the request has opened its study.
  void open(Request request) override {
    const StudyFigure figure = request.as<StudyReportAnalysis>()->figure.value();
    form_.set(tab_, std::ranges::find(kFigureTabs, figure, &FigureTab::figure)->tab);
  }

  std::optional<Request> opened() const override { return std::nullopt; }

 private:
  bool has_spectrum() const { return shown_->study.plan().task == study::TaskKind::Spectrum; }

  bool is_offered(StudyTab tab) const {
    const auto drawn = std::ranges::find(kFigureTabs, tab, &FigureTab::tab);
    return drawn == kFigureTabs.end() || is_worth_drawing(*shown_->report, drawn->figure);
  }

  // A saved view may ask for the figure of one rater or one layer, which has no tab otherwise.
  bool can_show(StudyTab tab) const {
    return tab == StudyTab::Raters || tab == StudyTab::Layers || is_offered(tab);
  }

  QWidget* make_figure_pane() {
    summary_ = make_card(make_column(6, {result_, controls_, blinding_}, 14));
    return make_box(make_column(8, {summary_, {figure_, 1}}));
  }

  QWidget* make_invitation() {
    QPushButton* create = make_button("New study…");
    QPushButton* open = make_button("Open…");
    on_click(create, this, [this] { ask_for_new_study(bench_, window()); });
    on_click(open, this, [this] { ask_for_study(bench_, window()); });
    std::vector<QPushButton*> buttons{
        on_click(make_button("Try one in five minutes", "primary"), this,
                 [this] { bench_.study.try_out(study::Trial::ToRate); }),
        on_click(make_button("See a finished example"), this,
                 [this] { bench_.study.try_out(study::Trial::Example); }),
        create, open};
    QLabel* wait = make_paragraph(
        "Residua is scanning each arm's model in turn, for every neuron's strongest examples. A "
        "trial reads "
        "the licences and manuals in /usr/share, and nothing leaves this computer.");
    wait->setAlignment(Qt::AlignCenter);
    connect(&bench_.study, &StudyStore::changed, create, [this, buttons, wait] {
      wait->setVisible(bench_.study.creating().state() == Job::State::Running);
      for (QPushButton* button : buttons) button->setEnabled(!bench_.study.is_busy());
    });
    if (const QFileInfo last(QSettings().value("last_study").toString()); last.isFile()) {
      buttons.push_back(make_button("Reopen " + last.fileName()));
      on_click(buttons.back(), this,
               [this, last] { bench_.study.open(last.filePath().toStdString()); });
    }
    QFrame* card = make_invitation_card(
        "Which model's neurons are easier to read?",
        "Run the experiment from “Softmax Linear Units” (Elhage et al., 2022). Neurons are drawn "
        "at random from each model, shuffled, and rated by people who cannot tell where they came "
        "from. You get the figures, the statistics and the methods paragraph.",
        buttons);
    auto* column = static_cast<QVBoxLayout*>(card->layout());
    column->insertWidget(column->count() - 1, wait);
    wait->hide();
    return card;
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
    header_ = make_card(
        make_row(2, {{name_, 1}, report_tabs_, Gap{8}, exports_, create, open}, {12, 0, 8, 0}));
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
    name_->setText(qt(printable(shown_->study.path().filename().string())) +
                   (shown_->report ? "" : "  ·  blind"));
    report_tabs_->setVisible(shown_->report.has_value());
    // The tabs are in the order of the enum.
    for (const FigureTab& each : kFigureTabs) {
      report_tabs_->set_offered(static_cast<int>(each.tab),
                                shown_->report && (is_offered(each.tab) || each.tab == tab_));
    }
    exports_->setVisible(shown_->report.has_value());
    marks_->setVisible(has_spectrum());
    const StudyTab tab = shown_->report && can_show(tab_) ? tab_ : StudyTab::Steps;
    if (tab == StudyTab::Steps) return stack_->setCurrentIndex(StepsPane);
    if (tab == StudyTab::Methods) {
      methods_->setText(qt(methods_of(*shown_->report)));
      return stack_->setCurrentIndex(MethodsPane);
    }
    if (tab == StudyTab::Items) {
      items_->show_study(shown_);
      return stack_->setCurrentIndex(ItemsPane);
    }
    const FigureTab& drawn = *std::ranges::find(kFigureTabs, tab, &FigureTab::tab);
    figure_->present(study_figure(*shown_->report, drawn.figure), {});
    summary_->setVisible(tab == StudyTab::Arms);
    result_->setText(qt(result_of(*shown_->report)));
    controls_->setText(qt(controls_of(*shown_->report)));
    blinding_->setText(qt(blinding_of(*shown_->report)));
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
        require_not_input(path, open.study.path(), InputKind::File, "the study");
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
  QWidget* summary_ = nullptr;
  QLabel* result_ = with_name("Result in words", make_paragraph({}, "title"));
  QLabel* controls_ = make_paragraph({});
  QLabel* blinding_ = make_paragraph({});
  StudyTab tab_ = StudyTab::Arms;
  Segments* report_tabs_ = form_.segments("Report", form_.option("tab", tab_));
  FigurePanel* figure_ = new FigurePanel(bench_, "Study figure", Definition::Study);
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

RequestPage* make_study_page(Workbench& bench) { return new StudyPage(bench); }

}  // namespace residua::ui
