#include "ui/widgets/axis_title_fields.h"

#include "engine/core/strings.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

constexpr std::array kAxisTitles{std::pair("X axis", &AxisTitles::x),
                                 std::pair("Y axis", &AxisTitles::y),
                                 std::pair("Colour bar", &AxisTitles::bar)};

}  // namespace

AxisTitleFields::AxisTitleFields(QFormLayout& form, const AxisTitles& own, const AxisTitles& given,
                                 const std::function<void()>& changed)
    : own_(own) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto& [name, title] = kAxisTitles.at(i);
    if (!(own.*title)) continue;
    QLineEdit* field = fields_.at(i) = make_field(name, "None");
    field->setText((given.*title).value_or(*(own.*title)));
    field->setCursorPosition(0);
    QObject::connect(field, &QLineEdit::textChanged, field, changed);
    form.addRow(name, field);
  }
}

AxisTitles AxisTitleFields::titles() const {
  AxisTitles given;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto title = kAxisTitles.at(i).second;
    if (const QLineEdit* field = fields_.at(i); field != nullptr && field->text() != own_.*title)
      given.*title = qt(printable(field->text().toStdString()));
  }
  return given;
}

}  // namespace residua::ui
