#include "ui/widgets/kept_controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>

#include "ui/charts/stored_values.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/figure_canvas.h"

namespace residua::ui {
namespace {

constexpr const char* kKept = "kept";

std::string key_of_control(const QWidget& control) {
  const bool figure = qobject_cast<const FigureCanvas*>(&control) != nullptr;
  return (figure ? "Zoom of " : "") + control.accessibleName().toStdString();
}

Json value_of(const QWidget* control) {
  if (const auto* segments = dynamic_cast<const Segments*>(control))
    return segments->choices().value(segments->current());
  if (const auto* box = qobject_cast<const QComboBox*>(control)) return box->currentIndex();
  if (const auto* box = qobject_cast<const QCheckBox*>(control)) return box->isChecked();
  if (const auto* box = qobject_cast<const QSpinBox*>(control)) return box->value();
  if (const auto* field = qobject_cast<const QLineEdit*>(control)) return field->text();
  if (const auto* editor = qobject_cast<const QPlainTextEdit*>(control)) return exact_text(*editor);
  const QRectF zoom = qobject_cast<const FigureCanvas*>(control)->zoom();
  return {zoom.x(), zoom.y(), zoom.width(), zoom.height()};
}

std::optional<int> whole_number(const Json& value) {
  const double real = value.is_number() ? value.get<double>() : NAN;
  if (real != std::floor(real) || std::abs(real) > INT32_MAX) return std::nullopt;
  return static_cast<int>(real);
}

void set_value(QWidget* control, const Json& value) {
  const QString text = value.is_string() ? qt(value.get<std::string>()) : QString();
  const std::optional<int> whole = whole_number(value);
  if (auto* segments = dynamic_cast<Segments*>(control)) {
    segments->choose(whole.value_or(static_cast<int>(segments->choices().indexOf(text))));
  } else if (auto* choice = qobject_cast<QComboBox*>(control)) {
    if (whole && *whole >= 0 && *whole < choice->count()) choice->setCurrentIndex(*whole);
  } else if (auto* check = qobject_cast<QCheckBox*>(control)) {
    check->setChecked(value == true);
  } else if (auto* number = qobject_cast<QSpinBox*>(control)) {
    number->setValue(whole.value_or(text.toInt()));
  } else if (auto* field = qobject_cast<QLineEdit*>(control)) {
    field->setText(text);
    emit field->textEdited(field->text());
    emit field->editingFinished();
  } else if (auto* editor = qobject_cast<QPlainTextEdit*>(control)) {
    editor->setPlainText(text);
  } else if (value.is_array() && value.size() >= 4) {
    const auto part = [&](int i) { return value[i].is_number() ? value[i].get<double>() : 0; };
    const QRectF zoom(part(0), part(1), part(2), part(3));
    if (zoom.isValid()) qobject_cast<FigureCanvas*>(control)->set_zoom(zoom);
  }
}

}  // namespace

void keep_in_views(QWidget* control, bool mirrors_selection) {
  control->setProperty(kKept, !mirrors_selection);
}

Json read_controls(const QWidget& page) {
  Json values = Json::object();
  for (const QWidget* control : page.findChildren<QWidget*>()) {
    if (control->property(kKept).toBool()) values[key_of_control(*control)] = value_of(control);
  }
  return values;
}

void write_controls(const QWidget& page, const Json& values) {
  // Setting one control may delete some other widget.
  QList<QWidget*> controls = page.findChildren<QWidget*>();
  controls.removeIf([](const QWidget* each) { return !each->property(kKept).isValid(); });
  for (QWidget* control : controls) {
    const auto value = values.find(key_of_control(*control));
    if (value != values.end() &&
        (*value != value_of(control) || !control->property(kKept).toBool()))
      set_value(control, *value);
  }
}

}  // namespace residua::ui
