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
class Desk : public QWidget {
  Q_OBJECT

 public:
  static constexpr int kRailWidth = 122;

  explicit Desk(Workbench& bench);

  void focus_prompt() { prompt_->setFocus(); }
  /// The page's choices of view; empty if it has none.
  QStringList views_of(Page page) const;
  void show_tab(Page page, const QString& view);

 private:
  void show_page(Page page);
  Json changed_controls() const;
  void set_controls(const Json& by_page);

  QWidget* prompt_;
  QWidget* stage_;
  /// Only the page on show is in the window, so a change of theme does not grow with their number.
  std::vector<std::unique_ptr<QWidget>> pages_;
  std::vector<Json> first_controls_;
};

}  // namespace residua::ui
