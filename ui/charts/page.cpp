#include "ui/charts/page.h"

#include <QFontDatabase>
#include <QPainter>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "ui/charts/heading.h"
#include "ui/charts/panels.h"

namespace residua::ui {
namespace {

constexpr double kPageMargin = 2;
constexpr double kWidestLikelyInches = 48;
constexpr QSizeF kLeastArea(60, 24);

double axis_points_of(const ExportOptions& options) {
  return options.annotation.font.axis_points.value_or(options.font_points);
}

double scale_of(const ExportOptions& options) { return axis_points_of(options) / kUsualPoints; }

Theme theme_of(const ExportOptions& options) {
  Theme theme = Theme::print();
  const FontChoice& font = options.annotation.font;
  theme.colors = options.colors;
  if (!font.family.isEmpty()) theme.type.family = theme.type.token_family = font.family;
  // Qt's fonts come in whole pixels. Rounding up keeps a journal's least size.
  const auto size_of = [&](double points) {
    return static_cast<int>(
        std::ceil(Typeface::kAxisSize * points / axis_points_of(options) - 0.05));
  };
  if (font.title_points) theme.type.title_size = size_of(*font.title_points);
  if (font.tick_points) theme.type.tick_size = size_of(*font.tick_points);
  return theme;
}

// A page's heading, and the frame that it leaves for the figure. With no height, the frame has
// none.
struct PageLayout {
  PageLayout(const Figure& figure, QSizeF inches, const ExportOptions& options)
      : theme(theme_of(options)),
        inside(inches * kLayoutDpi / scale_of(options) - 2 * QSizeF(kPageMargin, kPageMargin)),
        heading(figure.caption(), options.title, theme, inside.width()),
        frame{theme,
              {inside.width(), inches.height() > 0 ? inside.height() - heading.height() : 0},
              options.zoom,
              true,
              options.annotation} {}
  PageLayout(const PageLayout&) = delete;
  PageLayout& operator=(const PageLayout&) = delete;
  ~PageLayout() = default;

  Theme theme;
  QSizeF inside;
  Heading heading;
  Frame frame;
};

}  // namespace

QSizeF natural_inches(const Figure& figure) {
  const QSizeF inches = figure.natural_size().grownBy({10, 36, 10, 8}) / kLayoutDpi;
  const auto tidy = [](double side) {
    return std::clamp(std::ceil(side * 10) / 10, 1.0, kMaxInches);
  };
  return {tidy(inches.width()), inches_at_width(figure, tidy(inches.width()), {}).height()};
}

QSizeF inches_at_width(const Figure& figure, double width, const ExportOptions& options) {
  PageLayout page(figure, {width, 0}, options);
  page.frame.size.setWidth(std::max(page.frame.size.width(), kLeastArea.width()));
  const double height =
      figure.preferred_height(page.frame) + page.heading.height() + 2 * kPageMargin;
  return {width, std::clamp(std::ceil(height * scale_of(options) / kLayoutDpi * 100) / 100, 1.0,
                            kMaxInches)};
}

QSizeF page_inches(const Figure& figure, const ExportOptions& options) {
  const QSizeF inches =
      options.inches
          ? *options.inches
          : inches_at_width(
                figure,
                std::clamp(natural_inches(figure).width() * scale_of(options), 1.0, kMaxInches),
                options);
  const auto in_range = [](double side) { return side >= 1 && side <= kMaxInches; };
  if (in_range(inches.width()) && in_range(inches.height())) return inches;
  throw Error(fmt::format("A figure of {:g} by {:g} inches is out of range", inches.width(),
                          inches.height()),
              fmt::format("Make each side from 1 to {:g} inches", kMaxInches));
}

void paint_page(QPainter& painter, const Figure& figure, const ExportOptions& options) {
  const QSizeF inches = page_inches(figure, options);
  const PageLayout page(figure, inches, options);
  if (page.frame.size != page.frame.size.expandedTo(kLeastArea))
    throw Error("The figure has no room at this size", "Make it larger, or its font smaller");
  painter.setRenderHints(QPainter::TextAntialiasing | QPainter::LosslessImageRendering);
  painter.fillRect(QRectF({}, inches * kLayoutDpi), page.theme.surface);
  painter.scale(scale_of(options), scale_of(options));
  painter.translate(kPageMargin, kPageMargin);
  page.heading.paint(painter, {});
  painter.translate(0, page.heading.height());
  paint_figure(painter, figure, page.frame);
}

void check_annotation(const Figure& figure, const Annotation& annotation) {
  if (const QString& family = annotation.font.family;
      !family.isEmpty() && !QFontDatabase::hasFamily(family))
    throw Error("The font '" + excerpt(family.toStdString()) + "' is not installed",
                "Install it, or name one that fc-list shows. Inter is built in");
  const AxisTitles own = figure.axis_titles();
  const AxisTitles& given = annotation.titles;
  if ((given.x && !own.x) || (given.y && !own.y) || (given.bar && !own.bar))
    throw Error(given.bar && !own.bar ? "This figure has no colour bar to reword"
                                      : "This figure has no such axis to reword",
                "");
  for (const QString& name : annotation.hidden) {
    if (const QStringList names = figure.series_names(); !names.contains(name))
      throw Error(
          "This figure has no series named '" + excerpt(printable(name.toStdString())) + "'",
          names.isEmpty() ? "" : "It has: " + names.join("; ").toStdString());
  }
  QStringList parts = annotation.outlines;
  for (const auto& label : annotation.labels) parts << label.first;
  if (!parts.isEmpty() && !panels_of(figure).first.empty())
    throw Error("A figure of several panels has no parts of its own to label or outline",
                "Annotate each panel first, in the window or with restyle");
  const Frame whole{Theme::print(), figure.natural_size(), kWholeFigure, true};
  for (const QString& part : parts) {
    if (!figure.locate(part, whole).isEmpty()) continue;
    throw Error(
        "This figure has no part named '" + excerpt(printable(part.toStdString())) + "'",
        "Name a head (L5H1), a point or a row by its label or number (#3), or in a matrix a "
        "cell (3,7), a row (3,*) or a column (*,7)");
  }
}

QString shortfall(const Figure& figure, const ExportOptions& options) {
  PageLayout page(figure, page_inches(figure, options), options);
  page.frame.size = page.frame.size.expandedTo(kLeastArea);
  const QStringList missing = ink_of([&](QPainter& painter) {
                                page.heading.paint(painter, {});
                                paint_figure(painter, figure, page.frame);
                              }).missing_glyphs;
  if (!missing.isEmpty()) {
    return "No installed font has " + missing.first(std::min<Index>(missing.size(), 3)).join(", ") +
           (missing.size() > 3 ? QString(" or %1 more").arg(missing.size() - 3) : "") +
           ", so a box is drawn. Install one for that script, such as Noto.";
  }
  if (!QFontDatabase::hasFamily(page.theme.type.family))
    return "The font " + page.theme.type.family + " is not installed, so another is drawn.";
  if (options.inches && options.inches->width() > kWidestLikelyInches)
    return QString("It is %1 inches wide. If you meant millimetres, give that unit.")
        .arg(options.inches->width());
  if (figure.height_for(page.frame) > page.frame.size.height() * 1.05)
    return "Its text is shrunk to fit. Make it taller to keep the font size.";
  if (options.colors.limit && !figure.color_range())
    return "This figure has no colour range to set.";
  return figure.omission(page.frame);
}

}  // namespace residua::ui
