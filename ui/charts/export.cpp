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
#include "ui/charts/glyphs.h"
#include "ui/charts/painting.h"
#include "ui/charts/record.h"

namespace residua::ui {
namespace {

constexpr QMarginsF kMargins(10, 36, 10, 8);

double scale_of(const ExportOptions& options) { return options.font_points / kUsualPoints; }

QString heading_of(const Figure& figure, const ExportOptions& options) {
  // XML forbids control characters.
  return options.title ? qt(printable(options.title->toStdString())) : figure.caption().title;
}

QMarginsF margins_of(const Figure& figure, const ExportOptions& options) {
  const bool headed =
      !heading_of(figure, options).isEmpty() || !figure.caption().provenance.interventions.empty();
  return headed ? kMargins : QMarginsF(10, 8, 10, 8);
}

QSizeF page_inches(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = options.inches.value_or((natural_inches(figure) * scale_of(options))
                                                    .expandedTo({1, 1})
                                                    .boundedTo({kMaxInches, kMaxInches}));
  const auto in_range = [](double side) { return side >= 1 && side <= kMaxInches; };
  if (in_range(inches.width()) && in_range(inches.height())) return inches;
  throw Error(fmt::format("A figure of {:g} by {:g} inches is out of range", inches.width(),
                          inches.height()),
              fmt::format("Make each side from 1 to {:g} inches", kMaxInches));
}

void paint_heading(QPainter& painter, const Figure& figure, const QString& heading,
                   const QRectF& area) {
  const Theme& theme = Theme::light();
  int title_size = 13;
  while (title_size > 11 &&
         QFontMetricsF(text_font(title_size, true)).horizontalAdvance(heading) > area.width())
    --title_size;
  painter.setFont(text_font(title_size, true));
  painter.setPen(theme.text);
  const QFontMetricsF metrics(painter.font());
  QString first = heading;
  while (metrics.horizontalAdvance(first) > area.width() && first.contains(' '))
    first = first.section(' ', 0, -2);
  const bool wraps = first != heading;
  const auto draw_line = [&](const QString& line, double y) {
    draw_text(painter, {area.left(), y}, metrics.elidedText(line, Qt::ElideRight, area.width()),
              Qt::AlignLeft);
  };
  draw_line(first, wraps ? 8 : 18);
  if (wraps) draw_line(heading.mid(first.size() + 1), 20);
  // Only the name: a local model's whole path is of no use to a reader.
  const std::string& source = figure.caption().provenance.model;
  QString model = qt(printable(source)).section('/', -1, -1, QString::SectionSkipEmpty);
  for (const std::string& each : figure.caption().provenance.interventions)
    model += ", " + qt(each);
  painter.setFont(text_font(11));
  painter.setPen(theme.muted);
  if (metrics.horizontalAdvance(heading + model) + 16 < area.width()) {
    draw_text(painter, {area.right(), 18}, model, Qt::AlignRight);
  } else if (!figure.caption().provenance.interventions.empty()) {
    // A reader must not take it for the model's own behaviour.
    painter.setFont(text_font(9));
    draw_text(painter, {area.left(), 31},
              QFontMetricsF(painter.font()).elidedText(model, Qt::ElideRight, area.width()),
              Qt::AlignLeft);
  }
}

void paint_page(QPainter& painter, const Figure& figure, QSizeF inches,
                const ExportOptions& options) {
  Theme theme = Theme::light();
  theme.colors = options.colors;
  const QRectF page({}, inches * kLayoutDpi / scale_of(options));
  const QRectF area = page.marginsRemoved(margins_of(figure, options));
  if (area.width() < 60 || area.height() < 24)
    throw Error("The figure has no room at this size", "Make it larger, or its font smaller");
  painter.scale(scale_of(options), scale_of(options));
  painter.setRenderHints(QPainter::TextAntialiasing | QPainter::LosslessImageRendering);
  painter.fillRect(page, theme.surface);
  if (area.top() == kMargins.top())
    paint_heading(painter, figure, heading_of(figure, options), area);
  painter.translate(area.topLeft());
  figure.paint(painter, {theme, area.size(), options.zoom, true});
}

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
    paint_page(painter, figure, inches, options);
  }
  // Qt rounds the size to whole pixels.
  QString text = QString::fromUtf8(buffer.data());
  const auto size = QRegularExpression(R"(<svg width="[^"]*" height="[^"]*")").match(text);
  QByteArray svg =
      text.replace(size.capturedStart(), size.capturedLength(),
                   QString(R"(<svg width="%1mm" height="%2mm" style="font-variant-ligatures:none")")
                       .arg(inches.width() * kMillimetresAnInch)
                       .arg(inches.height() * kMillimetresAnInch))
          .toUtf8();
  const auto fill = [&](const QByteArray& tag, const char* placeholder, const QString& words) {
    svg.replace("<" + tag + ">" + placeholder, "<" + tag + ">" + words.toHtmlEscaped().toUtf8());
  };
  fill("title", "TITLE", heading_of(figure, options));
  fill("desc", "PROVENANCE", options.bare ? QString() : provenance_text(figure));
  if (!options.bare)
    svg.insert(svg.lastIndexOf("</svg>"),
               R"(<metadata id="residua">)" + record_of(figure, options) + "</metadata>\n");
  svg.replace(R"(font-family="Inter")", R"(font-family="Inter, Helvetica, Arial, sans-serif")");
  svg.replace(R"(font-family="DejaVu Sans Mono")",
              R"(font-family="DejaVu Sans Mono, Menlo, Consolas, monospace")");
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
  writer.setTitle(heading_of(figure, options));
  if (!options.bare) writer.setCreator("Residua " + provenance_text(figure));
  {
    QPainter painter(&writer);
    paint_page(painter, figure, inches, options);
  }
  return buffer.data();
}

