#pragma once

#include <QLabel>
#include <string>
#include <vector>

namespace residua::ui {

/// The notes that a command would print beside its result, one to a line. Hidden if there are none.
class NotesLabel : public QLabel {
 public:
  NotesLabel();

  void set_notes(std::vector<std::string> notes);
  void add_note(const std::string& note);

 private:
  void refresh();

  std::vector<std::string> notes_;
};

}  // namespace residua::ui
