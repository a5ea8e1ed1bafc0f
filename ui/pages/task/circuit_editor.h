#pragma once

#include "ui/panels/form.h"
#include "ui/state/workbench.h"

class QMenu;

namespace residua::ui {

/// A circuit as text, a line for each group. Whatever the user types is kept in the workspace
/// under the circuit's name.
class CircuitEditor : public QFrame {
 public:
  /// `groups` is one of the form's options.
  CircuitEditor(Workbench& bench, Form& form, std::string& groups);

  /// Runs `restore`, which may set the groups, without taking that for an edit. A circuit from a
  /// pin then has no name unless the workspace has the same, so editing it replaces no other.
  void restoring(const std::function<void()>& restore);

 private:
  void keep();
  void rename();
  void fill_menu(QMenu& menu);
  void add_selected();
  void show_circuit(const QString& groups);

  Workbench& bench_;
  Form& form_;
  std::string& groups_;
  QString name_;
  bool restoring_ = false;
  QLineEdit* name_field_ = make_field("Circuit's name", "Unnamed circuit");
  QPlainTextEdit* editor_;
};

}  // namespace residua::ui
