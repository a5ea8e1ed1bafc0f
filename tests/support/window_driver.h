#pragma once

#include "ui/panels/figure_canvas.h"
#include "ui/window/main_window.h"

namespace residua::test {

/// The figure of a command's words, drawn here on the CPU.
ui::FigurePtr figure_for(const std::vector<std::string>& words);

/// The command without the length of its lists, which follows the room that the window has.
QString at_any_length(QString command);

/// The real window, used as a person would use it. Widgets are found by their accessible names.
class WindowDriver {
 public:
  /// As in the program, a first model starts to load before the window is built.
  explicit WindowDriver(const std::string& first_model = "");

  /// The visible widget with this accessible name, or the button with this text. Throws if none.
  template <class Widget>
  Widget& find(const QString& name) {
    return static_cast<Widget&>(find_widget(name, Widget::staticMetaObject));
  }
  ui::FigureCanvas& view(const QString& name) { return find<ui::FigureCanvas>(name); }
  /// The text of every visible label.
  QString shown_text() const;
  /// The commands of all visible figures, at any length, in order of their text.
  QStringList shown_commands() const;
  /// Of the page. Null if it shows none.
  ui::FigurePtr largest_figure() const;

  /// Waits until no work is running or due.
  void settle();
  void open(const std::string& model);
  /// Opens the figure's request, as an export from the command line is opened.
  void show(const ui::Figure& figure);
  /// Replaces a field's text, by keystrokes.
  void type(const QString& field, const QString& text);
  void press(const QString& button);
  void hover(const QString& figure, const ui::Target& target);
  void click(const QString& figure, const ui::Target& target, Qt::KeyboardModifiers modifiers = {});
  /// From a figure's menu.
  void choose(const QString& figure, const QString& action);
  /// From a button's menu: the entry that begins with this text.
  void choose_from(const QString& button, const QString& entry);
  void shortcut(const char* keys);
  /// Runs a figure's command. Empty if it draws the same SVG, and so does the data in an export;
  /// else why not.
  QString redraw_by_command(const QString& figure, const fs::path& folder);

  ui::Workbench bench;
  ui::MainWindow window;

 private:
  QWidget& find_widget(const QString& name, const QMetaObject& type);
  QPoint point_of(const QString& figure, const ui::Target& target);
};

}  // namespace residua::test
