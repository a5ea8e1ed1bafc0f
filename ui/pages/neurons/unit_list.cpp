#include "ui/pages/neurons/unit_list.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "engine/core/strings.h"
#include "engine/units/search.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/unit_names.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

namespace residua::ui {
namespace {

enum Mode { ByName, FiresOn, Promotes };

struct Search {
  IndexPtr index;
  std::shared_ptr<const FoldedModel> model;  // null unless it is the index's
  std::string space;
  Mode mode = ByName;
  std::string text;
  Labels labels;

  std::vector<UnitSummary> units() const {
    if (index) return index->summaries(space);
    const UnitSpace& own = space_named(space);
    const Index size = own.size(model->architecture());
    std::vector<UnitSummary> all;
    for (const Index layer : own.layers(model->architecture())) {
      for (Index i = 0; i < size; ++i) all.push_back({Unit{space, layer, i}, NAN, NAN});
    }
    return all;
  }

  std::vector<UnitRow> run(const Task& task) const {
    const std::vector<UnitSummary> all = units();
    std::vector<UnitRow> rows;
    for (const FoundUnit& found : find_units(all, {text, mode == FiresOn, mode == Promotes},
                                             index.get(), model.get(), labels, task)) {
      const UnitSummary& unit = *found.unit;
      rows.push_back({unit.id.layer, unit.id.index, unit.max, unit.density, found.score,
                      unit.peaks.empty() ? std::nullopt : std::optional(unit.peaks[0])});
    }
    return rows;
  }
};

}  // namespace

UnitList::UnitList(Workbench& bench)
    : bench_(bench),
      space_(new QComboBox),
      mode_(new QComboBox),
      field_(new QLineEdit),
      units_(new UnitTable(bench, this)),
      table_(new DataTable("Neurons", units_)),
      count_(make_paragraph({}, "hint")),
      resume_(make_button("Resume")),
      rows_(bench.jobs, Lane::Analysis) {
  setProperty("role", "card");
  space_->setAccessibleName("Listed units");
  mode_->setAccessibleName("Search by");
  mode_->addItems({"Name or label", "Fires on", "Promotes"});
  field_->setAccessibleName("Search");
  QHeaderView* header = table_->horizontalHeader();
  header->setSectionResizeMode(QHeaderView::Fixed);
  header->setStretchLastSection(true);
  for (const int column : {UnitTable::Name, UnitTable::Score, UnitTable::Max, UnitTable::Density})
    header->resizeSection(column, column == UnitTable::Max ? 58 : 66);
  table_->setWordWrap(false);
  table_->sortByColumn(UnitTable::Name, Qt::AscendingOrder);
  QHBoxLayout* choices = make_row(6);
  choices->addWidget(space_, 1);
  choices->addWidget(mode_, 1);
  QVBoxLayout* column = make_column(6, 8);
  column->addLayout(choices);
  column->addWidget(field_);
  column->addWidget(table_, 1);
  column->addWidget(count_);
  column->addWidget(resume_);
  resume_->hide();
  setLayout(column);

  connect(space_, &QComboBox::currentIndexChanged, this, [this] {
    if (!following_) bench_.neurons.set_space(space_->currentData().toString().toStdString());
  });
  connect(mode_, &QComboBox::currentIndexChanged, this, [this](int mode) {
    table_->sortByColumn(mode == ByName ? UnitTable::Name : UnitTable::Score,
                         mode == ByName ? Qt::AscendingOrder : Qt::DescendingOrder);
    search();
  });
  connect(field_, &QLineEdit::textEdited, this, &UnitList::search);
  connect(field_, &QLineEdit::returnPressed, this, [this] { select(0, Gesture::Click); });
  connect(&bench.neurons, &NeuronStore::changed, this, &UnitList::search);
  connect(&bench.circuits, &CircuitStore::changed, this, &UnitList::search);
  connect(&bench.neurons, &NeuronStore::labels_changed, table_->viewport(),
          qOverload<>(&QWidget::update));
  connect(&rows_, &Job::changed, this, &UnitList::show_rows);
  connect(resume_, &QPushButton::clicked, &rows_, &Job::retry);
  connect(&bench.navigator, &Navigator::moved, this, &UnitList::follow_selection);
  connect(units_, &QAbstractItemModel::modelReset, this, &UnitList::follow_selection);
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this](const QModelIndex& current) {
            if (!following_) select(current.row(), Gesture::Click);
          });
}

