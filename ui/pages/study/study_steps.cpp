#include "engine/core/strings.h"
#include "engine/study/forecast.h"
#include "engine/study/report_tables.h"
#include "ui/figures/study_documents.h"
#include "ui/pages/language_model/dialogs.h"
#include "ui/pages/study/parts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

enum StepIndex { Packets, Import, Lock, Unblind };

QString when(const std::string& time) { return qt(time).replace('T', ' ').left(16) + " UTC"; }

QString plan_in_words(const study::Study& study) {
  const study::Plan& plan = study.plan();
  QStringList arms;
  for (const study::Arm& arm : plan.arms) arms << qt(arm.name);
  return QString("The %1 task on %2, each neuron seen by %3. Text: %4. Frozen on %5.\n%6 %7")
      .arg(qt(name_of(plan.task)), arms.join(", "), qt(counted(plan.raters_per_neuron(), "rater")),
           qt(study.corpus().description), when(study.created()), qt(forecast_of(plan)),
           plan.is_registered() ? qt(power_in_words(plan)) : QString());
}

QFrame* titled_card(const QString& title, QVBoxLayout* column) {
  column->insertWidget(0, make_label(title, "title"));
  return make_card(column);
}

/// The plan, the raters' progress, and the steps from packets to unblinding. Nothing is by arm.
class StudySteps final : public QWidget {
 public:
  explicit StudySteps(Workbench& bench) : bench_(bench), store_(bench.study) {
    QPushButton* registration = on_click(make_button("Export the plan, to pre-register…"), this,
                                         &StudySteps::ask_to_export_plan);
    QVBoxLayout* plan =
        make_column(6, {plan_, notes_, leak_, {registration, 0, Qt::AlignLeft}}, 14);
    raters_->setHorizontalSpacing(22);
    raters_->setVerticalSpacing(8);
    raters_->setColumnStretch(1, 1);
    QWidget* list = make_box(make_column(0, {raters_, Stretch{}}));
    list->setBackgroundRole(QPalette::Base);

    QVBoxLayout* raters = make_column(8, {{make_scroll_area(list), 1}}, 14);

    setLayout(make_column(
        8, {make_steps(), {titled_card("Progress", raters), 1}, titled_card("Plan", plan)}));
    connect(&store_, &StudyStore::changed, this, &StudySteps::refresh);
  }

 private:
  QLayout* make_steps() {
    constexpr std::array kTitles{"1  Send packets", "2  Collect answers", "3  Lock", "4  Unblind"};
    constexpr std::array kButtons{"Write web pages…", "Import answers…", "Lock…", "Unblind…"};
    QHBoxLayout* row = make_row(8);
    for (std::size_t i = 0; i < buttons_.size(); ++i) {
      buttons_.at(i) = make_button(kButtons.at(i));
      hints_.at(i) = make_paragraph({});
      hints_.at(i)->setAlignment(Qt::AlignTop);
      QHBoxLayout* actions = make_row(4, {buttons_.at(i), Stretch{}});
      if (i == Packets) actions->insertWidget(1, packets_);
      QVBoxLayout* column = make_column(8, {{hints_.at(i), 1}, actions}, 14);
      row->addWidget(titled_card(kTitles.at(i), column), 1);
    }
    hints_[Packets]->setText(
        "Write one file for each rater. A web page needs only a browser, and a packet needs "
        "Residua.");
    const auto folder = [this] { return qt(shown_->study.path().parent_path().string()); };
    for (QPushButton* button : {buttons_[Packets], packets_}) {
      const auto write = [this, as_pages = button != packets_](const QStringList& paths) {
        store_.write_packets(paths[0].toStdString(), as_pages);
      };
      on_click(button, this, [this, folder, write] {
        ask_for_paths(this, "Choose a folder for the packets", Wanted::Folder, write, folder());
      });
    }
    on_click(buttons_[Import], this, [this, folder] {
      const auto import = [this](const QStringList& paths) {
        std::vector<fs::path> packets(paths.size());
        std::ranges::transform(paths, packets.begin(),
                               [](const QString& p) { return p.toStdString(); });
        store_.import(packets);
      };
      ask_for_paths(this, "Choose the answers or packets that have come back", Wanted::Files,
                    import, folder());
    });
    on_click(buttons_[Lock], this, &StudySteps::ask_to_lock);
    on_click(buttons_[Unblind], this, [this] {
      confirm(this, "Unblind the study?",
              "You will see every item's arm. This is done once, and goes on the record.",
              "Unblind", [this] { store_.unblind(); });
    });
    return row;
  }

