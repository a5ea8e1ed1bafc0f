#pragma once

#include <QImage>
#include <QLineF>
#include <QRectF>
#include <optional>
#include <vector>

#include "ui/charts/theme.h"

class QPainter;

namespace residua::ui {

/// Puts each label as near to what it names as it can, with a leader line if that is not beside it.
/// No label covers another label, a leader line, or anything that it must keep clear of.
class LabelPlacer {
 public:
  /// With no free place, an optional label is left out. A required one is always drawn.
  enum class Need { Optional, Required };

  /// What each label names, and its text.
  using Labels = std::vector<std::pair<QRectF, QString>>;

  LabelPlacer(const QRectF& bounds, const Theme& theme) : bounds_(bounds), theme_(theme) {}

  void keep_clear_of(const QRectF& box) { boxes_.push_back(box); }
  void keep_clear_of(const QLineF& line) { lines_.push_back(line); }
  /// A label goes up to `cost` pixels further away rather than cover this.
  void avoid(const QRectF& box, double cost = 30) { marks_.emplace_back(box, cost); }

  /// The same for a small mark, such as a dot. A leader line that crosses one seems to end there,
  /// so leaders avoid it too.
  void avoid_point(const QRectF& box, double cost) { points_.emplace_back(box, cost); }
  /// Labels then prefer the palest parts of `picture`, which shows a figure of this size.
  void avoid_colors(const QImage& picture, QSizeF size);

  /// No label is then beside its anchor, with no leader line.
  void lead_to_each() { least_gap_ = 7; }

  /// Does nothing if the text or the anchor is empty.
  void draw(QPainter& painter, const QRectF& anchor, const QString& text,
            Need need = Need::Optional);

  /// The same for several. Those that name one crowded spot stand further off, to leave each other
  /// a way in.
  void draw(QPainter& painter, Labels labels, Need need = Need::Optional);

 private:
  struct Place {
    QRectF box;  // empty if the label is left out

    QLineF leader;  // null if the label is beside its anchor
    double cost = 0;
  };

  std::optional<Place> best_place(const QRectF& anchor, QSizeF size, double least_gap) const;
  /// Each keeps clear of those before it. Nothing stays reserved.
  std::vector<Place> place_in_order(const Labels& labels, Need need);
  void reserve(const Place& place);
  void paint(QPainter& painter, const Place& place, const QString& text) const;
  QStringList lines_of(const QString& text) const;
  double cost_of(const Place& place, const QRectF& anchor) const;
  double color_under(const QRectF& box) const;

  QRectF bounds_;
  const Theme& theme_;

  double least_gap_ = 0;
  std::vector<QRectF> boxes_;
  std::vector<QLineF> lines_;
  std::vector<std::pair<QRectF, double>> marks_;
  std::vector<std::pair<QRectF, double>> points_;
  QImage picture_;
  double picture_scale_ = 1;
};

/// A rectangle round `area`, with a halo that keeps it visible on any colour.
void draw_outline(QPainter& painter, const QRectF& area, const QColor& color, double width,
                  const Theme& theme);

}  // namespace residua::ui
