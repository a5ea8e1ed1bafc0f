#include "ui/widgets/control_row.h"

#include <QEvent>

namespace residua::ui {
namespace {

constexpr int kControlGap = 11;
constexpr int kControlLine = 29;
constexpr int kControlLineGap = 5;

int natural_width(const QWidget& control) {
  return std::clamp(control.sizeHint().width(), control.minimumWidth(), control.maximumWidth());
}

}  // namespace

ControlRow::ControlRow(QWidget* tabs, std::vector<QWidget*> controls)
    : tabs_(tabs), controls_(std::move(controls)) {
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  if (tabs_ != nullptr) tabs_->setParent(this);
  for (QWidget* control : controls_) control->setParent(this);
}

bool ControlRow::event(QEvent* event) {
  const QEvent::Type type = event->type();
  if (type == QEvent::Show ||
      (isVisible() && (type == QEvent::Resize || type == QEvent::LayoutRequest)))
    arrange();
  return QWidget::event(event);
}

void ControlRow::arrange() {
  std::vector<QWidget*> shown = controls_;
  std::erase_if(shown, std::mem_fn(&QWidget::isHidden));
  QPoint next;
  int height = 0;
  const auto place = [&](QWidget* control) {
    const QSize size(natural_width(*control), std::min(control->sizeHint().height(), kControlLine));
    if (next.x() > 0 && next.x() + size.width() > width()) next = {0, height + kControlLineGap};
    control->setGeometry({next + QPoint(0, (kControlLine - size.height()) / 2), size});
    next.rx() += size.width() + kControlGap;
    height = next.y() + kControlLine;
  };
  if (tabs_ != nullptr) {
    place(tabs_);
    int needed = -kControlGap;
    for (const QWidget* control : shown) needed += natural_width(*control) + kControlGap;
    next.setX(next.x() + needed <= width() ? width() - needed : width());
  }
  std::ranges::for_each(shown, place);
  if (std::exchange(height_, height) != height) updateGeometry();
}

}  // namespace residua::ui
