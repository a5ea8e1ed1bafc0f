#include "ui/pages/heads_page.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "ui/pages/head_table.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/figure_panel.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {
namespace {

Segments* make_score_choice() {
  QStringList titles;
  QStringList meanings;
  for (const HeadScore score : kHeadScores) {
    titles << title_of(score);
    meanings << meaning_of(score);
  }
  return new Segments("Score", titles, meanings);
}

}  // namespace

HeadsPage::HeadsPage(Workbench& bench)
    : bench_(bench),
      score_(make_score_choice()),
      map_(new FigurePanel(bench, "Head scores")),
      loss_(new FigurePanel(bench, "Loss on repeated tokens")),
      rows_(new HeadTable(this)),
      filter_(new HeadFilter(rows_, this)),
      table_(new DataTable("Table of heads", filter_)),
      filter_text_(new QLineEdit) {
  keep_in_views(score_);
  loss_->canvas().unlink();
  loss_->set_hint(
      "A model with induction heads predicts the second copy from the first, so its loss falls "
      "there.");

  auto* top = make_splitter(Qt::Horizontal, {{map_, 500}, {make_table_card(), 460}});
  QVBoxLayout* column = make_column(8);
  column->addWidget(score_);
  column->addWidget(make_splitter(Qt::Vertical, {{top, 440}, {loss_, 200}}), 1);
  setLayout(column);

  score_->on_choice([this](int index) { bench_.head_scores.show(kHeadScores.at(index)); });
  connect(&bench.head_scores, &HeadScoreStore::changed, this, &HeadsPage::refresh);
  connect(&bench.navigator, &Navigator::moved, this, &HeadsPage::follow_selection);
  refresh();
}

QWidget* HeadsPage::make_table_card() {
  filter_text_->setAccessibleName("Filter the heads");
  filter_text_->setPlaceholderText("Filter: a layer (5), a head (5.1) or a score (>0.5)");
  filter_text_->setClearButtonEnabled(true);
  connect(filter_text_, &QLineEdit::textChanged, this, [this](const QString& text) {
    const QScopedValueRollback guard(following_, true);
    filter_->set_filter(text, bench_.head_scores.shown());
  });

  const auto pick = [this](const QModelIndex& index, Gesture gesture) {
    if (following_ || !index.isValid()) return;
    const QScopedValueRollback guard(following_, true);
    bench_.navigator.pick({rows_->head_at(filter_->mapToSource(index).row())}, gesture);
  };
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [pick](const QModelIndex& index) { pick(index, Gesture::Step); });
  connect(table_, &QTableView::activated, this,
          [pick](const QModelIndex& index) { pick(index, Gesture::Open); });

  table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Fixed);
  table_->setColumnWidth(0, 54);
  QFrame* card = make_card();
  card->setLayout(make_column(6, 8));
  card->layout()->addWidget(filter_text_);
  card->layout()->addWidget(table_);
  return card;
}

void HeadsPage::refresh() {
  const ScoresPtr& scores = bench_.head_scores.scores();
  const HeadScore score = bench_.head_scores.shown();
  const OpenRequest source =
      bench_.models.current() ? bench_.models.current()->source : OpenRequest{};
  Job* job = &bench_.head_scores.job();
  score_->set_current(static_cast<int>(score));
  map_->present(scores ? head_map(scores, score, source) : nullptr, {job});
  map_->set_hint(meaning_of(score) + " Double-click a head to open it.");
  loss_->present(scores ? repeated_loss_chart(scores, source) : nullptr, {job});
  {
    const QScopedValueRollback guard(following_, true);
    rows_->set_scores(scores);
    filter_->set_filter(filter_text_->text(), score);
    table_->sortByColumn(HeadTable::column_of(score), Qt::DescendingOrder);
  }
  follow_selection();
  table_->scrollToTop();
}

void HeadsPage::follow_selection() {
  const std::optional<HeadId> head = bench_.navigator.place().head;
  if (following_ || !head) return;
  const QScopedValueRollback guard(following_, true);
  const QModelIndex index = filter_->mapFromSource(rows_->index_of(*head));
  table_->selectionModel()->setCurrentIndex(
      index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

}  // namespace residua::ui
