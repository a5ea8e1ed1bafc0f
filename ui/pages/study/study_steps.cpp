

#include "engine/core/strings.h"
#include "engine/study/report_text.h"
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
  return QString("The %1 task on %2, each neuron seen by %3. Text: %4. Frozen on %5.\n%6")
      .arg(qt(name_of(plan.task)), arms.join(", "), qt(counted(plan.raters_per_neuron(), "rater")),
           qt(study.corpus()), when(study.created()), qt(plan.forecast()));
}

QFrame* titled_card(const QString& title, QVBoxLayout* column) {
  column->insertWidget(0, make_label(title, "title"));
  return make_card(column);
}

/// The plan, the raters' progress, and the steps from packets to unblinding. Nothing is by arm.
class StudySteps final : public QWidget {
 public:
  explicit StudySteps(Workbench& bench) : store_(bench.study) {
    QVBoxLayout* plan = make_column(6, {plan_, warnings_}, 14);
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
    constexpr std::array kTitles{"1  Send packets", "2  Take in answers", "3  Lock", "4  Unblind"};
    constexpr std::array kButtons{"Write packets…", "Import packets…", "Lock…", "Unblind…"};
    QHBoxLayout* row = make_row(8);
    for (std::size_t i = 0; i < buttons_.size(); ++i) {
      buttons_.at(i) = make_button(kButtons.at(i));
      hints_.at(i) = make_paragraph({});
      hints_.at(i)->setAlignment(Qt::AlignTop);
      QVBoxLayout* column =
          make_column(8, {{hints_.at(i), 1}, {buttons_.at(i), 0, Qt::AlignLeft}}, 14);
      row->addWidget(titled_card(kTitles.at(i), column), 1);
    }
    hints_[Packets]->setText("One file for each rater. Rating needs Residua, but no model.");
    const auto folder = [this] { return qt(shown_->study.path().parent_path().string()); };
    on_click(buttons_[Packets], this, [this, folder] {
      ask_for_paths(
          this, "Choose a folder for the packets", Wanted::Folder,
          [this](const QStringList& paths) { store_.write_packets(paths[0].toStdString()); },
          folder());
    });
    on_click(buttons_[Import], this, [this, folder] {
      const auto import = [this](const QStringList& paths) {
        std::vector<fs::path> packets(paths.size());
        std::ranges::transform(paths, packets.begin(),
                               [](const QString& p) { return p.toStdString(); });
        store_.import(packets);
      };
      ask_for_paths(this, "Choose the packets that have come back", Wanted::Files, import,
                    folder());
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
    warnings_->setText(qt(join(study.warnings(), " ")));
    warnings_->setVisible(!study.warnings().empty());
    hints_[Import]->setText(locked ? "Answers are now flagged as late, and reported apart."
                                   : "Raters send the same file back, finished or not.");
    hints_[Lock]->setText(locked ? "Locked on " + when(study.locked()) + "."
                                 : "Makes the answers final.");
    hints_[Unblind]->setText(unblinded ? "Unblinded on " + when(study.unblinded()) + "."
                                       : "Until then, there are no totals by arm.");
    buttons_[Lock]->setEnabled(!locked && !study.ratings().empty());
    buttons_[Unblind]->setEnabled(locked && !unblinded);
    const bool complete = std::ranges::all_of(study.progress(), [](const auto& rater) {
      return rater.answered + rater.skipped == rater.assigned;
    });
    const int next = locked                    ? Unblind
                     : complete                ? Lock
                     : study.ratings().empty() ? Packets
                                               : Import;
    for (int i = 0; i < std::ssize(buttons_); ++i)
      set_role(buttons_.at(i), i == next ? "primary" : "");
    list_raters(study);
  }

  void list_raters(const study::Study& study) {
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
      QPushButton* rate = make_button("Rate here");
      rate->setAccessibleName("Rate as " + qt(rater.name));
      on_click(rate, this, [this, row] { store_.rate_here(row - 1); });
      raters_->addWidget(rate, row, columns + 1);
    }
  }

  void ask_to_lock() {
    Index missing = 0;
    for (const study::RaterProgress& rater : shown_->study.progress())
      missing += rater.assigned - rater.answered - rater.skipped;
    confirm(this, "Lock the study?",
            (missing > 0 ? "Still missing: " + qt(counted(missing, "answer")) + ". " : "") +
                "A lock is final: whatever arrives later is flagged, and reported apart.",
            "Lock", [this] { store_.lock(); });
  }

  StudyStore& store_;
  StudyPtr shown_;
  QLabel* plan_ = make_paragraph({});
  QLabel* warnings_ = make_paragraph({}, "warning");
  QGridLayout* raters_ = new QGridLayout;
  std::array<QPushButton*, 4> buttons_{};
  std::array<QLabel*, 4> hints_{};
};

}  // namespace

QWidget* make_study_steps(Workbench& bench) { return new StudySteps(bench); }

}  // namespace residua::ui
