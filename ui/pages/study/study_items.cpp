#include "ui/pages/study/study_items.h"

#include <QHeaderView>
#include <QSortFilterProxyModel>
#include <QStandardItemModel>

#include "engine/core/strings.h"
#include "ui/rating/passage_board.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

namespace residua::ui {

StudyItems::StudyItems(Workbench& bench)
    : bench_(bench),
      model_(new QStandardItemModel(this)),
      filter_(new QSortFilterProxyModel(this)) {
  setProperty("role", "card");
  model_->setHorizontalHeaderLabels({"Arm", "Neuron", "Yes", "Rater", "Rule"});
  filter_->setSourceModel(model_);
  filter_->setSortRole(Qt::UserRole);
  filter_->setFilterKeyColumn(-1);
  filter_->setFilterCaseSensitivity(Qt::CaseInsensitive);
  table_ = new DataTable("Rated neurons", filter_);
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table_->sortByColumn(2, Qt::DescendingOrder);
  QHeaderView* header = table_->horizontalHeader();
  header->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  header->setStyleSheet("QHeaderView::section { padding-left: 9px; }");
  header->setSectionResizeMode(QHeaderView::Interactive);
  header->setDefaultSectionSize(150);
  header->setStretchLastSection(true);

  QLineEdit* search = make_field("Filter", "Type part of an arm, a neuron, a rater or a rule.");
  connect(search, &QLineEdit::textChanged, filter_, &QSortFilterProxyModel::setFilterFixedString);
  QPushButton* open = make_button("Open the neuron");
  QPushButton* label = make_button("Use the rule as its label");
  on_click(open, this, &StudyItems::open_neuron);
  connect(table_, &QTableView::activated, this, &StudyItems::open_neuron);
  on_click(label, this, &StudyItems::adopt);
  auto* board = new PassageBoard(bench.appearance);
  connect(board, &PassageBoard::clicked, board, &PassageBoard::toggle);
  const auto follow = [this, open, label, board] {
    const QModelIndexList chosen = table_->selectionModel()->selectedRows();
    board->show_passages(
        chosen.isEmpty()
            ? std::vector<study::Passage>()
            : study_->study.items()[rows_[filter_->mapToSource(chosen[0]).row()].first].snippets);
    for (QPushButton* button : {open, label})
      button->setEnabled(table_->selectionModel()->hasSelection());
  };
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, follow);
  follow();
  QHBoxLayout* row = make_row(8, {{labelled(search), 1}, open, label});
  QScrollArea* snippets = make_scroll_area(board);
  snippets->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setLayout(make_column(
      8, {row, {make_splitter("study/items", Qt::Vertical, {{table_, 45}, {snippets, 55}}), 1}},
      10));
}

void StudyItems::show_study(const StudyPtr& study) {
  if (std::exchange(study_, study) == study) return;
  const study::Report& report = *study->report;
  const study::Plan& plan = study->study.plan();
  table_->clearSelection();
  rows_.clear();
  model_->setRowCount(0);
  for (Index item = 0; item < std::ssize(report.items); ++item) {
    const study::ItemResult& result = report.items[item];
    if (result.rules.empty()) rows_.emplace_back(item, nullptr);
    for (const study::Rating* rule : result.rules) rows_.emplace_back(item, rule);
  }
  const auto cell = [](const std::string& text, const QVariant& order = {}) {
    auto* made = new QStandardItem(qt(printable(text)));
    made->setData(order.isValid() ? order : made->text(), Qt::UserRole);
    return made;
  };
  for (const auto& [item, rule] : rows_) {
    const study::Secret& secret = study->study.key().items[item];
    const study::Votes votes = report.items[item].votes;
    model_->appendRow(
        {cell(plan.arms[secret.arm].name),
         cell(secret.unit.label(), qlonglong{secret.unit.layer << 24 | secret.unit.index}),
         cell(grouped(votes.yes) + " of " + grouped(votes.all), qlonglong{votes.yes}),
         cell(rule != nullptr ? plan.raters[rule->rater] : ""),
         cell(rule != nullptr ? rule->rule : "")});
  }
  table_->selectRow(0);
}

void StudyItems::open_neuron() {
  const QModelIndex at = filter_->mapToSource(table_->currentIndex());
  if (!at.isValid()) return;
  const study::Key& key = study_->study.key();
  const study::Secret& secret = key.items[rows_[at.row()].first];
  bench_.neurons.open_at(study_->study.index_of(secret.arm, secret.seed),
                         key.arms[secret.arm].model_of(secret.seed).weights_hash, secret.unit);
}

void StudyItems::adopt() {
  std::vector<const study::Rating*> rules;
  for (const QModelIndex& index : table_->selectionModel()->selectedRows()) {
    if (const study::Rating* rule = rows_[filter_->mapToSource(index).row()].second)
      rules.push_back(rule);
  }
  bench_.study.run("Saving labels", [rules, kept = study_](const OpenStudy&) {
    for (const study::Rating* rule : rules) adopt_rule(kept->study, *rule);
    return rules.empty() ? "No rater gave a rule for that neuron."
                         : "Saved " + counted(std::ssize(rules), "label") + ".";
  });
}

}  // namespace residua::ui
