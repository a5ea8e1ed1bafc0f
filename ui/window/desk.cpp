#include "ui/window/desk.h"

#include "ui/pages/neurons/parts.h"
#include "ui/pages/pages.h"
#include "ui/pages/study/parts.h"
#include "ui/pages/training/parts.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

constexpr int kSideWidth = 252;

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
    QPushButton* button = make_button(QString(" ") + label_of(entry.page), "page");
    button->setAccessibleName(QString(label_of(entry.page)) + " page");
    button->setCheckable(true);
    set_themed_icon(button, bench.appearance, key_of(entry.page));
    const auto follow = [&bench, button, &entry] {
      button->setChecked(shown_page(bench) == entry.page);
      button->setEnabled(can_show(bench, entry.page));
    };
    QObject::connect(&bench.navigator, &Navigator::moved, button, follow);
    QObject::connect(&bench.neurons, &NeuronStore::changed, button, follow);
    on_click(button, button, [&bench, &entry, follow] {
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
  static const std::vector<PageEntry> entries{{Page::Heads, '1', make_heads_page},
                                              {Page::Attention, '2', make_attention_page},
                                              {Page::Circuits, '3', make_circuits_page},
                                              {Page::Eigenvalues, '4', make_eigen_page},
                                              {Page::Composition, '5', make_composition_page},
                                              {Page::Stream, '6', make_stream_page},
                                              {Page::Paths, '7', make_paths_page},
                                              {Page::Tasks, 'J', make_task_page},
                                              {Page::Patching, '8', make_patching_page},
                                              {Page::Neurons, '9', make_neurons_page},
                                              {Page::Study, '0', make_study_page},
                                              {Page::Training, 'T', make_training_page}};
  return entries;
}

Desk::Desk(Workbench& bench) : prompt_(make_prompt_bar(bench)), stage_(new QWidget) {
  stage_->setLayout(make_column(0));
  for (const PageEntry& entry : page_entries()) {
    QWidget* page = entry.make(bench);
    pages_[entry.page].reset(page);
    auto* own = qobject_cast<RequestPage*>(page);
    request_pages_[entry.page] = own != nullptr ? own : page->findChild<RequestPage*>();
  }
  bench.views.set_pages({[this](SavedView& view) { save(view); },
                         [this](const SavedView& view) { restore(view); },
                         [this](const Request& request) { return page_of(request); }});
  connect(this, &QObject::destroyed, &bench.views, [&bench] { bench.views.set_pages({}); });

  QWidget* map = make_model_map(bench);
  // In a low window its end is scrolled out of sight, rather than squeeze the map.
  auto* inspector = new QScrollArea;
  inspector->setWidget(make_inspector(bench));
  inspector->setWidgetResizable(true);
  inspector->setProperty("role", "card");
  inspector->setFocusPolicy(Qt::NoFocus);
  inspector->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  inspector->widget()->setAutoFillBackground(false);
  inspector->viewport()->setAutoFillBackground(false);
  inspector->setMaximumHeight(350);
  map->setMinimumHeight(190);
  QWidget* side = make_box(make_column(8, {{inspector, 1000}, {map, 1}}));
  side->setFixedWidth(kSideWidth);

  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 0, 0, 0);
  grid->setSpacing(8);
  grid->addWidget(make_rail(bench), 0, 0, 2, 1);
  QWidget* prompt_area =
      make_box(make_column(6, {make_task_bar(bench), prompt_, make_intervention_bar(bench)}));
  grid->addWidget(prompt_area, 0, 1, 1, 2);
  grid->addWidget(stage_, 1, 1);
  grid->addWidget(side, 1, 2);
  grid->setRowStretch(1, 1);
  grid->setColumnStretch(1, 1);

  const auto follow = [this, &bench, side, prompt_area] {
    show_page(shown_page(bench));
    side->setVisible(shown_page(bench) != Page::Neurons && !stands_alone(shown_page(bench)));
    // Or the focus would pass to the note on the head.
    if (is_about_task(shown_page(bench)) && prompt_->isAncestorOf(window()->focusWidget()))
      stage_->setFocus();
    prompt_->setVisible(!is_about_task(shown_page(bench)));
    prompt_area->setVisible(bench.models.current() && !stands_alone(shown_page(bench)));
  };
  connect(&bench.neurons, &NeuronStore::changed, this, follow);
  connect(&bench.navigator, &Navigator::moved, this, follow);
  follow();
}

void Desk::save(SavedView& view) const {
  for (const auto& [key, page] : request_pages_) {
    view.pages[key_of(key)] = page->save();
    if (key == view.place.page) view.request = page->opened();
  }
}

void Desk::restore(const SavedView& view) {
  for (const auto& [key, page] : request_pages_) {
    if (view.pages.contains(key_of(key))) page->restore(view.pages[key_of(key)]);
  }
  RequestPage* page = request_pages_.at(view.place.page);
  if (view.request && page->panel_for(*view.request) != nullptr) page->open(*view.request);
}

std::optional<Page> Desk::page_of(const Request& request) const {
  for (const auto& [key, page] : request_pages_) {
    if (page->panel_for(request) != nullptr) return key;
  }
  return std::nullopt;
}

Segments* Desk::tabs_of(Page page) const { return request_pages_.at(page)->tabs(); }

void Desk::show_page(Page page) {
  QWidget* wanted = pages_.at(page).get();
  if (wanted->parentWidget() == stage_) return;
  // Or some button would take the focus, and look chosen.
  if (stage_->isAncestorOf(window()->focusWidget())) stage_->setFocus();
  for (const auto& [key, other] : pages_) {
    if (other->parentWidget() == stage_) other->setParent(nullptr);
  }
  stage_->layout()->addWidget(wanted);
  wanted->show();
}

}  // namespace residua::ui
