#pragma once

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

  LabelPlacer(const QRectF& bounds, const Theme& theme) : bounds_(bounds), theme_(theme) {}

  void keep_clear_of(const QRectF& box) { boxes_.push_back(box); }
  void keep_clear_of(const QLineF& line) { lines_.push_back(line); }
  /// A label goes up to `cost` pixels further away rather than cover this.
  void avoid(const QRectF& box, double cost = 30) { marks_.emplace_back(box, cost); }

  /// No label is then beside its anchor, with no leader line.
  void lead_to_each() { usual_gap_ = least_gap_ = 7; }

  /// Does nothing if the text or the anchor is empty.
  void draw(QPainter& painter, const QRectF& anchor, const QString& text,
            Need need = Need::Optional);

  /// The same for several. Those that name one crowded spot stand further off, to leave each other
  /// a way in.
  void draw(QPainter& painter, const std::vector<std::pair<QRectF, QString>>& labels,
            Need need = Need::Optional);

 private:
  struct Place {
    QRectF box;
    QLineF leader;  // null if the label is beside its anchor
    double cost = 0;
  };

  std::optional<Place> best_place(const QRectF& anchor, QSizeF size) const;
  double cost_of(const Place& place) const;

  QRectF bounds_;
  const Theme& theme_;
  double usual_gap_ = 0;
  double least_gap_ = 0;
  std::vector<QRectF> boxes_;
  std::vector<QLineF> lines_;
  std::vector<std::pair<QRectF, double>> marks_;
};

/// A rectangle round `area`, with a halo that keeps it visible on any colour.
void draw_outline(QPainter& painter, const QRectF& area, const QColor& color, double width,
                  const Theme& theme);

}  // namespace residua::ui
