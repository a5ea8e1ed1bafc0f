#pragma once

#include <QStringList>
#include <functional>

class QWidget;

namespace residua::ui {

enum class Wanted { File, Files, Folder, NewFile };

/// Returns at once. `start` is a folder or, for a new file, a name whose extension is the default.
void ask_for_paths(QWidget* parent, const QString& title, Wanted wanted,
                   const std::function<void(const QStringList&)>& use, const QString& start = {});

/// Runs `action` if the user presses the button with the text `verb`.
void confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb,
             const std::function<void()>& action);

}  // namespace residua::ui
