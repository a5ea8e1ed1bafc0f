#include "ui/charts/ink.h"

#include <QFontMetricsF>
#include <QImage>
#include <QPaintEngine>
#include <QPainterPath>
#include <set>

namespace residua::ui {
namespace {

class InkRecorder final : public QPaintEngine {
 public:
  InkRecorder() : QPaintEngine(AllFeatures) {}

  void drawTextItem(const QPointF& at, const QTextItem& item) override {
    const QFont font = painter()->font();
    const QFontMetricsF metrics(font);
    const QString text = item.text();
    for (const char32_t each : text.toUcs4()) {
      const bool has_ink = QChar::isPrint(each) && !QChar::isSpace(each) && !QChar::isMark(each);
      if (each >= 128 && has_ink && !metrics.inFontUcs4(each)) missing.insert(each);
    }
    if (text.trimmed().isEmpty()) return;
    // Metrics are rounded to whole pixels, so they are taken from a larger font.
    constexpr int kEnlarged = 16;
    QFont large = font;
    large.setPixelSize(font.pixelSize() * kEnlarged);
    const QRectF tight = QFontMetricsF(large).tightBoundingRect(text);
    const QRectF box(at + tight.topLeft() / kEnlarged, tight.size() / kEnlarged);
    ink.texts.push_back({text, place().mapRect(box), font.family(),
                         font.pixelSize() * std::sqrt(std::abs(place().determinant()))});
  }

  void drawPath(const QPainterPath& path) override {
    if (painter()->brush().style() != Qt::NoBrush) return;
    for (const QPolygonF& line : path.toSubpathPolygons())
      drawPolygon(line.data(), static_cast<int>(line.size()), PolylineMode);
  }

  void drawPolygon(const QPointF* points, int count, PolygonDrawMode mode) override {
    for (int i = 1; mode == PolylineMode && i < count; ++i)
      ink.curves.push_back(place().map(QLineF(points[i - 1], points[i])));
  }

  void drawEllipse(const QRectF& box) override {
    if (painter()->brush().style() != Qt::NoBrush) ink.dots.push_back(place().mapRect(box));
  }

  bool begin(QPaintDevice*) override { return true; }
  bool end() override { return true; }
  Type type() const override { return User; }
  void updateState(const QPaintEngineState&) override {}
  void drawLines(const QLineF*, int) override {}
  void drawRects(const QRectF*, int) override {}
  void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override {}
  void drawImage(const QRectF&, const QImage&, const QRectF&, Qt::ImageConversionFlags) override {}
  using QPaintEngine::drawEllipse;
  using QPaintEngine::drawLines;
  using QPaintEngine::drawPolygon;
  using QPaintEngine::drawRects;

  Ink ink;
  std::set<char32_t> missing;

 private:
  const QTransform& place() const { return painter()->worldTransform(); }
};

// It is an image so that it has a resolution.
struct RecordedPage final : QImage {
  RecordedPage() : QImage(1, 1, Format_RGB32) {}
  int devType() const override { return QInternal::UnknownDevice; }
  QPaintEngine* paintEngine() const override { return &recorder; }

  mutable InkRecorder recorder;
};

}  // namespace

Ink ink_of(const std::function<void(QPainter&)>& paint) {
  RecordedPage page;
  {
    QPainter painter(&page);
    paint(painter);
  }
  Ink ink = std::move(page.recorder.ink);
  for (const char32_t each : page.recorder.missing)
    ink.missing_glyphs << QString("U+%1").arg(uint{each}, 4, 16, QChar('0')).toUpper();
  return ink;
}

}  // namespace residua::ui
