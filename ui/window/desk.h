#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

class RequestPage;
class Segments;

struct PageEntry {
  Page page;
  char shortcut;  ///< The key that, with Ctrl, goes there.
  std::function<QWidget*(Workbench&)> make;
};

/// Whether what the page needs is open.
bool can_show(const Workbench& bench, Page page);
/// In the order of the rail.
const std::vector<PageEntry>& page_entries();

/// All that is shown of an open model: the prompt, the pages, the inspector and the model map.
class Desk : public QWidget {
  Q_OBJECT

 public:
  static constexpr int kRailWidth = 122;

  explicit Desk(Workbench& bench);

  void focus_prompt() { prompt_->setFocus(); }
  /// Null if the page has none to offer from elsewhere.
  Segments* tabs_of(Page page) const;

 private:
  void show_page(Page page);
  void save(SavedView& view) const;
  void restore(const SavedView& view);
  std::optional<Page> page_of(const Request& request) const;

  QWidget* prompt_;
  QWidget* stage_;
  /// Only the page on show is in the window, so a change of theme does not grow with their number.
  std::map<Page, std::unique_ptr<QWidget>> pages_;
  std::map<Page, RequestPage*> request_pages_;
};

}  // namespace residua::ui
