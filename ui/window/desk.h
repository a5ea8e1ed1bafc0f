#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

class ModelMap;
class RequestPage;
class Segments;

struct PageEntry {
  const char* group;  ///< Its heading in the rail.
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
  static constexpr int kRailWidth = 140;

  explicit Desk(Workbench& bench);

  void focus_prompt() { prompt_->setFocus(); }
  /// Shows the inspector and the model map, or folds them away.
  void set_inspector_shown(bool shown);
  /// Null if the page has no tabs for the palette to list.
  Segments* tabs_of(Page page) const;

 private:
  QWidget* make_side();
  void follow_page();
  void show_page(Page page);
  void save(SavedView& view) const;
  void restore(const SavedView& view);
  std::optional<Page> page_of(const Request& request) const;

  Workbench& bench_;
  QWidget* prompt_;
  QWidget* prompt_area_;
  QWidget* stage_;
  ModelMap* map_;
  QWidget* side_ = nullptr;
  bool shows_inspector_ = true;
  /// Only the page on show is in the window, so a change of theme does not grow with their number.
  std::map<Page, std::unique_ptr<QWidget>> pages_;
  std::map<Page, RequestPage*> request_pages_;
};

}  // namespace residua::ui
