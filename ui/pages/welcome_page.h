#pragma once

#include "ui/state/workbench.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

/// The ways to open a model, and some prompts to try on it.
class WelcomePage : public QWidget {
  Q_OBJECT

 public:
  explicit WelcomePage(Workbench& bench);

  void focus_name_field();
  /// Proposes a small study of the bundled models.
  void try_a_study();

 signals:
  void folder_wanted();
  void file_wanted();
  /// The user has chosen what to see in the model that is open already.
  void dismissed();
  void tour_wanted();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_open_card();
  QWidget* make_examples_card();
  QLayout* make_other_jobs();
  void list_recent();

  Workbench& bench_;
  QLineEdit* name_ = make_field(
      "Model name", "Type a Hugging Face name, such as gpt2 or EleutherAI/pythia-70m, or a path.");
  QLabel* recent_title_ = make_label({}, "title");
  QVBoxLayout* recent_ = make_column(0);
};

}  // namespace residua::ui
