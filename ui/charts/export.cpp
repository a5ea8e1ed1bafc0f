#include "ui/charts/export.h"

#include <QBuffer>
#include <QPageSize>
#include <QPainter>
#include <QPdfWriter>
#include <QRegularExpression>
#include <QSvgGenerator>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "ui/charts/heading.h"
#include "ui/charts/painting.h"
#include "ui/charts/record.h"

namespace residua::ui {
namespace {

QString provenance_text(const Figure& figure) {
  // ASCII, so that no character in a model's name can be one that XML forbids.
  return qt(to_json(figure.caption().provenance).dump(-1, ' ', true));
}

QByteArray svg_bytes(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = page_inches(figure, options);
  const QSizeF page = inches * kLayoutDpi;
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
    paint_page(painter, figure, options);
  }
  // Qt rounds the size to whole pixels.
  QString text = QString::fromUtf8(buffer.data());
  const auto size = QRegularExpression(R"(<svg width="[^"]*" height="[^"]*")").match(text);
  QByteArray svg =
      text.replace(
              size.capturedStart(), size.capturedLength(),
              QString(
                  R"(<svg width="%1mm" height="%2mm" style="font-variant-ligatures:none;font-kerning:none")")
                  .arg(inches.width() * kMillimetresAnInch)
                  .arg(inches.height() * kMillimetresAnInch))
          .toUtf8();
  const auto fill = [&](const QByteArray& tag, const char* placeholder, const QString& words) {
    svg.replace("<" + tag + ">" + placeholder, "<" + tag + ">" + words.toHtmlEscaped().toUtf8());
  };
  fill("title", "TITLE", title_of(figure.caption(), options.title));
  fill("desc", "PROVENANCE", options.bare ? QString() : provenance_text(figure));
  if (!options.bare)
    svg.insert(svg.lastIndexOf("</svg>"),
               R"(<metadata id="residua">)" + record_of(figure, options) + "</metadata>\n");
  svg.replace(R"(font-family="Inter")", R"(font-family="Inter, Helvetica, Arial, sans-serif")");
  // XML has no way to write these two.
  for (const char* forbidden : {"\uFFFE", "\uFFFF"}) svg.replace(forbidden, "\uFFFD");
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
  writer.setTitle(title_of(figure.caption(), options.title));
  if (!options.bare) writer.setCreator("Residua " + provenance_text(figure));
  {
    QPainter painter(&writer);
    paint_page(painter, figure, options);
  }
  return buffer.data();
}

QByteArray png_bytes(const Figure& figure, const ExportOptions& options) {
  QImage image = render_image(figure, options);
  if (!options.bare) {
    image.setText("Title", title_of(figure.caption(), options.title));
    image.setText("Provenance", provenance_text(figure));
    image.setText("Residua", QString::fromLatin1(record_of(figure, options)));
  }
  QBuffer buffer;
  if (!image.save(&buffer, "PNG")) throw std::bad_alloc();
  return buffer.data();
}

}  // namespace

std::optional<ExportFormat> format_of(const fs::path& path) {
  const std::string extension = ascii_lower(path.extension().string());
  return extension.empty() ? std::nullopt : from_key<ExportFormat>(extension.substr(1));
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
    paint_page(painter, figure, options);
  }
  const int dots_per_metre = qRound(options.dpi / 0.0254);
  image.setDotsPerMeterX(dots_per_metre);
  image.setDotsPerMeterY(dots_per_metre);
  return image;
}

QImage preview_image(const Figure& figure, ExportOptions options, QSizeF room) {
  const QSizeF inches = page_inches(figure, options);
  const double dpi = std::min(room.width() / inches.width(), room.height() / inches.height());
  // It is drawn twice as fine as it is shown, so that small text keeps its shape.
  options.dpi = std::max(static_cast<int>(2 * dpi), 1);
  return render_image(figure, options)
      .scaled(room.toSize(), Qt::KeepAspectRatio, Qt::SmoothTransformation);
}

void export_figure(const Figure& figure, const fs::path& path, const ExportOptions& options) {
  const auto format = format_of(path);
  if (!format)
    throw Error(path, "the extension names no format", "End it in .svg, .pdf, .png or .csv");
  if (format == ExportFormat::Csv) {
    if (options.each_row && !figure.caption().write_rows)
      throw Error("This figure has no rows of a task to write", "Do not ask for each row");
    CsvWriter csv(path);
    options.each_row ? figure.caption().write_rows(csv) : figure.write_data(csv);
    csv.commit();
    return;
  }
  const QByteArray bytes = format == ExportFormat::Svg   ? svg_bytes(figure, options)
                           : format == ExportFormat::Pdf ? pdf_bytes(figure, options)
                                                         : png_bytes(figure, options);
  write_atomically(path, {bytes.data(), static_cast<std::size_t>(bytes.size())});
}

}  // namespace residua::ui
