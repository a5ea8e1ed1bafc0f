#include "ui/window/desk.h"

#include <QScrollArea>

#include "ui/pages/attention_page.h"
#include "ui/pages/circuits_page.h"
#include "ui/pages/composition_page.h"
#include "ui/pages/eigen_page.h"
#include "ui/pages/heads_page.h"
#include "ui/pages/neurons/neurons_page.h"
#include "ui/pages/patching_page.h"
#include "ui/pages/paths_page.h"
#include "ui/pages/stream_page.h"
#include "ui/pages/study/study_page.h"
#include "ui/pages/training/training_page.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/kept_controls.h"
#include "ui/window/inspector.h"
#include "ui/window/intervention_bar.h"
#include "ui/window/model_map.h"
#include "ui/window/prompt_bar.h"

namespace residua::ui {
namespace {

constexpr int kSideWidth = 252;

template <class PageWidget>
QWidget* make_page(Workbench& bench) {
  return new PageWidget(bench);
}

Page shown_page(const Workbench& bench) {
  const Page page = bench.navigator.place().page;
  return !can_show(bench, page) && bench.neurons.index() ? Page::Neurons : page;
}

QWidget* make_rail(Workbench& bench) {
  auto* rail = new QWidget;
  rail->setAccessibleName("Pages");
  rail->setFixedWidth(Desk::kRailWidth);
  QVBoxLayout* column = make_column(2);
  for (const PageEntry& entry : page_entries()) {
    QPushButton* button = make_button(QString(" ") + entry.title, "page");
    button->setAccessibleName(QString(entry.title) + " page");
    button->setCheckable(true);
    set_themed_icon(button, bench.appearance, entry.icon);
    const auto follow = [&bench, button, &entry] {
      button->setChecked(shown_page(bench) == entry.page);
      button->setEnabled(can_show(bench, entry.page));
    };
    QObject::connect(&bench.navigator, &Navigator::moved, button, follow);
    QObject::connect(&bench.neurons, &NeuronStore::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, button, [&bench, &entry, follow] {
      bench.navigator.go_to(entry.page);
      follow();
    });
    follow();
    if (entry.page == Page::Study) column->addSpacing(12);
    column->addWidget(button);
  }
  column->addStretch();
  rail->setLayout(column);
  return rail;
}

}  // namespace

bool can_show(const Workbench& bench, Page page) {
  return bench.models.current() || stands_alone(page) ||
         (page == Page::Neurons && bench.neurons.index());
}

const std::vector<PageEntry>& page_entries() {
  static const std::vector<PageEntry> entries{
      {Page::Heads, "Heads", "heads", make_page<HeadsPage>},
      {Page::Attention, "Attention", "attention", make_page<AttentionPage>},
      {Page::Circuits, "Circuits", "circuits", make_page<CircuitsPage>},
      {Page::Eigenvalues, "Eigenvalues", "eigenvalues", make_page<EigenPage>},
      {Page::Composition, "Composition", "composition", make_page<CompositionPage>},
      {Page::Stream, "Stream", "stream", make_page<StreamPage>},
      {Page::Paths, "Paths", "paths", make_page<PathsPage>},
      {Page::Patching, "Patching", "patching", make_page<PatchingPage>},
      {Page::Neurons, "Neurons", "neurons", make_page<NeuronsPage>},
      {Page::Study, "Study", "study", make_page<StudyPage>},
      {Page::Training, "Training", "training", make_page<TrainingPage>}};
  return entries;
}

Desk::Desk(Workbench& bench) : prompt_(new PromptBar(bench)), stage_(new QWidget) {
  stage_->setLayout(make_column(0));
  for (const PageEntry& entry : page_entries()) pages_.emplace_back(entry.make(bench));

  for (const auto& page : pages_) first_controls_.push_back(read_controls(*page));
  bench.views.set_controls(
      {[this] { return changed_controls(); }, [this](const Json& all) { set_controls(all); }});
  connect(this, &QObject::destroyed, &bench.views, [&bench] { bench.views.set_controls({}); });

  auto* map = new ModelMap(bench);
  // In a low window its end is scrolled out of sight, rather than squeeze the map.
  auto* inspector = new QScrollArea;
  inspector->setWidget(new Inspector(bench));
  inspector->setWidgetResizable(true);
  inspector->setProperty("role", "card");
  inspector->setFocusPolicy(Qt::NoFocus);
  inspector->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  inspector->widget()->setAutoFillBackground(false);
  inspector->viewport()->setAutoFillBackground(false);
  inspector->setMaximumHeight(350);
  map->setMinimumHeight(190);
  auto* side = new QWidget;
  side->setFixedWidth(kSideWidth);
  QVBoxLayout* cards = make_column(8);
  cards->addWidget(inspector, 1000);
  cards->addWidget(map, 1);
  side->setLayout(cards);

  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 0, 0, 0);
  grid->setSpacing(8);
  grid->addWidget(make_rail(bench), 0, 0, 2, 1);
  QVBoxLayout* top = make_column(6);
  top->addWidget(prompt_);
  top->addWidget(new InterventionBar(bench));
  auto* prompt_area = new QWidget;
  prompt_area->setLayout(top);
  grid->addWidget(prompt_area, 0, 1, 1, 2);
  grid->addWidget(stage_, 1, 1);
  grid->addWidget(side, 1, 2);
  grid->setRowStretch(1, 1);
  grid->setColumnStretch(1, 1);

  const auto follow = [this, &bench, side, prompt_area] {
    show_page(shown_page(bench));
    side->setVisible(shown_page(bench) < Page::Neurons);
    prompt_area->setVisible(bench.models.current() && !stands_alone(shown_page(bench)));
  };
  connect(&bench.neurons, &NeuronStore::changed, this, follow);
  connect(&bench.navigator, &Navigator::moved, this, follow);
  follow();
}

Json Desk::changed_controls() const {
  Json by_page;
  for (int page = 0; !stands_alone(static_cast<Page>(page)); ++page) {
    Json& changed = by_page[kPageKeys.at(page)] = Json::object();
    const Json values = read_controls(*pages_[page]);
    for (const auto& [name, value] : values.items()) {
      if (value != first_controls_[page].value(name, Json())) changed[name] = value;
    }
  }
  return by_page;
}

void Desk::set_controls(const Json& by_page) {
  for (int page = 0; !stands_alone(static_cast<Page>(page)); ++page) {
    if (!by_page.contains(kPageKeys.at(page))) continue;
    Json values = first_controls_[page];
    if (const Json& given = by_page[kPageKeys.at(page)]; given.is_object()) values.update(given);
    write_controls(*pages_[page], values);
  }
}

QStringList Desk::views_of(Page page) const {
  for (const QFrame* each : pages_[static_cast<int>(page)]->findChildren<QFrame*>()) {
    const auto* segments = dynamic_cast<const Segments*>(each);
    if (segments != nullptr && segments->accessibleName() == "View" && !stands_alone(page))
      return segments->choices();
  }
  return {};
}

void Desk::show_tab(Page page, const QString& view) {
  write_controls(*pages_[static_cast<int>(page)], {{"View", view.toStdString()}});
}

void Desk::show_page(Page page) {
  QWidget* wanted = pages_[static_cast<int>(page)].get();
  if (wanted->parentWidget() == stage_) return;
  // Or some button would take the focus, and look chosen.
  if (stage_->isAncestorOf(window()->focusWidget())) stage_->setFocus();
  for (const auto& other : pages_) {
    if (other->parentWidget() == stage_) other->setParent(nullptr);
  }
  stage_->layout()->addWidget(wanted);
  wanted->show();
}

}  // namespace residua::ui
