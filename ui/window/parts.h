#pragma once

#include <QMainWindow>

#include "ui/state/workbench.h"

namespace residua::ui {

// Each is defined in a file of its own.
QWidget* make_inspector(Workbench& bench);
QWidget* make_intervene_button(Workbench& bench);
QWidget* make_intervention_bar(Workbench& bench);
QWidget* make_model_banner(Workbench& bench);
QWidget* make_partner_links(Workbench& bench);
QWidget* make_prompt_bar(Workbench& bench);
QWidget* make_saved_work_banner(Workbench& bench);
QWidget* make_status_bar(Workbench& bench);
QWidget* make_task_bar(Workbench& bench);
/// Its menu chooses the task.
QPushButton* make_task_button(Workbench& bench);
QWidget* make_device_button(ModelStore& models);
/// `actions` go in its menu, below the open models.
QWidget* make_model_bar(Workbench& bench, const QList<QAction*>& actions);
QMenu* make_workspace_menu(Workbench& bench, QWidget* window,
                           const std::function<void()>& pin_figure);

constexpr const char* kModelMapName = "Model map";
/// Layers by heads, beside every page: where the selection is, and the quickest way to move it.
QWidget* make_model_map(Workbench& bench);

struct PaletteEntry {
  QString name;
  QString detail;  ///< Its shortcut, or where it is from.
  std::function<void()> run;
};

/// `more` come after the window's menus.
void show_command_palette(Workbench& bench, QMainWindow& window,
                          const std::vector<PaletteEntry>& more);
/// Lists the window's shortcuts, and the keys of its figures.
void show_shortcuts(QMainWindow& window);

/// Its name in the workspace, or else its source's.
QString task_name(const Workbench& bench);
/// Edits a task's templates and word lists, and then makes it the window's and keeps it.
void ask_for_templates(Workbench& bench, const QString& name, const TaskSource& source,
                       QWidget* parent);

/// "Zero head 5.1 at 4, 7-9", "Cut 4.11 → 5.1 K"
QString title_of(const Intervention& intervention);
/// For several that are alike: "Mean for 118 heads at END".
QString title_of(const std::vector<Intervention>& alike);

}  // namespace residua::ui
