#include "ui/pages/study/arm_list.h"

#include "engine/core/error.h"
#include "engine/core/system.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

ArmList::ArmList() : column_(make_column(6)) {
  QPushButton* more = make_button("Add an arm", "link");
  more->setAutoDefault(false);
  on_click(more, this, [this] { add(); });
  setLayout(make_column(6, {column_, {more, 0, Qt::AlignLeft}, Stretch{}}));
}

void ArmList::add(const study::Arm& arm) {
  const QString name = QString("Arm %1 ").arg(rows_.size() + 1);
  QHBoxLayout* line = make_row(6);
  const auto field = [&](const char* part, const char* hint, int width) {
    QLineEdit* edit = make_field(name + part, hint);
    if (width > 0) edit->setFixedWidth(width);
    connect(edit, &QLineEdit::textChanged, this, &ArmList::changed);
    line->addWidget(edit);
    return edit;
  };
  const Row row{field("label", "Label, as SoLU", 130), field("size", "Size, as 40M", 100),
                field("source", "An index, or a model's name or folder", 0)};
  fill(row, arm);
  QPushButton* browse = make_button("Index…");
  browse->setAutoDefault(false);
  on_click(browse, this, [this, row] {
    ask_for_paths(this, "Choose a neuron index", Wanted::File,
                  [row](const QStringList& paths) { row.source->setText(paths[0]); });
  });
  line->addWidget(browse);
  column_->addLayout(line);
  rows_.push_back(row);
}

void ArmList::set(const std::vector<study::Arm>& arms) {
  while (rows_.size() < arms.size()) add();
  for (std::size_t i = 0; i < rows_.size(); ++i)
    fill(rows_[i], i < arms.size() ? arms[i] : study::Arm{});
}

void ArmList::fill(const Row& row, const study::Arm& arm) {
  row.label->setText(qt(arm.label()));
  row.size->setText(arm.size() ? qt(arm.name.substr(arm.label().size() + 1)) : QString());
  row.source->setText(qt(arm.index));
}

std::vector<study::Arm> ArmList::arms() const {
  std::vector<study::Arm> all;
  for (const Row& row : rows_) {
    const QString source = row.source->text().trimmed();
    QString label = row.label->text().trimmed();
    if (source.isEmpty() && label.isEmpty()) continue;
    if (source.isEmpty())
      throw Error("The arm '" + label.toStdString() + "' has no index or model", "");
    if (label.isEmpty())
      label = source.section('/', -1, -1, QString::SectionSkipEmpty).remove(".index");
    const QString size = row.size->text().remove(',').trimmed();
    all.push_back({(size.isEmpty() ? label : label + "@" + size).toStdString(),
                   expand_path(source.toStdString())});
    if (!size.isEmpty() && !all.back().size())
      throw Error("'" + size.toStdString() + "' is not a size", "Write it as 800k, 40M or 1.5B");
  }
  return all;
}

}  // namespace residua::ui
