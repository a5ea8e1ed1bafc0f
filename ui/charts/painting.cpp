#include "ui/charts/painting.h"

#include <QPaintEngine>
#include <QPainter>
#include <QRegularExpression>
#include <map>

namespace residua::ui {
namespace {

// Pixels to a layout unit, for images inside SVG and PDF: 288 dpi.
constexpr double kVectorDensity = 3;

bool is_vector(const QPainter& painter) {
  return painter.paintEngine()->type() != QPaintEngine::Raster;
}

QImage pooled_image(const PatternCells& pattern, CellRange queries, CellRange keys, QSize size,
                    const ColorScale& scale, QRgb blank) {
  QImage image(size, QImage::Format_RGB32);
  std::vector<Index> edges(size.width() + 1);
  for (int x = 0; x <= size.width(); ++x) edges[x] = x * keys.count / size.width();
  std::vector<float> columns(keys.count);
  for (int y = 0; y < size.height(); ++y) {
    const Index top = queries.first + y * queries.count / size.height();
    const Index bottom = queries.first + (y + 1) * queries.count / size.height();
    const Index seen = std::clamp<Index>(bottom - keys.first, 0, keys.count);
    std::ranges::fill(columns, 0);
    for (Index query = top; query < bottom; ++query) {
      const float* row = pattern.values->data() + query * pattern.side + keys.first;
      for (Index key = 0; key < seen; ++key) columns[key] = std::max(columns[key], row[key]);
    }
    auto* line = reinterpret_cast<QRgb*>(image.scanLine(y));
    int x = 0;
    for (; x < size.width() && edges[x] < seen; ++x) {
      line[x] = scale.color(
          *std::max_element(columns.begin() + edges[x], columns.begin() + edges[x + 1]));
    }
    std::fill(line + x, line + size.width(), blank);
  }
  return image;
}

}  // namespace

double nice_step(double rough) {
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= rough * 0.999) return factor * power;
  }
  return 10 * power;
}

