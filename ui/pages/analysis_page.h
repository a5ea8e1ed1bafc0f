#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/widgets/analysis_panel.h"
#include "ui/widgets/controls.h"

class QCheckBox;
class QComboBox;
class QLineEdit;
class QSpinBox;
class QStackedWidget;

namespace residua::ui {

/// A page of views on the model. While it is in sight, any change of state or of its
/// controls leads to one `refresh`, in which it asks for its figures.
class AnalysisPage : public QWidget {
  Q_OBJECT

 public:
  /// A change has been made, and its figures have not been asked for yet.
  bool is_pausing() const { return pending_.isActive(); }

 protected:
  AnalysisPage(Workbench& bench, const QStringList& views);

  /// Called with a model open, unless the page needs none.
  virtual void refresh() = 0;
  virtual bool needs_model() const { return true; }
  void showEvent(QShowEvent* event) override;
  void schedule() { pending_.start(0); }

  /// `rows` are toolbars, the first beside the choice of view; `views` are in the constructor's
  /// order.
  void assemble(const std::vector<std::vector<QWidget*>>& rows, const std::vector<QWidget*>& views);
  int tab() const { return tabs_->current(); }
  void show_tab(int index);
  /// Keeps the choice of view in the history, where other pages can set it too.
  void follow_tab_in(int Place::* member);

  // Controls that refresh the page.
  Segments* make_segments(const QString& name, const QStringList& choices, int first = 0);
  QComboBox* make_choice(const QString& name, const QStringList& choices);
  QComboBox* make_embedding_choice();
  /// For tokens. The page is refreshed once the typing has paused for `pause_ms`.
  QLineEdit* make_field(const QString& name, const QString& placeholder, int width,
                        int pause_ms = 0);
  QCheckBox* make_check(const QString& text, bool checked);
  QSpinBox* make_number(const QString& name, int least, int most, int first);

  /// The selected head. If there is none, the panels say so.
  std::optional<HeadId> head_for(std::initializer_list<AnalysisPanel*> panels);
  /// The head that `head` is best read through: its partner, else an earlier previous-token head.
  std::optional<HeadId> earlier_head(Index layer) const;

  Workbench& bench_;

 private:
  Segments* tabs_;
  QStackedWidget* stack_;
  QTimer pending_;
};

}  // namespace residua::ui
