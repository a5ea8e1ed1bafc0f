#include "ui/charts/glyphs.h"

#include <QImage>
#include <QPaintEngine>
#include <QPainter>
#include <set>

namespace residua::ui {
namespace {

// Draws nothing.
class GlyphChecker final : public QPaintEngine {
 public:
  GlyphChecker() : QPaintEngine(AllFeatures) {}

  void drawTextItem(const QPointF&, const QTextItem& item) override {
    const QFontMetricsF metrics(painter()->font());
    for (const char32_t each : item.text().toUcs4()) {
      const bool has_ink = QChar::isPrint(each) && !QChar::isSpace(each) && !QChar::isMark(each);
      if (each >= 128 && has_ink && !metrics.inFontUcs4(each)) missing.insert(each);
    }
  }

  bool begin(QPaintDevice*) override { return true; }
  bool end() override { return true; }
  Type type() const override { return User; }
  void updateState(const QPaintEngineState&) override {}
  void drawPath(const QPainterPath&) override {}
  void drawPolygon(const QPointF*, int, PolygonDrawMode) override {}
  void drawPolygon(const QPoint*, int, PolygonDrawMode) override {}
  void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override {}
  void drawImage(const QRectF&, const QImage&, const QRectF&, Qt::ImageConversionFlags) override {}

  std::set<char32_t> missing;
};

// An image, for its resolution.
struct CheckedPage final : QImage {
  CheckedPage() : QImage(1, 1, Format_RGB32) {}
  int devType() const override { return QInternal::UnknownDevice; }
  QPaintEngine* paintEngine() const override { return &checker; }

  mutable GlyphChecker checker;
};

}  // namespace

QStringList missing_glyphs(const std::function<void(QPainter&)>& paint) {
  CheckedPage page;
  {
    QPainter painter(&page);
    paint(painter);
  }
  QStringList names;
  for (const char32_t each : page.checker.missing)
    names << QString("U+%1").arg(uint{each}, 4, 16, QChar('0')).toUpper();
  return names;
}

}  // namespace residua::ui
