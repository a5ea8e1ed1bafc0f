#include "ui/widgets/kept_controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QJsonArray>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>

#include "ui/widgets/controls.h"
#include "ui/widgets/figure_canvas.h"

namespace residua::ui {
namespace {

constexpr const char* kKept = "kept";

QString key_of_control(const QWidget& control) {
  const bool figure = qobject_cast<const FigureCanvas*>(&control) != nullptr;
  return (figure ? "Zoom of " : "") + control.accessibleName();
}

QJsonValue value_of(const QWidget* control) {
  if (const auto* segments = dynamic_cast<const Segments*>(control))
    return segments->choices().value(segments->current());
  if (const auto* box = qobject_cast<const QComboBox*>(control)) return box->currentIndex();
  if (const auto* box = qobject_cast<const QCheckBox*>(control)) return box->isChecked();
  if (const auto* box = qobject_cast<const QSpinBox*>(control)) return box->value();
  if (const auto* field = qobject_cast<const QLineEdit*>(control)) return field->text();
  if (const auto* editor = qobject_cast<const QPlainTextEdit*>(control)) return exact_text(*editor);
  const QRectF zoom = qobject_cast<const FigureCanvas*>(control)->zoom();
  return QJsonArray{zoom.x(), zoom.y(), zoom.width(), zoom.height()};
}

void set_value(QWidget* control, const QJsonValue& value) {
  if (auto* segments = dynamic_cast<Segments*>(control)) {
    segments->choose(value.toInt(static_cast<int>(segments->choices().indexOf(value.toString()))));
  } else if (auto* choice = qobject_cast<QComboBox*>(control)) {
    if (value.toInt(-1) >= 0 && value.toInt() < choice->count())
      choice->setCurrentIndex(value.toInt());
  } else if (auto* check = qobject_cast<QCheckBox*>(control)) {
    check->setChecked(value.toBool());
  } else if (auto* number = qobject_cast<QSpinBox*>(control)) {
    number->setValue(value.toVariant().toInt());
  } else if (auto* field = qobject_cast<QLineEdit*>(control)) {
    field->setText(value.toString());
    emit field->textEdited(field->text());
    emit field->editingFinished();
  } else if (auto* editor = qobject_cast<QPlainTextEdit*>(control)) {
    editor->setPlainText(value.toString());
  } else {
    const QRectF zoom(value[0].toDouble(), value[1].toDouble(), value[2].toDouble(),
                      value[3].toDouble());
    if (zoom.isValid()) qobject_cast<FigureCanvas*>(control)->set_zoom(zoom);
  }
}

}  // namespace

void keep_in_views(QWidget* control, bool mirrors_selection) {
  control->setProperty(kKept, !mirrors_selection);
}

QJsonObject read_controls(const QWidget& page) {
  QJsonObject values;
  for (const QWidget* control : page.findChildren<QWidget*>()) {
    if (control->property(kKept).toBool()) values[key_of_control(*control)] = value_of(control);
  }
  return values;
}

void write_controls(const QWidget& page, const QJsonObject& values) {
  // Setting one control may delete some other widget.
  QList<QWidget*> controls = page.findChildren<QWidget*>();
  controls.removeIf([](const QWidget* each) { return !each->property(kKept).isValid(); });
  for (QWidget* control : controls) {
    const QJsonValue value = values[key_of_control(*control)];
    if (!value.isUndefined() && (value != value_of(control) || !control->property(kKept).toBool()))
      set_value(control, value);
  }
}

}  // namespace residua::ui
