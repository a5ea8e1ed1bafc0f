#include "ui/charts/figure.h"

#include <QPainter>
#include <QRegularExpression>

#include "ui/charts/ink.h"
#include "ui/charts/label_placer.h"

namespace residua::ui {
namespace {

// The figure at a low resolution, which is enough to tell where its colours are.
QImage small_picture(const Figure& figure, const Frame& frame) {
  const double scale = std::min(240 / std::max(frame.size.width(), frame.size.height()), 0.5);
  QImage picture((frame.size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
  picture.fill(frame.theme.surface);
  QPainter painter(&picture);
  painter.scale(scale, scale);
  figure.paint(painter, frame);
  painter.end();
  return picture;
}

}  // namespace

QRectF Frame::inside(const QMarginsF& own) const {
  const QMarginsF used = margins.value_or(own);
  return {QPointF(used.left(), used.top()), size.shrunkBy(used).expandedTo({8, 8})};
}

double Figure::preferred_height(const Frame& frame) const {
  const double flowed = height_for(frame);
  if (flowed > 0) return flowed;
  const QSizeF natural = natural_size();
  return std::clamp(natural.height() * frame.size.width() / natural.width(),
                    std::min(natural.height(), 0.64 * frame.size.width()), natural.height() * 1.3);
}

QRectF Figure::locate(const QString& part, const Frame& frame) const {
  if (const auto head = head_of_label(part)) return outline({head}, frame);
  bool is_number = false;
  const Index item = part.mid(1).toLongLong(&is_number);
  return part.startsWith('#') && is_number && item >= 0 ? outline({.item = item}, frame) : QRectF();
}

QString Figure::part_of(const Target& target) const {
  return target.item   ? QString("#%1").arg(*target.item)
         : target.head ? qt(target.head->label())
                       : QString();
}

std::optional<HeadId> head_of_label(const QString& label) {
  static const QRegularExpression pattern(R"(^L(\d{1,6})H(\d{1,6})$)",
                                          QRegularExpression::CaseInsensitiveOption);
  const QRegularExpressionMatch match = pattern.match(label);
  if (!match.hasMatch()) return std::nullopt;
  return HeadId{match.captured(1).toInt(), match.captured(2).toInt()};
}

void paint_figure(QPainter& painter, const Figure& figure, Frame frame) {
  const double width = frame.size.width();
  while (frame.exported && figure.height_for(frame) > frame.size.height() + 0.5) frame.size *= 1.03;
  painter.save();
  painter.scale(width / frame.size.width(), width / frame.size.width());
  figure.paint(painter, frame);
  paint_annotation(painter, figure, frame);
  painter.restore();
}

void paint_annotation(QPainter& painter, const Figure& figure, const Frame& frame) {
  const Annotation& annotation = frame.annotation;
  painter.setRenderHint(QPainter::Antialiasing);
  for (const QString& part : annotation.outlines)
    draw_outline(painter, figure.locate(part, frame), frame.theme.text, 1.1, frame.theme);
  if (annotation.labels.empty() || figure.writes_labels()) return;

  const Ink ink = ink_of([&](QPainter& probe) { figure.paint(probe, frame); });
  const std::optional<QMarginsF> margins = figure.margins(frame);
  LabelPlacer placer(margins ? frame.inside(*margins) : QRectF({}, frame.size), frame.theme);
  for (const InkedText& each : ink.texts) placer.keep_clear_of(each.box);
  for (const QLineF& each : ink.curves) placer.keep_clear_of(each);
  for (const QRectF& each : ink.dots) placer.avoid_point(each, 60);
  placer.avoid_colors(small_picture(figure, frame), frame.size);
  // A label inside an outlined row would read as that row's name.
  for (const QString& part : annotation.outlines) placer.avoid(figure.locate(part, frame), 60);
  std::vector<std::pair<QRectF, QString>> labels;
  for (const auto& [part, text] : annotation.labels) {
    if (text.isEmpty()) continue;
    labels.emplace_back(figure.locate(part, frame), text);
    draw_outline(painter, labels.back().first, frame.theme.text, 0.7, frame.theme);
  }
  placer.lead_to_each();
  placer.draw(painter, labels, LabelPlacer::Need::Required);
}

}  // namespace residua::ui
