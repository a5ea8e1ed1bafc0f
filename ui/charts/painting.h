#pragma once

#include <QLineF>
#include <QRectF>
#include <QString>
#include <QStringList>
#include <functional>

#include "ui/charts/color_scale.h"
#include "ui/charts/figure.h"

class QImage;
class QPainter;

namespace residua::ui {

/// The smallest of 1, 2, 5, 10, ... (or their tenths) that is at least `rough`.
double nice_step(double rough);

/// Remembers what it has measured, since a layout is made for each move of the pointer.
double text_width(const QFont& font, const QString& text);
double widest(const QFont& font, const QStringList& texts);
inline double line_height(const QFont& font) { return font.pixelSize() + 2; }
/// With an ellipsis for its end, if it is wider than `room`.
QString elided(const QFont& font, const QString& text, double room);
/// Broken at spaces into at most this many lines. What still does not fit is elided.
QStringList wrapped(const QFont& font, const QString& text, double room, Index most_lines);

QColor with_opacity(QColor color, double opacity);
/// The part of a line that is inside `box`, if any is.
std::optional<QLineF> clipped(const QLineF& line, const QRectF& box);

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
  /// A whole row or column if the other is not given. Empty if it is not in view.
  QRectF band(std::optional<Index> row, std::optional<Index> col) const;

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

/// Figures use this in place of `QPainter::drawImage`, which can leave an image faded in a PDF.
void draw_image(QPainter& painter, const QRectF& area, const QImage& image);

/// Draws a matrix with sharp cells. `image` makes it at a size of at most a pixel to a cell.
void draw_cells(QPainter& painter, const QRectF& area, Index cols, Index rows,
                const std::function<QImage(QSize)>& image);

/// Part of a pattern, with masked cells left blank. Where cells are smaller than pixels, a pixel
/// shows the largest of its cells, so a thin stripe is never lost.
void draw_pattern(QPainter& painter, const QRectF& area, const PatternCells& pattern,
                  CellRange queries, CellRange keys, const ColorScale& scale, const QColor& blank);

}  // namespace residua::ui
