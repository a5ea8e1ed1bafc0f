#pragma once

#include <QPointer>

#include "ui/pages/request_page.h"

namespace residua::ui {

constexpr const char* kModelMapName = "Model map";

/// Layers by heads, beside every page: where the selection is, and the quickest way to move it.
/// It is coloured by what the page is about, such as each head's attribution, or else by a head
/// score.
class ModelMap : public FigurePanel {
 public:
  explicit ModelMap(Workbench& bench);

  void follow(RequestPage* page);

 private:
  void refresh();
  void show_scores();

  QPointer<RequestPage> page_;
  QMetaObject::Connection following_;
  bool is_shaded_ = false;  // by the page, and not by a head score
};

}  // namespace residua::ui
