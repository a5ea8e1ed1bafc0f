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

/// "Zero head 5.1 at 4, 7-9", "Cut 4.11 → 5.1 K"
QString title_of(const Intervention& intervention);

}  // namespace residua::ui
