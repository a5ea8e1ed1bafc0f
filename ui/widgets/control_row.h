#pragma once

#include <QWidget>
#include <vector>

namespace residua::ui {

/// A page's tabs and controls in a line, which wraps when the page is too narrow for it.
class ControlRow : public QWidget {
 public:
  /// `tabs` may be null. The controls stand at the right of the tabs, or all below them.
  ControlRow(QWidget* tabs, std::vector<QWidget*> controls);

  QSize sizeHint() const override { return {kLeastWidth, height_}; }
  QSize minimumSizeHint() const override { return {kLeastWidth, 0}; }

 protected:
  bool event(QEvent* event) override;

 private:
  static constexpr int kLeastWidth = 100;

  void arrange();

  QWidget* tabs_;
  std::vector<QWidget*> controls_;
  int height_ = 0;
};

}  // namespace residua::ui
