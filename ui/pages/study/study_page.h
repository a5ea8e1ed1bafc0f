#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QLabel;
class QPushButton;
class QStackedWidget;

namespace residua::ui {

class FigurePanel;
class Segments;
class StudyItems;

void ask_for_study(Workbench& bench, QWidget* parent);

/// The coordinator's page: the steps while the study is blind, and its report afterwards.
class StudyPage : public QWidget {
  Q_OBJECT

 public:
  explicit StudyPage(Workbench& bench);

 private:
  QWidget* make_invitation();
  QWidget* make_header();
  QWidget* make_methods();
  void refresh();
  void ask_to_export(const QString& extension, bool marks = false);

  Workbench& bench_;
  StudyPtr shown_;
  QStackedWidget* stack_;
  QWidget* header_ = nullptr;
  QLabel* name_;
  QLabel* methods_;
  Segments* views_;
  FigurePanel* figure_;
  StudyItems* items_;
  QWidget* exports_ = nullptr;
  QPushButton* marks_ = nullptr;
};

}  // namespace residua::ui
