#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QCheckBox;
class QStackedWidget;

namespace residua::ui {

class FigurePanel;
class HeadChips;
class Segments;

/// The prompt's attention: every head, one head, or the predictions, above the shaded text.
class AttentionPage : public QWidget {
  Q_OBJECT

 public:
  explicit AttentionPage(Workbench& bench);

 private:
  QLayout* make_toolbar();
  void follow_place();
  void draw_grid();
  void draw_head();
  void draw_losses();
  /// The figures that follow the pointer.
  void draw_focus();
  ColorScale::Curve curve() const;

  Workbench& bench_;
  Segments* tab_;
  Segments* weighting_;
  Segments* direction_;
  QCheckBox* square_root_;
  HeadChips* chips_;
  QStackedWidget* stack_;
  FigurePanel* grid_;
  FigurePanel* head_;
  FigurePanel* losses_;
  FigurePanel* predictions_;
  FigurePanel* predictions_before_;
  FigurePanel* text_;
  std::optional<HeadId> drawn_head_;
};

}  // namespace residua::ui
