#include "ui/widgets/file_dialogs.h"

#include <QFileDialog>

#include "ui/widgets/controls.h"

namespace residua::ui {

void ask_for_paths(QWidget* parent, const QString& title, Wanted wanted,
                   const std::function<void(const QStringList&)>& use, const QString& start) {
  auto* dialog = new QFileDialog(parent, title, start);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  if (wanted == Wanted::NewFile) {
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(QFileInfo(start).suffix());
  } else {
    dialog->setFileMode(wanted == Wanted::File    ? QFileDialog::ExistingFile
                        : wanted == Wanted::Files ? QFileDialog::ExistingFiles
                                                  : QFileDialog::Directory);
  }
  QObject::connect(dialog, &QFileDialog::filesSelected, parent, [use](const QStringList& paths) {
    if (!paths.isEmpty()) use(paths);
  });
  dialog->open();
}

void confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb,
             const std::function<void()>& action) {
  QDialog* dialog = make_dialog(parent, question, 440);
  QPushButton* yes = make_button(verb, "primary");
  QHBoxLayout* buttons = make_row(8, {Stretch{}, make_cancel_button(dialog), yes});
  dialog->setLayout(
      make_column(12, {make_label(question, "heading"), make_paragraph(detail, ""), buttons}, 18));
  on_click(yes, dialog, &QDialog::accept);
  QObject::connect(dialog, &QDialog::accepted, parent, action);
  dialog->open();
}

}  // namespace residua::ui
