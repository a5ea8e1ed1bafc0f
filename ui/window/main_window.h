#pragma once

#include <QMainWindow>

#include "ui/state/workbench.h"

class QStackedWidget;

namespace residua::ui {

class FigurePanel;
class StartBar;
class TourBar;
class WelcomePage;
class Desk;

/// Menus, the top and status bars, and either the welcome page or the desk.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  explicit MainWindow(Workbench& bench);

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  /// Returns the actions that the model's own menu repeats.
  QList<QAction*> add_file_menu();
  void add_view_menu();
  void add_go_menu();
  void add_help_menu();
  void connect_tour(StartBar* start);
  QLayout* make_top_bar(const QList<QAction*>& model_actions);
  QAction* needs_model(QAction* action);
  void show_welcome(bool welcome);
  void show_title();
  void show_palette();
  FigurePanel* current_figure() const;
  void rate(const std::shared_ptr<study::Packet>& packet);

  Workbench& bench_;
  WelcomePage* welcome_;
  Desk* desk_;
  TourBar* tour_;
  QStackedWidget* body_;
  QAction* back_ = nullptr;
  QAction* forward_ = nullptr;
  QAction* dark_ = nullptr;
  QAction* inspector_ = nullptr;
  QAction* export_ = nullptr;
};

}  // namespace residua::ui