  void refresh() {
    if (!store_.current()) return;
    setEnabled(!store_.is_busy());
    if (std::exchange(shown_, store_.current()) == store_.current()) return;
    const study::Study& study = shown_->study;
    const bool locked = !study.locked().empty();
    const bool unblinded = !study.unblinded().empty();
    plan_->setText(plan_in_words(study));
    show_findings(study);
    hints_[Import]->setText(
        locked ? "Any further answers are flagged as late, and reported separately."
               : "Raters send back their answers, finished or not.");
    hints_[Lock]->setText(locked ? "Locked on " + when(study.locked()) + "."
                                 : "Locking makes the answers final.");
    hints_[Unblind]->setText(unblinded ? "Unblinded on " + when(study.unblinded()) + "."
                                       : "No results by arm are shown until you unblind.");
    buttons_[Lock]->setEnabled(!locked && !study.ratings().empty());
    buttons_[Unblind]->setEnabled(locked && !unblinded);
    const bool complete = std::ranges::all_of(study.progress(), [](const auto& rater) {
      return rater.answered + rater.skipped == rater.assigned;
    });
    const int next = locked                    ? Unblind
                     : complete                ? Lock
                     : study.ratings().empty() ? Packets
                                               : Import;
    // Whoever is the only rater has nobody to send a packet to.
    const bool rates_next = next < Lock && study.plan().raters.size() == 1;
    for (int i = 0; i < std::ssize(buttons_); ++i)
      set_role(buttons_.at(i), i == next && !rates_next ? "primary" : "");
    list_raters(study, rates_next);
  }

  // Only a leak is shown as a warning.
  void show_findings(const study::Study& study) {
    const study::DisplayCheck check = study.display_check();
    const std::string finding = finding_of(check, study.plan());
    std::vector<std::string> notes = study.warnings();
    std::erase_if(
        notes, [&](const std::string& each) { return check.fires() && each.starts_with(finding); });
    if (!check.fires()) notes.push_back(finding);
    notes_->setText(qt(join(notes, " ")));
    leak_->setText(qt(finding));
    leak_->setVisible(check.fires());
  }

  void ask_to_export_plan() {
    const auto write = [this](const QStringList& paths) {
      store_.run("Exporting", [path = fs::path(paths[0].toStdString())](const OpenStudy& open) {
        if (study::Study::is_study(path) || study::Packet::is_packet(path))
          throw Error(path, "it is a study or a packet, and is not overwritten",
                      "Choose another name");
        write_study_plan(study::Study(open.study.path()), path);
        return "Saved " + printable(path.string());
      });
    };
    ask_for_paths(this, "Export the plan", Wanted::NewFile, write,
                  qt(fs::path(shown_->study.path()).replace_extension().string()) + "-plan.pdf");
  }

  void list_raters(const study::Study& study, bool rates_next) {
    clear_layout(raters_);
    const TextTable table = progress_table(study);
    const std::vector<study::RaterProgress> progress = study.progress();
    for (int row = 0; row < std::ssize(table.rows); ++row) {
      const int columns = static_cast<int>(table.rows[row].size());
      for (int i = 0; i < columns; ++i) {
        raters_->addWidget(make_label(qt(table.rows[row][i]), row == 0 ? "hint" : ""), row,
                           i == 0 ? 0 : i + 1, i == 0 ? Qt::AlignLeft : Qt::AlignRight);
      }
      if (row == 0) continue;
      const study::RaterProgress& rater = progress[row - 1];
      QProgressBar* bar = make_progress_bar("Progress of " + qt(rater.name));
      bar->setMaximum(static_cast<int>(rater.assigned));
      bar->setValue(static_cast<int>(rater.answered + rater.skipped));
      raters_->addWidget(bar, row, 1);
      if (!study.locked().empty()) continue;
      QPushButton* rate = make_button("Rate here", rates_next ? "primary" : "");
      rate->setAccessibleName("Rate as " + qt(rater.name));
      on_click(rate, this, [this, row] { store_.rate_here(row - 1); });
      raters_->addWidget(rate, row, columns + 1);
      QPushButton* by_model = make_button("By a language model…", "link");
      by_model->setAccessibleName("Have a language model rate as " + qt(rater.name));
      on_click(by_model, this, [this, row] { ask_to_rate_with_model(bench_, window(), row - 1); });
      raters_->addWidget(by_model, row, columns + 2);
    }
  }

  void ask_to_lock() {
    Index missing = 0;
    for (const study::RaterProgress& rater : shown_->study.progress())
      missing += rater.assigned - rater.answered - rater.skipped;
    confirm(this, "Lock the study?",
            (missing > 0 ? "Still missing: " + qt(counted(missing, "answer")) + ". " : "") +
                "A lock is final: whatever arrives later is flagged, and reported separately.",
            "Lock", [this] { store_.lock(); });
  }

  Workbench& bench_;
  StudyStore& store_;
  StudyPtr shown_;
  QLabel* plan_ = make_paragraph({});
  QLabel* notes_ = make_paragraph({});
  QLabel* leak_ = make_paragraph({}, "warning");
  QPushButton* packets_ = make_button("Packets…", "link");
  QGridLayout* raters_ = new QGridLayout;
  std::array<QPushButton*, 4> buttons_{};
  std::array<QLabel*, 4> hints_{};
};

}  // namespace

QWidget* make_study_steps(Workbench& bench) { return new StudySteps(bench); }

}  // namespace residua::ui
