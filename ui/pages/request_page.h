#pragma once

#include "ui/pages/head_shading.h"
#include "ui/panels/figure_panel.h"
#include "ui/panels/form.h"

namespace residua::ui {

/// A page whose controls are bound to requests. It can be saved, and opened on a request.
class RequestPage : public QWidget {
  Q_OBJECT

 public:
  /// The tabs that the window lists among its commands. Null if there are none.
  Segments* tabs() const { return tabs_; }

  Json save() const { return form_.save(); }
  virtual void restore(const Json& saved) { form_.restore(saved); }

  /// The panel that draws this request; null if none here does.
  virtual FigurePanel* panel_for(const Request& request) const = 0;
  /// Sets the tab, the controls and the selection to a request that has a panel here, and shows it.
  virtual void open(Request request) = 0;
  /// The request being shown, if the controls that `save` records do not describe it fully.
  virtual std::optional<Request> opened() const = 0;

  /// What the model map should show beside this page. By default it shows a head score.
  virtual std::optional<HeadShading> head_shading() const { return std::nullopt; }

 signals:
  void head_shading_changed();

 protected:
  Form form_;
  Segments* tabs_ = nullptr;
};

}  // namespace residua::ui
