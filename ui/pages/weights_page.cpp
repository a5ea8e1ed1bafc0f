#include "ui/pages/weights_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QSpinBox>
#include <QStackedWidget>

namespace residua::ui {

WeightsPage::WeightsPage(Workbench& bench, const QStringList& views)
    : bench_(bench), views_(new Segments("View", views)), stack_(new QStackedWidget) {
  pending_.setSingleShot(true);
  connect(&pending_, &QTimer::timeout, this, [this] {
    if (isVisible() && bench_.circuits.source().model) refresh();
  });
  views_->on_choice([this](int index) { show_view(index); });
  connect(&bench.navigator, &Navigator::moved, this, &WeightsPage::schedule);
  connect(&bench.circuits, &CircuitStore::changed, this, &WeightsPage::schedule);
  connect(&bench.head_scores, &HeadScoreStore::changed, this, &WeightsPage::schedule);
}

void WeightsPage::showEvent(QShowEvent*) { schedule(); }

void WeightsPage::show_view(int index) {
  views_->set_current(index);
  stack_->setCurrentIndex(index);
  schedule();
}

void WeightsPage::assemble(const std::vector<std::vector<QWidget*>>& rows,
                           const std::vector<QWidget*>& views) {
  QVBoxLayout* column = make_column(8);
  for (const std::vector<QWidget*>& controls : rows) {
    QHBoxLayout* row = make_row(8);
    const bool first = column->count() == 0;
    if (first) row->addWidget(views_);
    for (QWidget* control : controls) row->addWidget(control);
    row->insertStretch(first ? 1 : -1);
    // Controls come and go with the view, and must not hold the window wide meanwhile.
    auto* bar = new QWidget;
    bar->setLayout(row);
    bar->setMinimumWidth(100);
    column->addWidget(bar);
  }
  for (QWidget* each : views) stack_->addWidget(each);
  column->addWidget(stack_, 1);
  setLayout(column);
}

Segments* WeightsPage::make_segments(const QString& name, const QStringList& choices, int first) {
  auto* segments = new Segments(name, choices);
  segments->set_current(first);
  segments->on_choice([this] { schedule(); });
  return segments;
}

QComboBox* WeightsPage::make_choice(const QString& name, const QStringList& choices) {
  auto* box = new QComboBox;
  box->setAccessibleName(name);
  box->setToolTip(name);
  box->addItems(choices);
  connect(box, &QComboBox::currentIndexChanged, this, &WeightsPage::schedule);
  return box;
}

QComboBox* WeightsPage::make_embedding_choice() {
  return make_choice("Token vectors",
                     {"Default vectors", "Raw vectors", "Normed vectors", "MLP 0 vectors"});
}

QCheckBox* WeightsPage::make_check(const QString& text, bool checked) {
  auto* box = new QCheckBox(text);
  box->setChecked(checked);
  connect(box, &QCheckBox::toggled, this, &WeightsPage::schedule);
  return box;
}

QSpinBox* WeightsPage::make_number(const QString& name, int least, int most, int first) {
  auto* box = new QSpinBox;
  box->setAccessibleName(name);
  box->setPrefix(name + " ");
  box->setRange(least, most);
  box->setValue(first);
  connect(box, &QSpinBox::valueChanged, this, &WeightsPage::schedule);
  return box;
}

std::optional<HeadId> WeightsPage::head_for(std::initializer_list<AnalysisPanel*> panels) {
  const std::optional<HeadId> head = bench_.navigator.place().head;
  for (AnalysisPanel* panel : panels) {
    if (!head) panel->wait_for({&bench_.head_scores.job()}, "Click a head on the model map.");
  }
  return head;
}

std::optional<HeadId> WeightsPage::earlier_head(Index layer) const {
  const std::optional<HeadId> partner = bench_.navigator.place().partner;
  if (partner && partner->layer < layer) return partner;
  const ScoresPtr& scores = bench_.head_scores.scores();
  return scores && layer > 0 ? std::optional(scores->previous_token_head(layer)) : std::nullopt;
}

}  // namespace residua::ui
