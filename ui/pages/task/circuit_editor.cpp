#include "ui/pages/task/circuit_editor.h"

#include <QMenu>
#include <QPlainTextEdit>
#include <QScopedValueRollback>

#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

CircuitEditor::CircuitEditor(Workbench& bench, Form& form, std::string& groups)
    : bench_(bench), form_(form), groups_(groups), editor_(form.editor("Groups", &groups, 700)) {
  setProperty("role", "card");
  editor_->setTabChangesFocus(true);
  editor_->setPlaceholderText(
      "Write one group on each line, as in this example.\n\nName movers: L9H9, L9H6 @ END");
  QPushButton* circuits = make_button("Circuits", "quiet");
  circuits->setMenu(new QMenu(circuits));
  connect(circuits->menu(), &QMenu::aboutToShow, this,
          [this, circuits] { fill_menu(*circuits->menu()); });
  QPushButton* add = on_click(make_button("Add the selection as a group", "link"), this,
                              &CircuitEditor::add_selected);
  add->setToolTip("Ctrl-click on the model map to select several heads.");
  QLabel* hint = make_paragraph(
      "List the heads (L9H9, L10H*) and MLPs (mlp8) to keep, with any positions after @. Every "
      "other head is ablated. If you list an MLP, so is every other MLP.",
      "hint");
  setLayout(make_column(6,
                        {make_row(6, {{labelled(name_field_, "Name"), 1}, circuits}),
                         make_label_for(editor_),
                         {editor_, 1},
                         {add, 0, Qt::AlignLeft},
                         hint},
                        8));
  connect(&bench.workspace, &WorkspaceStore::circuit_added, this, [this](const QString& name) {
    show_circuit(bench_.workspace.contents().circuits.at(name));
  });
  form.on_change(&groups, [this] { keep(); });
  connect(name_field_, &QLineEdit::editingFinished, this, &CircuitEditor::rename);
}

void CircuitEditor::restoring(const std::function<void()>& restore) {
  const QScopedValueRollback guard(restoring_, true);
  restore();
  name_.clear();
  for (const auto& [name, groups] : bench_.workspace.contents().circuits) {
    if (groups == qt(groups_)) name_ = name;
  }
  name_field_->setText(name_);
}

void CircuitEditor::keep() {
  if (restoring_) return;
  for (int number = 1; name_.isEmpty(); ++number) {
    const QString free = QString("Circuit %1").arg(number);
    if (!bench_.workspace.contents().circuits.contains(free)) name_field_->setText(name_ = free);
  }
  bench_.workspace.keep_circuit(name_, qt(groups_));
}

void CircuitEditor::rename() {
  const QString wanted = name_field_->text().trimmed();
  if (wanted.isEmpty() || bench_.workspace.contents().circuits.contains(wanted))
    return name_field_->setText(name_);
  bench_.workspace.keep_circuit(std::exchange(name_, wanted), {});
  keep();
}

void CircuitEditor::show_circuit(const QString& groups) {
  restoring([&] { form_.set(groups_, groups.toStdString()); });
}

void CircuitEditor::fill_menu(QMenu& menu) {
  menu.clear();
  for (const auto& [name, groups] : bench_.workspace.contents().circuits) {
    QAction* action =
        menu.addAction(literal_caption(name), this, [this, own = groups] { show_circuit(own); });
    action->setCheckable(true);
    action->setChecked(name == name_);
  }
  menu.addSeparator();
  menu.addAction("New circuit", this, [this] { show_circuit({}); });
  menu.addAction("Delete this circuit…", this,
                 [this] {
                   confirm(this, "Delete “" + name_ + "”?", "It is taken out of the workspace.",
                           "Delete", [this] {
                             bench_.workspace.keep_circuit(name_, {});
                             show_circuit({});
                           });
                 })
      ->setEnabled(!name_.isEmpty());
}

void CircuitEditor::add_selected() {
  const Place& place = bench_.navigator.place();
  QStringList names;
  for (const HeadId id : place.heads) names << qt(id.label());
  if (place.mlp) names = {QString("mlp%1").arg(*place.mlp)};
  if (!names.isEmpty()) editor_->appendPlainText(names.join(", "));
}

}  // namespace residua::ui
