#include "ui/state/appearance.h"

#include <QApplication>
#include <QFile>
#include <QPainter>
#include <QPalette>
#include <QSettings>
#include <QSvgRenderer>

namespace residua::ui {
namespace {

QByteArray resource(const QString& name) {
  QFile file(":/" + name);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QPalette palette_of(const Theme& theme) {
  QPalette palette(theme.surface, theme.window);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                          QPalette::ToolTipText, QPalette::HighlightedText}) {
    palette.setColor(role, theme.text);
    palette.setColor(QPalette::Disabled, role, mix(theme.muted, theme.surface, 0.4));
  }
  palette.setColor(QPalette::Base, theme.surface);
  palette.setColor(QPalette::AlternateBase, mix(theme.surface, theme.raised, 0.4));
  palette.setColor(QPalette::ToolTipBase, theme.surface);
  palette.setColor(QPalette::Highlight, mix(theme.surface, theme.accent, 0.28));
  palette.setColor(QPalette::PlaceholderText, theme.muted);
  palette.setColor(QPalette::Link, theme.accent);
  return palette;
}

QString style_sheet_of(const Theme& theme) {
  const std::vector<std::pair<const char*, QColor>> colors{
      {"window", theme.window},
      {"surface", theme.surface},
      {"raised", theme.raised},
      {"border", theme.border},
      {"text", theme.text},
      {"muted", theme.muted},
      {"faint", mix(theme.muted, theme.surface, 0.4)},
      {"accent", theme.accent},
      {"tint", mix(theme.surface, theme.accent, 0.14)},
      {"danger", theme.danger},
      {"alarm", mix(theme.surface, theme.danger, 0.1)}};
  QString sheet = QString::fromUtf8(resource("style.qss"));
  for (const auto& [name, color] : colors) sheet.replace(QString("@") + name, color.name());
  return sheet;
}

QPixmap render_icon(QByteArray svg, const QColor& color) {
  QPixmap pixmap(64, 64);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  QSvgRenderer(svg.replace("currentColor", color.name().toLatin1())).render(&painter);
  return pixmap;
}

}  // namespace

Appearance::Appearance() {
  const bool dark_desktop = QApplication::palette().window().color().lightness() < 128;
  install_fonts();
  QApplication::setStyle("Fusion");

  apply(QSettings().value("dark", dark_desktop).toBool());
}

void Appearance::set_dark(bool dark) {
  QSettings().setValue("dark", dark);
  apply(dark);
  emit changed();
}

void Appearance::apply(bool dark) {
  theme_ = dark ? &Theme::dark() : &Theme::light();
  icons_.clear();
  QApplication::setPalette(palette_of(*theme_));
}

QString Appearance::style_sheet() const { return style_sheet_of(*theme_); }

QIcon Appearance::icon(const QString& name) const {
  if (const auto found = icons_.find(name); found != icons_.end()) return found->second;
  const QByteArray svg = resource("icons/" + name + ".svg");
  QIcon icon(render_icon(svg, theme_->muted));
  icon.addPixmap(render_icon(svg, theme_->accent), QIcon::Normal, QIcon::On);
  icon.addPixmap(render_icon(svg, mix(theme_->muted, theme_->window, 0.6)), QIcon::Disabled);
  return icons_[name] = icon;
}

}  // namespace residua::ui
