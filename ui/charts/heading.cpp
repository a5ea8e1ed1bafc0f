#include "ui/charts/heading.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"

namespace residua::ui {

QString title_of(const Caption& caption, const std::optional<QString>& title) {
  return title ? qt(printable(title->toStdString())) : caption.title;
}

Heading::Heading(const Caption& caption, const std::optional<QString>& title, const Theme& theme,
                 double width, ModelName name)
    : theme_(theme), width_(width) {
  const QFont font = theme.font(theme.type.title_size, true);
  title_ = wrapped(font, title_of(caption, title), width, 4);
  // Only the name: a local model's whole path is of no use to a reader.
  QStringList source{
      qt(printable(caption.provenance.model)).section('/', -1, -1, QString::SectionSkipEmpty)};
  for (const std::string& each : caption.provenance.interventions) source << qt(each);
  const QString text = source.join(", ");
  const bool is_changed = source.size() > 1;
  if (!is_changed && (title_.isEmpty() || name == ModelName::Never)) return;
  if (!title_.isEmpty() &&
      text_width(font, title_.back()) + text_width(theme.tick_font(), text) + 12 < width) {
    beside_ = text;
  } else if (is_changed || name == ModelName::Always) {
    below_ = wrapped(theme.tick_font(), text, width, 2);
  }
}

double Heading::height() const {
  const double lines = static_cast<double>(title_.size()) * (theme_.type.title_size + 2) +
                       static_cast<double>(below_.size()) * line_height(theme_.tick_font());
  return lines > 0 ? lines + 4 : 0;
}

void Heading::paint(QPainter& painter, QPointF corner) const {
  const auto draw_lines = [&](const QStringList& lines, const QFont& font, const QColor& color) {
    painter.setFont(font);
    painter.setPen(color);
    for (const QString& line : lines) {
      draw_text(painter, corner + QPointF(0, 0.46 * line_height(font)), line, Qt::AlignLeft);
      corner.ry() += line_height(font);
    }
  };
  draw_lines(title_, theme_.font(theme_.type.title_size, true), theme_.text);
  const QPointF end = corner + QPointF(width_, -0.5 * (theme_.type.title_size + 1));
  draw_lines(below_, theme_.tick_font(), theme_.muted);
  draw_text(painter, end, beside_, Qt::AlignRight);
}

}  // namespace residua::ui
