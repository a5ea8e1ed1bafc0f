#pragma once

#include "engine/core/json.h"

class QWidget;

namespace residua::ui {

/// Marks a control, which must have an accessible name, as part of a saved view. One that only
/// mirrors the selection can be set by a view, but is not saved in it.
void keep_in_views(QWidget* control, bool mirrors_selection = false);

/// The values of a page's marked controls and the zooms of its figures, by name.
Json read_controls(const QWidget& page);
/// As if the user had set them. What does not fit a control is ignored.
void write_controls(const QWidget& page, const Json& values);

}  // namespace residua::ui
