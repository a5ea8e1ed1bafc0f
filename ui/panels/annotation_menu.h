#pragma once

class QMenu;

namespace residua::ui {

class FigureCanvas;

/// Labels and outlines the part of the canvas's figure that was last clicked, and rewords its axes.
QMenu* make_annotation_menu(FigureCanvas& canvas);

}  // namespace residua::ui
