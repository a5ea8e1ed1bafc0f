#pragma once

#include "ui/state/workbench.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

/// Teaches the three jobs on the bundled models and the ordinary pages: exploring heads, exporting
/// a figure and running a blinded rating. When it ends, the window is as it was before.
class TourBar : public QFrame {
  Q_OBJECT

 public:
  explicit TourBar(Workbench& bench);

  void start();
  /// Does nothing if no tour is under way. `then` is called once the window has been put back.
  void end(const std::function<void()>& then = {});

 signals:
  void started();
  /// The window has been put back, but for its banners.
  void ended();
  void export_wanted();
  void rating_wanted();

 private:
  /// What the tour found.
  struct Before {
    ViewKeeper::Bookmark bookmark;
    std::vector<OpenRequest> open;
    std::vector<OpenRequest> recent;
  };

  void go_to(int step);
  void arrive();
  void scan_if_needed();
  void close_own_models(const Before& before);

  Workbench& bench_;
  QLabel* title_ = make_label({}, "title");
  QLabel* text_ = make_paragraph({}, "");
  QPushButton* offer_ = make_button({});
  QPushButton* back_ = make_button("Previous");
  QPushButton* next_ = make_button("Next", "primary");
  int step_ = 0;
  std::optional<Before> before_;  // set while a tour is under way
};

}  // namespace residua::ui
