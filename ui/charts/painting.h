#pragma once

#include <QRectF>
#include <QString>
#include <functional>

#include "ui/charts/color_scale.h"
#include "ui/charts/figure.h"

class QImage;
class QPainter;

namespace residua::ui {

/// The smallest of 1, 2, 5, 10, ... (or their tenths) that is at least `rough`.
double nice_step(double rough);

/// One line of plain text, centred vertically on `anchor` and aligned to it horizontally.
void draw_text(QPainter& painter, QPointF anchor, const QString& text, Qt::Alignment alignment);
/// The same, reading upwards.
void draw_upright_text(QPainter& painter, QPointF anchor, const QString& text,
                       Qt::Alignment alignment);

/// At most `length` characters, the last of them an ellipsis if it was cut.
QString shortened(const QString& text, Index length);

/// " ± 0.12 (standard error)", for the pointer. Empty for NaN.
QString error_text(double error);

/// "·Mary (4)"
QString named_token(const QString& label, Index position);

/// A run of whole cells along one axis.
struct CellRange {
  Index first = 0;
  Index count = 0;

  /// The cells of `total` nearest to the share from `start` that is `length` long.
  static CellRange in_view(double start, double length, Index total);
  bool contains(Index cell) const { return cell >= first && cell < first + count; }
};

/// The part of a matrix that is in view, and where it is drawn.
struct CellLayout {
  CellLayout(const QRectF& area, const QRectF& zoom, Index n_rows, Index n_cols);

  QSizeF pitch() const;
  /// The left and top edges of cells.
  double x_of(Index col) const;
  double y_of(Index row) const;
  /// These go on counting outside the plot.
  Index col_at(double x) const;
  Index row_at(double y) const;
  /// Empty if it is not in view.
  QRectF cell(Index row, Index col) const;
  /// Outside the cells: in a long prompt, the first token's column is as thin as this line.
  void paint_border(QPainter& painter, const Theme& theme) const;
  /// Where a colour bar of this height stands.
  QRectF bar(double height) const;

  QRectF plot;
  CellRange rows;
  CellRange cols;
};

/// A square pattern of attention. The values are shared, since a long prompt's are many.
struct PatternCells {
  std::shared_ptr<const std::vector<float>> values;  ///< [query][key]
  Index side = 0;
  float largest = 0;

  float at(Index query, Index key) const { return (*values)[query * side + key]; }
};

/// A page that is too small for a flowing figure shrinks it and flows it again, rather than lose
/// its end. Scales the painter, and returns the frame to paint in.
Frame shrink_to_fit(QPainter& painter, const Figure& figure, Frame page);

/// Draws a matrix with sharp cells. `image` makes it at a size of at most a pixel to a cell.
void draw_cells(QPainter& painter, const QRectF& area, Index cols, Index rows,
                const std::function<QImage(QSize)>& image);

/// Part of a pattern, with masked cells left blank. Where cells are smaller than pixels, a pixel
/// shows the largest of its cells, so a thin stripe is never lost.
void draw_pattern(QPainter& painter, const QRectF& area, const PatternCells& pattern,
                  CellRange queries, CellRange keys, const ColorScale& scale, const QColor& blank);

}  // namespace residua::ui
