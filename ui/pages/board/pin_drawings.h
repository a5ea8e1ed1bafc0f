#pragma once

#include <QImage>
#include <map>

#include "ui/state/workbench.h"

namespace residua::ui {

/// The figure and a thumbnail of each pin in the workspace. They are made one at a time, off the
/// GUI thread. A pin from a saved workspace is computed again, with no download.
class PinDrawings : public QObject {
  Q_OBJECT

 public:
  static constexpr QSize kThumbnail{132, 104};

  struct Drawing {
    FigurePtr figure;  ///< Null if it could not be drawn.
    QImage thumbnail;
    QString problem;
    std::string of_request;
    Json in_style;
  };

  explicit PinDrawings(Workbench& bench) : bench_(bench), job_(bench.jobs, Lane::Sweep) {}

  /// Null until the pin has been drawn once.
  const Drawing* of(const Pin& pin) const;
  /// Starts on the next pin whose drawing is missing or out of date.
  void update();
  /// Those that failed are tried again at the next `update`.
  void forget_failures();

 signals:
  void changed();

 private:
  Workbench& bench_;
  std::map<QString, Drawing> drawings_;
  Job job_;
};

}  // namespace residua::ui
