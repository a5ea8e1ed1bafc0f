#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

struct PageEntry {
  Page page;
  const char* title;
  const char* icon;
  QWidget* (*make)(Workbench&);
};

/// Whether what the page needs is open.
bool can_show(const Workbench& bench, Page page);
/// In the order of `Page`.
const std::vector<PageEntry>& page_entries();

/// All that is shown of an open model: the prompt, the pages, the inspector and the model map.
class Workspace : public QWidget {
  Q_OBJECT

 public:
  static constexpr int kRailWidth = 122;

  explicit Workspace(Workbench& bench);

  void focus_prompt() { prompt_->setFocus(); }

 private:
  void show_page(Page page);

  QWidget* prompt_;
  QWidget* stage_;
  /// Only the page on show is in the window, so a change of theme does not grow with their number.
  std::vector<std::unique_ptr<QWidget>> pages_;
};

}  // namespace residua::ui
