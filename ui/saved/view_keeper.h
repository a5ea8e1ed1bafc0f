#pragma once

#include <deque>

#include "ui/saved/view.h"
#include "ui/state/model_store.h"

namespace residua::ui {

struct Workbench;

ModelLink link_to(const OpenModel& model);

/// Notes what the window shows, and brings it back, opening the models that that needs.
class ViewKeeper : public QObject {
  Q_OBJECT

 public:
  /// The pages' side of a view.
  struct Pages {
    /// Fills in `SavedView::pages`, and the request that the page in sight was opened with.
    std::function<void(SavedView&)> save;
    std::function<void(const SavedView&)> restore;
    /// The page that draws a request, if any does.
    std::function<std::optional<Page>(const Request&)> page_of;
  };

  explicit ViewKeeper(Workbench& bench);

  void set_pages(Pages pages) { pages_ = std::move(pages); }

  SavedView capture() const;
  /// With no more than the page on show depends on.
  SavedView capture_page() const;
  /// `others` are opened first. A later call, or opening another model, takes over.
  void restore(SavedView view, const std::vector<ModelLink>& others = {});
  /// Opens what the request needs, and shows its figure. False if no page draws it.
  bool show(const Request& request, const std::string& weights_hash = {});
  /// Shows a pinned or exported figure again, from its saved view or else from its request. False
  /// if no page can show it.
  bool reopen(std::optional<SavedView> view, const std::optional<Request>& request,
              const std::string& weights_hash);
  /// Opens `name` in the place of a model that was not found as it was, and tries its view again.
  void relink(const ModelLink& link, const std::string& name);
  bool is_busy() const { return !due_.empty(); }

 signals:
  void restored();
  /// A model is missing, or has other weights. The rest has been restored.
  void unlinked(const residua::ui::ModelLink& link, const residua::Error& why);
  /// Unless `by_user`, the same weights were open already, from another place.
  void relinked(const residua::ui::ModelLink& from, const residua::ui::ModelLink& to, bool by_user);
  void failed(const residua::Error& error);

 private:
  void open_next();
  void follow_opening();
  void take(const ModelPtr& model);
  void finish();
  void apply(const SavedView& view);
  Place fitted(const Place& wanted) const;

  Workbench& bench_;
  Pages pages_;
  std::deque<ModelLink> due_;
  OpenRequest asked_;
  std::optional<ModelLink> replacing_;
  std::optional<SavedView> wanted_;  // kept while its model is missing
  bool has_its_model_ = false;
  std::optional<std::pair<ModelLink, Error>> problem_;
};

}  // namespace residua::ui
