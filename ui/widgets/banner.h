#pragma once

#include <functional>

#include "engine/core/error.h"
#include "ui/state/appearance.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

/// A message above the page, which stays until it is dismissed and blocks nothing.
class Banner : public QFrame {
  Q_OBJECT

 public:
  Banner(const Appearance& appearance, const QString& name);

  void show_note(const QString& text);
  void show_error(const Error& error);
  /// Adds a button to the message on show.
  void offer(const QString& text, std::function<void()> action);

  /// A second one.
  void offer_also(const QString& text, std::function<void()> action);

  QString text() const;

 private:
  void present(const QString& text, const char* role);

  QLabel* label_ = make_paragraph({}, "");
  QPushButton* button_ = make_button({});
  QPushButton* other_button_ = make_button({});
  std::function<void()> action_;
  std::function<void()> other_action_;
};

}  // namespace residua::ui