double text_width(const QFont& font, const QString& text) {
  using Key = std::tuple<int, bool, QString, QString>;
  thread_local std::map<Key, double> widths;
  if (widths.size() > 20'000) widths.clear();
  const auto [entry, is_new] =
      widths.try_emplace({font.pixelSize(), font.bold(), text, font.family()});
  if (is_new) entry->second = QFontMetricsF(font).horizontalAdvance(text);
  return entry->second;
}

double widest(const QFont& font, const QStringList& texts) {
  double most = 0;
  for (const QString& text : texts) most = std::max(most, text_width(font, text));
  return most;
}

QString elided(const QFont& font, const QString& text, double room) {
  if (text_width(font, text) <= room + 0.01) return text;
  return QFontMetricsF(font).elidedText(text, Qt::ElideRight, room);
}

QStringList wrapped(const QFont& font, const QString& text, double room, Index most_lines) {
  if (text.isEmpty()) return {};
  if (text_width(font, text) <= room) return {text};
  QStringList lines;
  // A whole number stays with the word before it, as in "MLP 0".
  static const QRegularExpression breaks(R"( (?!\d+(?:[ ,]|$)))");
  for (const QString& word : text.split(breaks)) {
    const bool joins = !lines.isEmpty() && (lines.size() == most_lines ||
                                            text_width(font, lines.back() + " " + word) <= room);
    joins ? void(lines.back() += " " + word) : lines.append(word);
  }
  for (QString& line : lines) line = elided(font, line, room);
  return lines;
}

QColor with_opacity(QColor color, double opacity) {
  color.setAlphaF(static_cast<float>(opacity));
  return color;
}

std::optional<QLineF> clipped(const QLineF& line, const QRectF& box) {
  double enters = 0;
  double leaves = 1;
  for (const auto& [start, run, low, high] :
       {std::array{line.x1(), line.dx(), box.left(), box.right()},
        std::array{line.y1(), line.dy(), box.top(), box.bottom()}}) {
    if (run == 0 && (start < low || start > high)) return std::nullopt;
    if (run == 0) continue;
    const auto [first, last] = std::minmax({(low - start) / run, (high - start) / run});
    enters = std::max(enters, first);
    leaves = std::min(leaves, last);
  }
  if (!(enters <= leaves)) return std::nullopt;
  return QLineF(enters == 0 ? line.p1() : line.pointAt(enters),
                leaves == 1 ? line.p2() : line.pointAt(leaves));
}

void draw_text(QPainter& painter, QPointF anchor, const QString& text, Qt::Alignment alignment) {
  const double share = alignment == Qt::AlignRight ? 1 : alignment == Qt::AlignHCenter ? 0.5 : 0;
  const double shift = share == 0 ? 0 : share * text_width(painter.font(), text);
  painter.drawText(anchor + QPointF(-shift, QFontMetricsF(painter.font()).capHeight() / 2), text);
}

void draw_upright_text(QPainter& painter, QPointF anchor, const QString& text,
                       Qt::Alignment alignment) {
  painter.save();
  painter.translate(anchor);
  painter.rotate(-90);
  draw_text(painter, {}, text, alignment);
  painter.restore();
}

QString shortened(const QString& text, Index length) {
  if (text.size() <= length) return text;
  return text.left(length - (text[length - 1].isLowSurrogate() ? 2 : 1)) + "…";
}

QString error_text(double error) {
  return std::isnan(error) ? QString() : " ± " + significant(error, 3) + " (standard error)";
}

QString named_token(const QString& label, Index position) {
  return shortened(label, 24) + QString(" (%1)").arg(position);
}

CellRange CellRange::in_view(double start, double length, Index total) {
  const auto whole = static_cast<double>(total);
  const Index count = std::clamp<Index>(std::llround(length * whole), 1, total);
  return {std::clamp<Index>(std::llround(start * whole), 0, total - count), count};
}

CellLayout::CellLayout(const QRectF& area, const QRectF& zoom, Index n_rows, Index n_cols)
    : plot(area),
      rows(CellRange::in_view(zoom.y(), zoom.height(), n_rows)),
      cols(CellRange::in_view(zoom.x(), zoom.width(), n_cols)) {}

QSizeF CellLayout::pitch() const {
  return {plot.width() / static_cast<double>(cols.count),
          plot.height() / static_cast<double>(rows.count)};
}

double CellLayout::x_of(Index col) const {
  return plot.left() + static_cast<double>(col - cols.first) * pitch().width();
}

double CellLayout::y_of(Index row) const {
  return plot.top() + static_cast<double>(row - rows.first) * pitch().height();
}

Index CellLayout::col_at(double x) const {
  return cols.first + static_cast<Index>(std::floor((x - plot.left()) / pitch().width()));
}

Index CellLayout::row_at(double y) const {
  return rows.first + static_cast<Index>(std::floor((y - plot.top()) / pitch().height()));
}

QRectF CellLayout::cell(Index row, Index col) const {
  return rows.contains(row) && cols.contains(col) ? QRectF({x_of(col), y_of(row)}, pitch())
                                                  : QRectF();
}

QRectF CellLayout::band(std::optional<Index> row, std::optional<Index> col) const {
  if (!row && !col) return {};
  QRectF area = cell(row.value_or(rows.first), col.value_or(cols.first));
  if (area.isEmpty()) return {};
  if (!row) area.setHeight(plot.height());
  if (!col) area.setWidth(plot.width());
  return area;
}

void draw_pattern(QPainter& painter, const QRectF& area, const PatternCells& pattern,
                  CellRange queries, CellRange keys, const ColorScale& scale, const QColor& blank) {
  draw_cells(painter, area, keys.count, queries.count, [&](QSize size) {
    return pooled_image(pattern, queries, keys, size, scale, blank.rgb());
  });
}

void draw_image(QPainter& painter, const QRectF& area, const QImage& image) {
  // In a PDF, an image takes the opacity of the brush, so the brush must be opaque.
  painter.save();
  painter.setBrush(Qt::black);
  painter.drawImage(area, image);
  painter.restore();
}

void draw_cells(QPainter& painter, const QRectF& area, Index cols, Index rows,
                const std::function<QImage(QSize)>& make_image) {
  const bool vector = is_vector(painter);
  const QSizeF pixels = area.size() * (vector ? kVectorDensity : painter.deviceTransform().m11());
  const auto cells = [](double room, Index count) {
    return static_cast<int>(std::clamp<Index>(static_cast<Index>(room), 1, count));
  };
  const QSize size(cells(pixels.width(), cols), cells(pixels.height(), rows));
  QImage image = make_image(size);
  // Viewers smooth a small image when they enlarge it, so it is enlarged here.
  if (vector)
    image = image.scaled(
        size.width() * std::max(1, static_cast<int>(pixels.width()) / size.width()),
        size.height() * std::max(1, static_cast<int>(pixels.height()) / size.height()));
  draw_image(painter, area, image);
}

}  // namespace residua::ui
