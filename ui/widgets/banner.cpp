#include "ui/widgets/banner.h"

namespace residua::ui {

Banner::Banner(const Appearance& appearance, const QString& name) {
  setAccessibleName(name);
  QToolButton* close = make_icon_button(appearance, "close", "Dismiss");
  setLayout(make_row(8, {{label_, 1}, button_, other_button_, close}, {12, 6, 6, 6}));
  on_click(close, this, &QWidget::hide);
  for (const auto& [button, own] :
       {std::pair(button_, &action_), std::pair(other_button_, &other_action_)}) {
    on_click(button, this, [current = own] {
      // A copy, since the action may replace this message.
      const std::function<void()> action = *current;
      action();
    });
  }
  hide();
}

void Banner::show_note(const QString& text) { present(text, "note"); }

void Banner::show_error(const Error& error) {
  present(qt(error.problem() + "\n" + error.remedy()).trimmed(), "error");
}

void Banner::offer(const QString& text, std::function<void()> action) {
  action_ = std::move(action);
  button_->setText(text);
  button_->show();
}

void Banner::offer_also(const QString& text, std::function<void()> action) {
  other_action_ = std::move(action);
  other_button_->setText(text);
  other_button_->show();
}

QString Banner::text() const { return isHidden() ? QString() : label_->text(); }

void Banner::present(const QString& text, const char* role) {
  label_->setText(text);
  setAccessibleDescription(text);
  set_role(this, role);
  button_->hide();
  other_button_->hide();
  show();
}

}  // namespace residua::ui
