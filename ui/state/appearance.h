#pragma once

#include <QIcon>
#include <QObject>
#include <map>

#include "ui/charts/theme.h"

namespace residua::ui {

/// The application's theme. It follows the desktop until the user chooses.
class Appearance : public QObject {
  Q_OBJECT

 public:
  Appearance();

  const Theme& theme() const { return *theme_; }
  void set_dark(bool dark);
  /// For each window to set on itself. On the application, a change would restyle hidden pages too.
  QString style_sheet() const;
  /// One of the built-in icons, in the theme's colours.
  QIcon icon(const QString& name) const;

 signals:
  void changed();

 private:
  void apply(bool dark);

  const Theme* theme_ = nullptr;
  mutable std::map<QString, QIcon> icons_;  // in this theme, since many buttons share one
};

}  // namespace residua::ui
