#include "ui/widgets/corpus_field.h"

#include "engine/core/files.h"
#include "engine/core/system.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

CorpusField::CorpusField(const QString& name, const QString& hint) : line_(make_field(name, hint)) {
  connect(line_, &QLineEdit::textEdited, this, [this] { chosen_.clear(); });
  QHBoxLayout* row = make_row(6, {{line_, 1}});
  for (const Wanted wanted : {Wanted::Files, Wanted::Folder}) {
    QPushButton* button = make_button(wanted == Wanted::Files ? "Files…" : "Folder…");
    button->setAutoDefault(false);
    on_click(button, this, [this, wanted, name] {
      ask_for_paths(this, name, wanted, [this](const QStringList& paths) { set_paths(paths); });
    });
    row->addWidget(button);
  }
  setLayout(row);
}

void CorpusField::set_paths(const QStringList& paths) {
  chosen_ = paths;
  line_->setText(paths.join("; "));
}

std::vector<std::string> CorpusField::paths() const {
  std::vector<std::string> all(chosen_.size());
  std::ranges::transform(chosen_, all.begin(),
                         [](const QString& path) { return path.toStdString(); });
  if (all.empty() && !line_->text().isEmpty()) all = {expand_path(line_->text().toStdString())};
  for (const std::string& path : all) {
    if (!is_file(path) && !is_folder(path))
      throw Error(path, "there is no such file or folder", "");
  }
  return all;
}

}  // namespace residua::ui
