#include "ui/pages/study/arm_list.h"

#include <QComboBox>

#include "engine/core/error.h"
#include "engine/core/system.h"
#include "engine/units/spaces/registry.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

namespace {

constexpr int kArmLabelWidth = 120;
constexpr int kArmSizeWidth = 106;

}  // namespace

ArmList::ArmList() : column_(make_column(6)) {
  more_ = make_button("Add an arm or a seed", "link");
  more_->setAutoDefault(false);
  on_click(more_, this, [this] {
    add();
    rows_.back().label->setFocus();
  });
  QHBoxLayout* headings = make_row(6);
  for (const auto& [text, width] :
       {std::pair("Arm's label", kArmLabelWidth), {"Size (optional)", kArmSizeWidth}}) {
    QLabel* heading = make_label(text, "muted");
    heading->setFixedWidth(width);
    headings->addWidget(heading);
  }
  headings->addWidget(make_label("Model or index, and the units to rate", "muted"), 1);
  setLayout(make_column(6, {headings, column_, {more_, 0, Qt::AlignLeft}, Stretch{}}));
}

void ArmList::add(const std::string& source) {
  const QString name = QString("Arm %1 ").arg(++added_);
  QHBoxLayout* line = make_row(6);
  const auto field = [&](const char* part, const char* hint, int width) {
    QLineEdit* edit = make_field(name + part, hint);
    if (width > 0) edit->setFixedWidth(width);
    connect(edit, &QLineEdit::textChanged, this, &ArmList::changed);
    line->addWidget(edit);
    return edit;
  };
  const Row row{make_box(line), field("label", "", kArmLabelWidth),
                field("size", "", kArmSizeWidth), field("source", "Name a model or an index.", 0),
                with_name(name + "units", new QComboBox)};
  row.label->setToolTip("Name the arm as the report should, such as SoLU.");
  row.size->setToolTip(
      "Give the model's number of parameters, such as 40M, to plot results against size.");
  row.source->setText(qt(source));
  for (const UnitSpace* space : all_spaces())
    row.space->addItem(qt(space->traits().label), qt(space->traits().key));
  row.space->addItem(qt(traits_of(kFeatureAlias).label), kFeatureAlias);
  row.space->setToolTip(
      "The SoLU paper rates neurons, and reads a SoLU neuron before its LayerNorm.\nFeatures are "
      "those of the arm's index, or else of the dictionary that is open.");
  connect(row.space, &QComboBox::currentIndexChanged, this, &ArmList::changed);
  QPushButton* browse = on_click(make_button("Index…"), this, [this, row] {
    ask_for_paths(this, "Choose a neuron index", Wanted::File,
                  [row](const QStringList& paths) { row.source->setText(paths[0]); });
  });
  QPushButton* remove = on_click(make_button("Remove", "link"), this, [this, row] {
    std::erase_if(rows_, [&](const Row& each) { return each.line == row.line; });
    row.line->hide();
    row.line->deleteLater();
    emit changed();
  });
  remove->setAccessibleName("Remove " + name.toLower().trimmed());
  for (QPushButton* button : {browse, remove}) button->setAutoDefault(false);
  for (QWidget* part : std::initializer_list<QWidget*>{browse, row.space, remove})
    line->addWidget(part);
  column_->addWidget(row.line);
  // The button that adds a row stays last in the tab order.
  setTabOrder(more_->previousInFocusChain(), row.label);
  const std::array<QWidget*, 7> order{row.label, row.size, row.source, browse,
                                      row.space, remove,   more_};
  for (std::size_t i = 1; i < order.size(); ++i) setTabOrder(order[i - 1], order[i]);
  rows_.push_back(row);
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
    const std::string space = row.space->currentData().toString().toStdString();
    const study::Arm arm{.name = (size.isEmpty() ? label : label + "@" + size).toStdString(),
                         .index = expand_path(source.toStdString()),
                         .space = space == kNeuronSpace ? "" : space};
    if (!size.isEmpty() && !arm.size())
      throw Error("'" + size.toStdString() + "' is not a size", "Write it as 800k, 40M or 1.5B");
    study::add_source(all, arm);
  }
  return all;
}

}  // namespace residua::ui