QByteArray png_bytes(const Figure& figure, const ExportOptions& options) {
  QImage image = render_image(figure, options);
  if (!options.bare) {
    image.setText("Title", heading_of(figure, options));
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

QSizeF natural_inches(const Figure& figure) {
  const QSizeF inches = figure.natural_size().grownBy(kMargins) / kLayoutDpi;
  const auto tidy = [](double side) {
    return std::clamp(std::ceil(side * 10) / 10, 1.0, kMaxInches);
  };
  return {tidy(inches.width()), tidy(inches.height())};
}

QSizeF inches_at_width(const Figure& figure, double width, const ExportOptions& options) {
  const QMarginsF margins = margins_of(figure, options);
  const double units_an_inch = kLayoutDpi / scale_of(options);
  const double room = std::max(width * units_an_inch - margins.left() - margins.right(), 60.0);
  const QSizeF natural = figure.natural_size();
  const double flowed = figure.height_for({Theme::light(), {room, 0}, options.zoom, true});
  const double height = flowed > 0
                            ? flowed
                            : std::clamp(natural.height() * room / natural.width(),
                                         std::min(natural.height(), 240.0), natural.height() * 1.3);
  return {
      width,
      std::clamp(std::ceil((height + margins.top() + margins.bottom()) / units_an_inch * 100) / 100,
                 1.0, kMaxInches)};
}

QSizeF figure_area(const Figure& figure, const ExportOptions& options) {
  return (page_inches(figure, options) * kLayoutDpi / scale_of(options))
      .shrunkBy(margins_of(figure, options));
}

QString shortfall(const Figure& figure, const ExportOptions& options) {
  const Frame frame{Theme::light(), figure_area(figure, options).expandedTo({60, 24}), options.zoom,
                    true};
  const QStringList missing = missing_glyphs([&](QPainter& painter) {
    figure.paint(painter, frame);
    draw_text(painter, {}, heading_of(figure, options), Qt::AlignLeft);
  });
  if (!missing.isEmpty()) {
    return "No installed font has " + missing.first(std::min<Index>(missing.size(), 3)).join(", ") +
           (missing.size() > 3 ? QString(" or %1 more").arg(missing.size() - 3) : "") +
           ", so a box is drawn. Install one for that script, such as Noto.";
  }
  if (figure.height_for(frame) > frame.size.height() * 1.05)
    return "Its text is shrunk to fit. Make it taller to keep the font size.";
  if (options.colors.limit && !figure.color_range())
    return "This figure has no colour range to set.";
  return figure.omission(frame);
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
    paint_page(painter, figure, inches, options);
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
    if (options.each_row && !figure.caption().write_rows)
      throw Error("This figure has no rows of a task to write", "Leave out --each-row");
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
