#pragma once

#include <QLineF>
#include <QRectF>
#include <QStringList>
#include <functional>
#include <vector>

class QPainter;

namespace residua::ui {

struct InkedText {
  QString text;
  QRectF box;  ///< Tight round its letters.
  QString family;
  double size = 0;  ///< Of its font, once any scaling is applied.
};

/// What some painting puts on a page, and where.
struct Ink {
  std::vector<InkedText> texts;
  std::vector<QLineF> curves;  ///< The pieces of every wire and every line of data.
  std::vector<QRectF> dots;
  QStringList missing_glyphs;  ///< Characters that no installed font has, written like U+0E01.
};

/// Runs `paint` with a painter that draws nothing.
Ink ink_of(const std::function<void(QPainter&)>& paint);

}  // namespace residua::ui
