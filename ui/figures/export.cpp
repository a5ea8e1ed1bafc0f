#include "ui/figures/export.h"

#include <QBuffer>
#include <QPageSize>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "ui/figures/painting.h"

namespace residua::ui {
namespace {

constexpr QMarginsF kMargins(10, 36, 10, 8);

QSizeF page_inches(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = options.inches.value_or(natural_inches(figure));
  const auto in_range = [](double side) { return side >= 1 && side <= kMaxInches; };
  if (in_range(inches.width()) && in_range(inches.height())) return inches;
  throw Error(fmt::format("A figure of {:g} by {:g} inches is out of range", inches.width(),
                          inches.height()),
              fmt::format("Make each side from 1 to {:g} inches", kMaxInches));
}

void paint_page(QPainter& painter, const Figure& figure, QSizeF page, const QRectF& zoom) {
  const Theme& theme = Theme::light();
  const QRectF area = QRectF({}, page).marginsRemoved(kMargins);
  painter.setRenderHints(QPainter::TextAntialiasing | QPainter::LosslessImageRendering);
  painter.fillRect(QRectF({}, page), theme.surface);

  int title_size = 13;
  while (title_size > 9 &&
         QFontMetricsF(text_font(title_size, true)).horizontalAdvance(figure.caption().title) >
             area.width())
    --title_size;
  painter.setFont(text_font(title_size, true));
  painter.setPen(theme.text);
  const QFontMetricsF metrics(painter.font());
  const QString title = metrics.elidedText(figure.caption().title, Qt::ElideRight, area.width());
  draw_text(painter, {area.left(), 18}, title, Qt::AlignLeft);
  // Only the name: a local model's whole path is of no use to a reader.
  const std::string& source = figure.caption().provenance.model;
  QString model = qt(printable(source)).section('/', -1, -1, QString::SectionSkipEmpty);
  for (const std::string& each : figure.caption().provenance.interventions)
    model += ", " + qt(each);
  painter.setFont(text_font(11));
  painter.setPen(theme.muted);
  if (metrics.horizontalAdvance(title + model) + 16 < area.width()) {
    draw_text(painter, {area.right(), 18}, model, Qt::AlignRight);
  } else if (!figure.caption().provenance.interventions.empty()) {
    // A reader must not take it for the model's own behaviour.
    painter.setFont(text_font(9));
    draw_text(painter, {area.left(), 31},
              QFontMetricsF(painter.font()).elidedText(model, Qt::ElideRight, area.width()),
              Qt::AlignLeft);
  }
  painter.translate(area.topLeft());
  figure.paint(painter, {theme, area.size(), zoom, true});
}

QString provenance_text(const Figure& figure) {
  // ASCII, so that no character in a model's name can be one that XML forbids.
  return qt(to_json(figure.caption().provenance).dump(-1, ' ', true));
}

QByteArray svg_bytes(const Figure& figure, const ExportOptions& options) {
  const QSizeF page = page_inches(figure, options) * kLayoutDpi;
  QBuffer buffer;
  QSvgGenerator generator;
  generator.setOutputDevice(&buffer);
  generator.setResolution(static_cast<int>(kLayoutDpi));
  generator.setSize(page.toSize());
  generator.setViewBox(QRectF({}, page));
  // Qt versions differ in whether they escape these, so the real texts go in afterwards.
  generator.setTitle("TITLE");
  generator.setDescription("PROVENANCE");
  {
    QPainter painter(&generator);
    paint_page(painter, figure, page, options.zoom);
  }
  QByteArray svg = buffer.data();
  const auto fill = [&](const QByteArray& tag, const char* placeholder, const QString& text) {
    svg.replace("<" + tag + ">" + placeholder, "<" + tag + ">" + text.toHtmlEscaped().toUtf8());
  };
  fill("title", "TITLE", figure.caption().title);
  fill("desc", "PROVENANCE", provenance_text(figure));
  svg.replace(R"(font-family="Inter")", R"(font-family="Inter, Helvetica, Arial, sans-serif")");
  svg.replace(R"(font-family="DejaVu Sans Mono")",
              R"(font-family="DejaVu Sans Mono, Menlo, Consolas, monospace")");
  svg.replace("<image ", R"(<image style="image-rendering:pixelated" )");
  return svg;
}

QByteArray pdf_bytes(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = page_inches(figure, options);
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter writer(&buffer);
  writer.setResolution(static_cast<int>(kLayoutDpi));
  writer.setPageSize(QPageSize(inches, QPageSize::Inch, {}, QPageSize::ExactMatch));
  writer.setPageMargins({});
  writer.setTitle(figure.caption().title);
  writer.setCreator("Residua " + provenance_text(figure));
  {
    QPainter painter(&writer);
    paint_page(painter, figure, inches * kLayoutDpi, options.zoom);
  }
  return buffer.data();
}

QByteArray png_bytes(const Figure& figure, const ExportOptions& options) {
  QImage image = render_image(figure, options);
  image.setText("Title", figure.caption().title);
  image.setText("Provenance", provenance_text(figure));
  QBuffer buffer;
  if (!image.save(&buffer, "PNG")) throw std::bad_alloc();
  return buffer.data();
}

}  // namespace

std::optional<ExportFormat> format_of(const fs::path& path) {
  static const std::map<std::string, ExportFormat> formats{{".svg", ExportFormat::Svg},
                                                           {".pdf", ExportFormat::Pdf},
                                                           {".png", ExportFormat::Png},
                                                           {".csv", ExportFormat::Csv}};
  const auto found = formats.find(ascii_lower(path.extension().string()));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

QSizeF natural_inches(const Figure& figure) {
  const QSizeF inches = figure.natural_size().grownBy(kMargins) / kLayoutDpi;
  const auto tidy = [](double side) {
    return std::clamp(std::ceil(side * 10) / 10, 1.0, kMaxInches);
  };
  return {tidy(inches.width()), tidy(inches.height())};
}

QImage render_image(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = page_inches(figure, options);
  const QSize pixels = (inches * options.dpi).toSize();
  // Qt's painter does not reach past 32,767 pixels.
  if (pixels.isEmpty() || Index{pixels.width()} * pixels.height() > kMaxPixels ||
      std::max(pixels.width(), pixels.height()) > 32767) {
    throw Error(
        fmt::format("An image of {} by {} pixels is past the limit of {} in all and 32,767 a side",
                    grouped(pixels.width()), grouped(pixels.height()), grouped(kMaxPixels)),
        "Lower the size or the dpi, or export SVG or PDF");
  }
  QImage image(pixels, QImage::Format_RGB32);
  if (image.isNull()) throw std::bad_alloc();
  image.fill(Qt::white);
  {
    QPainter painter(&image);
    painter.scale(options.dpi / kLayoutDpi, options.dpi / kLayoutDpi);
    paint_page(painter, figure, inches * kLayoutDpi, options.zoom);
  }
  const int dots_per_metre = qRound(options.dpi / 0.0254);
  image.setDotsPerMeterX(dots_per_metre);
  image.setDotsPerMeterY(dots_per_metre);
  return image;
}

void export_figure(const Figure& figure, const fs::path& path, const ExportOptions& options) {
  const auto format = format_of(path);
  if (!format)
    throw Error(path, "the extension names no format", "End it in .svg, .pdf, .png or .csv");
  if (format == ExportFormat::Csv) {
    CsvWriter csv(path);
    figure.write_data(csv);
    csv.commit();
    return;
  }
  const QByteArray bytes = format == ExportFormat::Svg   ? svg_bytes(figure, options)
                           : format == ExportFormat::Pdf ? pdf_bytes(figure, options)
                                                         : png_bytes(figure, options);
  write_atomically(path, {bytes.data(), static_cast<std::size_t>(bytes.size())});
}

}  // namespace residua::ui
