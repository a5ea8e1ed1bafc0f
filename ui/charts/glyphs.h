#pragma once

#include <QStringList>
#include <functional>

class QPainter;

namespace residua::ui {

/// The characters that `paint` draws and no installed font has, written like U+0E01.
QStringList missing_glyphs(const std::function<void(QPainter&)>& paint);

}  // namespace residua::ui
