#pragma once

#include <QDialog>

#include "ui/state/workbench.h"

class QLineEdit;
class QListWidget;
class QMainWindow;

namespace residua::ui {

/// Finds any command, page, view, example, head or neuron by typing part of its name.
class CommandPalette : public QDialog {
  Q_OBJECT

 public:
  struct Entry {
    QString name;
    QString detail;  ///< Its shortcut, or where it is from.
    std::function<void()> run;
  };

  /// `more` come after the window's menus.
  CommandPalette(Workbench& bench, QMainWindow& window, const std::vector<Entry>& more);

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void add_menu(const QList<QAction*>& actions, const QString& prefix);
  void add_named_unit(const QString& typed);
  void refresh();
  void run_chosen();

  Workbench& bench_;
  QLineEdit* field_;
  QListWidget* list_;
  std::vector<Entry> entries_;
  std::vector<Entry> shown_;
};

/// Lists the window's shortcuts, and the keys of its figures.
void show_shortcuts(QMainWindow& window);

}  // namespace residua::ui
