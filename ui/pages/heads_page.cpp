#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "engine/analyses/heads.h"
#include "ui/pages/head_table.h"
#include "ui/pages/pages.h"
#include "ui/pages/score_words.h"
#include "ui/widgets/data_table.h"

namespace residua::ui {
namespace {

/// Every head's scores, as a map and a table.
class HeadsPage final : public AnalysisPage {
 public:
  explicit HeadsPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(heads_);
    form_.keep_zoom("map", map_);
    QStringList meanings;
    for (const HeadScore score : kHeadScores) meanings << explanation_of(score);
    loss_->canvas().unlink();
    QWidget* top =
        make_splitter("heads/table", Qt::Horizontal, {{map_, 440}, {make_table_card(), 520}});
    assemble(nullptr, {{form_.segments("Score", &heads_.score, meanings)}},
             {make_splitter("heads/loss", Qt::Vertical, {{top, 410}, {loss_, 230}})});
    form_.on_change(&heads_.score, [this] { bench_.head_scores.show(heads_.score); });
    connect(&bench.head_scores, &HeadScoreStore::changed, this, &HeadsPage::fill_table);
    connect(&bench.navigator, &Navigator::moved, this, &HeadsPage::follow_selection);
    fill_table();
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    const auto* own = request.as<HeadsAnalysis>();
    return own == nullptr ? nullptr : own->figure == HeadsAnalysis::Figure::Loss ? loss_ : map_;
  }

 private:
  QWidget* make_table_card() {
    filter_text_->setAccessibleName("Filter");
    filter_text_->setPlaceholderText("Type a layer (L5), a head (L5H1) or a score (>0.5).");
    filter_text_->setClearButtonEnabled(true);
    connect(filter_text_, &QLineEdit::textChanged, this, [this](const QString& text) {
      const QScopedValueRollback guard(following_, true);
      filter_->set_filter(text, heads_.score);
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
    table_->setColumnWidth(0, 64);
    QFrame* card = make_card();
    card->setLayout(make_column(6, 8));
    card->layout()->addWidget(labelled(filter_text_));
    card->layout()->addWidget(table_);
    return card;
  }

  void refresh() override {
    map_->set_hint(explanation_of(heads_.score) + " Double-click a head to see its pattern.");
    const bool skips_some =
        bench_.head_scores.interventions().list != bench_.prompt.shown_interventions().list;
    if (skips_some)
      map_->set_hint("Interventions at named positions do not apply to these random tokens.");
    const ScoresPtr& scores = bench_.head_scores.current();
    for (const auto& [panel, asked] :
         {std::pair(map_, heads_), {loss_, {.figure = HeadsAnalysis::Figure::Loss}}}) {
      if (!scores) panel->wait_for({&bench_.head_scores.current_job()}, {});
      if (scores) panel->request({asked, bench_.score_inputs()});
    }
  }

  void fill_table() {
    form_.set(heads_.score, bench_.head_scores.shown());
    {
      const QScopedValueRollback guard(following_, true);
      rows_->set_scores(bench_.head_scores.current());
      filter_->set_filter(filter_text_->text(), heads_.score);
      table_->sortByColumn(HeadTable::column_of(heads_.score), Qt::DescendingOrder);
    }
    follow_selection();
    table_->scrollToTop();
  }

  void follow_selection() {
    const std::optional<HeadId> head = bench_.navigator.place().head;
    if (following_ || !head) return;
    const QScopedValueRollback guard(following_, true);
    const QModelIndex index = filter_->mapFromSource(rows_->index_of(*head));
    table_->selectionModel()->setCurrentIndex(
        index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  }

  HeadsAnalysis heads_;
  bool following_ = false;  // the table and the selection are being made to agree
  AnalysisPanel* map_ = new AnalysisPanel(bench_, "Head scores", Definition::HeadScores);
  AnalysisPanel* loss_ =
      new AnalysisPanel(bench_, "Loss on repeated tokens", Definition::HeadScores,
                        "A model with induction heads predicts the second copy from the first, so "
                        "its loss falls there.");
  HeadTable* rows_ = new HeadTable(this);
  HeadFilter* filter_ = new HeadFilter(rows_, this);
  DataTable* table_ = new DataTable("Table of heads", filter_);
  QLineEdit* filter_text_ = new QLineEdit;
};

}  // namespace

AnalysisPage* make_heads_page(Workbench& bench) { return new HeadsPage(bench); }

}  // namespace residua::ui
