#include "ui/pages/task/row_table.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QSortFilterProxyModel>

#include "engine/core/strings.h"
#include "ui/figures/patch_figures.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

namespace residua::ui {
namespace {

// The table's columns.
constexpr int kNumber = 0;
constexpr int kPrompt = 1;
constexpr int kAnswer = 2;
constexpr int kVersus = 3;
constexpr int kClean = 4;
constexpr int kCorrupt = 5;
constexpr int kAfter = 6;

/// `Qt::UserRole` gives the value to sort by.
class TaskRows final : public QAbstractTableModel {
 public:
  TaskRows(const TaskStore& store, QObject* parent) : QAbstractTableModel(parent), store_(store) {
    connect(&store, &TaskStore::changed, this, [this] {
      if (task_ == store_.task()) return;
      beginResetModel();
      task_ = store_.task();
      endResetModel();
    });
    connect(&store, &TaskStore::measured_changed, this, [this] {
      if (task_) emit dataChanged(index(0, kClean), index(rowCount({}) - 1, kAfter));
    });
  }

  int rowCount(const QModelIndex& parent) const override {
    return task_ && !parent.isValid() ? static_cast<int>(task_->size()) : 0;
  }
  int columnCount(const QModelIndex&) const override { return kAfter + 1; }

  QVariant headerData(int section, Qt::Orientation, int role) const override {
    if (role == Qt::TextAlignmentRole) return alignment_of(section);
    if (role != Qt::DisplayRole) return {};
    // The spaces stand for the cells' padding.
    return QStringList{"Row",   "  Clean prompt", "  Answer", "  Wrong answer",
                       "Clean", "Corrupt",        "After"}
        .value(section);
  }

  QVariant data(const QModelIndex& index, int role) const override {
    const PairText& text = task_->rows[index.row()].text;
    const int column = index.column();
    if (role == Qt::TextAlignmentRole) return alignment_of(column);
    if (role == Qt::ToolTipRole && column == kPrompt)
      return literal_tooltip(
          qt("Clean: " + excerpt_line(text.clean) + "\nCorrupt: " + excerpt_line(text.corrupt)));
    if (role != Qt::DisplayRole && role != Qt::UserRole) return {};
    if (column == kNumber) return index.row() + 1;
    if (column == kPrompt) return qt(excerpt_line(text.clean));
    if (column == kAnswer || column == kVersus)
      return answers_label(column == kAnswer ? text.answer : text.versus);
    const float value = metric_at(index.row(), column);
    return role == Qt::DisplayRole ? QVariant(decimal(value, 3))
                                   : QVariant(std::isnan(value) ? -INFINITY : value);
  }

 private:
  static std::string excerpt_line(const std::string& text) {
    return printable(text.substr(0, 400));
  }

  static QVariant alignment_of(int column) {
    return static_cast<int>(
        Qt::AlignVCenter |
        (column >= kClean || column == kNumber ? Qt::AlignRight : Qt::AlignLeft));
  }

  float metric_at(Index row, int column) const {
    const std::optional<Measurement>& measured = store_.measured();
    if (!measured || row >= measured->size()) return NAN;
    return (column == kClean     ? measured->clean
            : column == kCorrupt ? measured->corrupt
                                 : measured->after)[row];
  }

  const TaskStore& store_;
  TaskPtr task_;
};

class RowTableCard final : public QFrame {
 public:
  explicit RowTableCard(Workbench& bench) : bench_(bench) {
    setProperty("role", "card");
    sorted_->setSourceModel(new TaskRows(bench.task, this));
    sorted_->setSortRole(Qt::UserRole);
    table_->sortByColumn(kNumber, Qt::AscendingOrder);
    table_->setWordWrap(false);
    for (const auto& [column, width] : {std::pair(kNumber, 52),
                                        {kAnswer, 100},
                                        {kVersus, 110},
                                        {kClean, 68},
                                        {kCorrupt, 72},
                                        {kAfter, 68}}) {
      table_->horizontalHeader()->setSectionResizeMode(column, QHeaderView::Fixed);
      table_->setColumnWidth(column, width);
    }
    setLayout(make_column(
        4,
        {{table_, 1},
         new HintLabel("Click a heading to sort. Double-click a row to open it as the prompt.")},
        8));

    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& index) {
              if (!following_ && index.isValid())
                bench_.task.set_row(sorted_->mapToSource(index).row());
            });
    connect(table_, &QTableView::activated, this, [this] {
      bench_.task.open_row();
      bench_.navigator.go_to(Page::Paths);
    });
    connect(&bench.task, &TaskStore::row_changed, this, &RowTableCard::follow_row);
    connect(&bench.task, &TaskStore::changed, this, &RowTableCard::follow_row);
    const auto show_after = [this] {
      table_->setColumnHidden(kAfter,
                              !bench_.task.measured() || !bench_.task.measured()->is_changed);
    };
    connect(&bench.task, &TaskStore::measured_changed, this, show_after);
    show_after();
  }

 private:
  void follow_row() {
    const QScopedValueRollback guard(following_, true);
    const QModelIndex index = sorted_->mapFromSource(
        sorted_->sourceModel()->index(static_cast<int>(bench_.task.row()), 0));
    if (index.row() != table_->currentIndex().row())
      table_->selectionModel()->setCurrentIndex(
          index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  }

  Workbench& bench_;
  bool following_ = false;  // the table is being made to agree with the task
  QSortFilterProxyModel* sorted_ = new QSortFilterProxyModel(this);
  DataTable* table_ = new DataTable("Table of rows", sorted_);
};

}  // namespace

QWidget* make_row_table(Workbench& bench) { return new RowTableCard(bench); }

}  // namespace residua::ui
