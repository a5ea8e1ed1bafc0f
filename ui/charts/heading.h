#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

/// What stands above an exported figure: its title, and the model that it is of.
class Heading {
 public:
  enum class ModelName { IfRoom, Always, Never };

  /// `title` is in place of the caption's. A figure made under interventions always names them.
  Heading(const Caption& caption, const std::optional<QString>& title, const Theme& theme,
          double width, ModelName name = ModelName::IfRoom);

  /// With the space below it. It is zero if there is nothing to say.
  double height() const;
  void paint(QPainter& painter, QPointF corner) const;

 private:
  const Theme& theme_;
  double width_;
  QStringList title_;
  QString beside_;  // to the right of the title's last line
  QStringList below_;
};

/// The caption's title or the one that replaces it, with nothing that XML forbids.
QString title_of(const Caption& caption, const std::optional<QString>& title);

}  // namespace residua::ui
