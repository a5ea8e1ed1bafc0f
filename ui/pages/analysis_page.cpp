#include "ui/pages/analysis_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QStackedWidget>

#include "ui/widgets/kept_controls.h"

namespace residua::ui {

AnalysisPage::AnalysisPage(Workbench& bench, const QStringList& views)
    : bench_(bench), tabs_(new Segments("View", views)), stack_(new QStackedWidget) {
  keep_in_views(tabs_);
  pending_.setSingleShot(true);
  connect(&pending_, &QTimer::timeout, this, [this] {
    if (isVisible() && (bench_.circuits.source().model || !needs_model())) refresh();
  });
  tabs_->on_choice([this](int index) { show_tab(index); });
  connect(&bench.navigator, &Navigator::moved, this, &AnalysisPage::schedule);
  connect(&bench.circuits, &CircuitStore::changed, this, &AnalysisPage::schedule);
  connect(&bench.prompt.job(), &Job::changed, this, &AnalysisPage::schedule);
  connect(&bench.head_scores, &HeadScoreStore::changed, this, &AnalysisPage::schedule);
}

void AnalysisPage::showEvent(QShowEvent*) { schedule(); }

void AnalysisPage::show_tab(int index) {
  tabs_->set_current(index);
  stack_->setCurrentIndex(index);
  schedule();
}

void AnalysisPage::follow_tab_in(int Place::* member) {
  tabs_->on_choice([this, member](int index) {
    Place place = bench_.navigator.place();
    place.*member = index;
    bench_.navigator.go(place);
  });
  connect(&bench_.navigator, &Navigator::moved, this,
          [this, member] { show_tab(bench_.navigator.place().*member); });
}

void AnalysisPage::assemble(const std::vector<std::vector<QWidget*>>& rows,
                            const std::vector<QWidget*>& views) {
  QVBoxLayout* column = make_column(8);
  for (const std::vector<QWidget*>& controls : rows) {
    QHBoxLayout* row = make_row(8);
    const bool first = column->count() == 0;
    if (first) row->addWidget(tabs_);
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

Segments* AnalysisPage::make_segments(const QString& name, const QStringList& choices, int first) {
  auto* segments = new Segments(name, choices);
  segments->set_current(first);
  segments->on_choice([this] { schedule(); });
  keep_in_views(segments);
  return segments;
}

QComboBox* AnalysisPage::make_choice(const QString& name, const QStringList& choices) {
  auto* box = new QComboBox;
  box->setAccessibleName(name);
  box->setToolTip(name);
  box->addItems(choices);
  keep_in_views(box);
  connect(box, &QComboBox::currentIndexChanged, this, &AnalysisPage::schedule);
  return box;
}

QComboBox* AnalysisPage::make_embedding_choice() {
  return make_choice("Token vectors",
                     {"Default vectors", "Raw vectors", "Normed vectors", "MLP 0 vectors"});
}

QLineEdit* AnalysisPage::make_field(const QString& name, const QString& placeholder, int width,
                                    int pause_ms) {
  auto* field = new QLineEdit;
  field->setAccessibleName(name);
  field->setPlaceholderText(placeholder);
  field->setProperty("role", "token");
  field->setMaximumWidth(width);
  field->setMinimumWidth(90);
  connect(field, &QLineEdit::textEdited, this, [this, pause_ms] { pending_.start(pause_ms); });
  keep_in_views(field);
  return field;
}

QCheckBox* AnalysisPage::make_check(const QString& text, bool checked) {
  auto* box = new QCheckBox(text);
  box->setAccessibleName(text);
  box->setChecked(checked);
  keep_in_views(box);
  connect(box, &QCheckBox::toggled, this, &AnalysisPage::schedule);
  return box;
}

QSpinBox* AnalysisPage::make_number(const QString& name, int least, int most, int first) {
  auto* box = new QSpinBox;
  box->setAccessibleName(name);
  box->setPrefix(name + " ");
  box->setRange(least, most);
  box->setValue(first);
  keep_in_views(box);
  connect(box, &QSpinBox::valueChanged, this, &AnalysisPage::schedule);
  return box;
}

std::optional<HeadId> AnalysisPage::head_for(std::initializer_list<AnalysisPanel*> panels) {
  const std::optional<HeadId> head = bench_.navigator.place().head;
  for (AnalysisPanel* panel : panels) {
    if (!head) panel->wait_for({&bench_.head_scores.job()}, "Click a head on the model map.");
  }
  return head;
}

std::optional<HeadId> AnalysisPage::earlier_head(Index layer) const {
  const std::optional<HeadId> partner = bench_.navigator.place().partner;
  if (partner && partner->layer < layer) return partner;
  const ScoresPtr& scores = bench_.head_scores.scores();
  return scores && layer > 0 ? std::optional(scores->previous_token_head(layer)) : std::nullopt;
}

}  // namespace residua::ui
