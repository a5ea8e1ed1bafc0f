#include "ui/widgets/definitions.h"

#include "ui/widgets/manual_window.h"

namespace residua::ui {

void show_definition(QWidget* from, Definition definition) {
  show_manual(from, QString(kDefinitionsPage) + "#" + key_of(definition));
}

DefinitionButton::DefinitionButton(const Appearance& appearance, Definition definition)
    : definition_(definition) {
  setAccessibleName("Definition");
  setFocusPolicy(Qt::TabFocus);
  set_themed_icon(this, appearance, "help");
  setIconSize({14, 14});
  set_definition(definition);
  on_click(this, this, [this] { show_definition(this, definition_); });
}

void DefinitionButton::set_definition(Definition definition) {
  definition_ = definition;
  setToolTip(QString("Read the definition, under “%1” in the manual.").arg(label_of(definition)));
}

QPushButton* make_term(const QString& text, Definition definition) {
  QPushButton* term = make_button(text, "term");
  term->setCursor(Qt::PointingHandCursor);
  term->setToolTip("Click to read the definition.");
  return on_click(term, term, [term, definition] { show_definition(term, definition); });
}

}  // namespace residua::ui
