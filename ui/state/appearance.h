#pragma once

#include <QIcon>
#include <QObject>

#include "ui/figures/theme.h"

namespace residua::ui {

/// The application's theme. It follows the desktop until the user chooses.
class Appearance : public QObject {
  Q_OBJECT

 public:
  Appearance();

  const Theme& theme() const { return *theme_; }
  void set_dark(bool dark);
  /// One of the built-in icons, in the theme's colours.
  QIcon icon(const QString& name) const;

 signals:
  void changed();

 private:
  void apply(bool dark);

  const Theme* theme_ = nullptr;
};

}  // namespace residua::ui
