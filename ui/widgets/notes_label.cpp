#include "ui/widgets/notes_label.h"

#include <algorithm>

#include "engine/core/strings.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

NotesLabel::NotesLabel() {
  setTextFormat(Qt::PlainText);
  setWordWrap(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse);
  // A long path must not hold the window wide.
  setMinimumWidth(40);
  hide();
}

void NotesLabel::set_notes(std::vector<std::string> notes) {
  notes_ = std::move(notes);
  refresh();
}

void NotesLabel::add_note(const std::string& note) {
  notes_.push_back(note);
  refresh();
}

void NotesLabel::refresh() {
  constexpr Index kMostShown = 4;
  const Index shown = std::min(std::ssize(notes_), kMostShown);
  const Index rest = std::ssize(notes_) - shown;
  std::string text = join({notes_.begin(), notes_.begin() + shown}, "\n");
  if (rest > 0) text += "\nPoint here to see " + counted(rest, "more note") + ".";
  setText(qt(text));
  setToolTip(rest > 0 ? literal_tooltip(qt(join({notes_.begin() + shown, notes_.end()}, "\n")))
                      : QString());
  setHidden(notes_.empty());
}

}  // namespace residua::ui