void UnitList::select(int row, Gesture gesture) {
  if (row < 0 || row >= units_->rowCount({})) return;
  bench_.navigator.pick(target_of(units_->unit_at(row)), gesture);
}

void UnitList::show_spaces() {
  const QScopedValueRollback guard(following_, true);
  space_->clear();
  for (const std::string& key : bench_.neurons.spaces())
    space_->addItem(qt(traits_of(key).label), qt(key));
  space_->setCurrentIndex(space_->findData(qt(bench_.neurons.space())));
}

void UnitList::search() {
  const NeuronStore& neurons = bench_.neurons;
  const QString key = QString("%1 %2 %3 ")
                          .arg(neurons.revision())
                          .arg(bench_.circuits.revision())
                          .arg(mode_->currentIndex()) +
                      field_->text();
  if (!isVisible() || (!neurons.index() && !neurons.has_its_model()) ||
      std::exchange(searched_, key) == key)
    return;
  show_spaces();
  const auto mode = static_cast<Mode>(mode_->currentIndex());
  field_->setPlaceholderText(mode == ByName    ? "9.652, a layer such as 9., or words"
                             : mode == FiresOn ? "A token"
                                               : "A token, with its leading space");
  const Search wanted{neurons.index(),
                      neurons.has_its_model() ? bench_.circuits.weights() : nullptr,
                      neurons.space(),
                      mode,
                      field_->text().toStdString(),
                      neurons.labels()};
  rows_.compute("Listing the neurons", [wanted](const Task& task) { return wanted.run(task); });
}

void UnitList::show_rows() {
  const bool cancelled = rows_.state() == Job::State::Cancelled;
  resume_->setVisible(cancelled);
  if (rows_.state() == Job::State::Running) return;
  const int mode = field_->text().isEmpty() ? ByName : mode_->currentIndex();
  const SpaceTraits traits = traits_of(bench_.neurons.space());
  units_->set_rows(rows_.value() ? *rows_.value() : std::vector<UnitRow>(), traits.key,
                   bench_.neurons.index(), mode == FiresOn ? "Of 20" : "Weight");
  table_->setColumnHidden(UnitTable::Score, mode == ByName);
  table_->setColumnHidden(UnitTable::Density, mode != ByName || traits.is_length);
  count_->setText(rows_.error() ? rows_.error()->what()
                  : cancelled   ? rows_.label() + " was cancelled."
                                : qt(counted(units_->rowCount({}), traits.noun)));
  set_role(count_, rows_.error() ? "warning" : "hint");
  const std::optional<Unit> selected = bench_.neurons.selected();
  if (!selected || (field_->text().isEmpty() && units_->row_of(*selected) < 0) ||
      units_->rowCount({}) == 1)
    select(0, Gesture::Step);
}

void UnitList::follow_selection() {
  const QScopedValueRollback guard(following_, true);
  const std::optional<Unit> selected = bench_.neurons.selected();
  const int row = selected ? units_->row_of(*selected) : -1;
  if (row == table_->currentIndex().row()) return;
  // After a sort, the top of the list is what the user wants to see.
  const bool scrolls =
      sender() != units_ || table_->horizontalHeader()->sortIndicatorSection() == UnitTable::Name;
  table_->setAutoScroll(scrolls);
  table_->setCurrentIndex(units_->index(row, 0));
  table_->setAutoScroll(true);
  if (!scrolls) table_->scrollToTop();
}

}  // namespace residua::ui
