#include "ui/window/main_window.h"

#include <QApplication>
#include <QDropEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>

#include "ui/pages/neurons/parts.h"
#include "ui/pages/study/parts.h"
#include "ui/pages/welcome_page.h"
#include "ui/panels/export_dialog.h"
#include "ui/panels/figure_panel.h"
#include "ui/rating/rating_window.h"
#include "ui/state/recent_models.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/manual_window.h"
#include "ui/window/desk.h"
#include "ui/window/model_map.h"
#include "ui/window/open_dialogs.h"
#include "ui/window/parts.h"
#include "ui/window/start_bar.h"
#include "ui/window/tour_bar.h"

namespace residua::ui {
namespace {

template <class Slot>
QAction* add_action(QMenu* menu, const QString& text, const QKeySequence& keys, Slot slot) {
  QAction* action = menu->addAction(text, menu, slot);
  action->setShortcut(keys);
  return action;
}

// A file, a folder, or the address of a model's page.
std::string dropped_model(const QMimeData& data) {
  const QUrl url = data.urls().value(0);
  return (url.isLocalFile() ? url.toLocalFile() : url.toString()).toStdString();
}

}  // namespace

MainWindow::MainWindow(Workbench& bench)
    : bench_(bench),
      welcome_(new WelcomePage(bench)),
      desk_(new Desk(bench)),
      tour_(new TourBar(bench)),
      body_(new QStackedWidget) {
  setWindowIcon(bench.appearance.icon("logo"));
  setAcceptDrops(true);
  setStyleSheet(bench.appearance.style_sheet());
  connect(&bench.appearance, &Appearance::changed, this, [this] {
    // Going from one sheet straight to another would restyle each widget once for each ancestor.
    // Each half takes its own turn of the event loop, with no painting in between.
    setUpdatesEnabled(false);
    QTimer::singleShot(0, this, [this] {
      setStyleSheet({});
      setPalette(QApplication::palette());
      QTimer::singleShot(0, this, [this] {
        setStyleSheet(bench_.appearance.style_sheet());
        setUpdatesEnabled(true);
      });
    });
  });
  const QList<QAction*> model_actions = add_file_menu();
  menuBar()->addMenu(make_workspace_menu(bench, this, [this] {
    if (FigurePanel* panel = current_figure()) panel->pin();
  }));
  add_view_menu();
  add_go_menu();
  add_help_menu();

  body_->addWidget(desk_);
  body_->addWidget(welcome_);
  QVBoxLayout* padded =
      make_column(8, {make_top_bar(model_actions), make_model_banner(bench)}, {8, 4, 8, 0});
  auto* start = new StartBar(bench);
  connect(start, &StartBar::welcome_wanted, this, [this] { show_welcome(true); });
  connect(body_, &QStackedWidget::currentChanged, start, [this, start] {
    if (body_->currentWidget() == welcome_) start->hide();
  });
  connect_tour(start);
  padded->addWidget(make_saved_work_banner(bench));
  padded->addWidget(tour_);
  padded->addWidget(start);
  padded->addWidget(body_, 1);
  setCentralWidget(make_box(make_column(0, {{padded, 1}, make_status_bar(bench)})));

  connect(welcome_, &WelcomePage::folder_wanted, this,
          [this] { ask_for_model_folder(bench_.models, this); });
  connect(welcome_, &WelcomePage::file_wanted, this,
          [this] { ask_for_weights_file(bench_.models, this); });
  connect(welcome_, &WelcomePage::dismissed, this, [this] { show_welcome(false); });
  const auto follow_model = [this] {
    show_welcome(!bench_.models.current() && !bench_.neurons.index() &&
                 !stands_alone(bench_.navigator.place().page));
  };
  connect(&bench.views, &ViewKeeper::restored, this, follow_model);
  connect(&bench.workspace, &WorkspaceStore::changed, this, &MainWindow::show_title);
  connect(&bench.study, &StudyStore::opened, this, follow_model);
  connect(&bench.workspace, &WorkspaceStore::board_kept, this, follow_model);
  connect(&bench.study, &StudyStore::packet_opened, this, &MainWindow::rate);
  connect(&bench.models, &ModelStore::opened, this, [this] {
    if (stands_alone(bench_.navigator.place().page)) bench_.navigator.go_to(Page::Attention);
  });
  connect(&bench.neurons, &NeuronStore::opened, this, follow_model);
  const auto leave_if_empty = [this] {
    if (!bench_.neurons.index() && !can_show(bench_, bench_.navigator.place().page))
      show_welcome(true);
  };
  connect(&bench.neurons, &NeuronStore::changed, this, leave_if_empty);
  connect(&bench.navigator, &Navigator::moved, this, leave_if_empty);
  connect(&bench.models, &ModelStore::current_changed, this, follow_model);
  connect(&bench.models, &ModelStore::opened, this, follow_model);
  connect(&bench.navigator, &Navigator::moved, this, [this] {
    back_->setEnabled(bench_.navigator.can_go_back());
    forward_->setEnabled(bench_.navigator.can_go_forward());
  });
  follow_model();
  if (!restoreGeometry(QSettings().value("geometry").toByteArray())) {
    resize(QSize(1440, 900).boundedTo(screen()->availableSize() * 0.94));
  }
}

void MainWindow::connect_tour(StartBar* start) {
  connect(start, &StartBar::tour_wanted, tour_, &TourBar::start);
  connect(welcome_, &WelcomePage::tour_wanted, tour_, &TourBar::start);
  connect(tour_, &TourBar::export_wanted, export_, &QAction::trigger);
  connect(tour_, &TourBar::rating_wanted, welcome_, &WelcomePage::try_a_study);
  connect(tour_, &TourBar::started, this, [this, start] {
    // Changing the model brings back banners that were dismissed, and hides the start bar.
    QList<Banner*> dismissed = centralWidget()->findChildren<Banner*>(Qt::FindDirectChildrenOnly);
    dismissed.removeIf([](const Banner* each) { return !each->isHidden(); });
    connect(
        tour_, &TourBar::ended, this,
        [this, start, dismissed, had_start = !start->isHidden(),
         had_welcome = body_->currentWidget() == welcome_] {
          for (Banner* each : dismissed) each->hide();
          show_welcome(had_welcome);
          start->setVisible(had_start);
        },
        Qt::SingleShotConnection);
  });
}

QAction* MainWindow::needs_model(QAction* action) {
  action->setEnabled(bench_.models.current() != nullptr);
  connect(&bench_.models, &ModelStore::current_changed, action,
          [this, action] { action->setEnabled(bench_.models.current() != nullptr); });
  return action;
}

QList<QAction*> MainWindow::add_file_menu() {
  ModelStore& models = bench_.models;
  QMenu* menu = menuBar()->addMenu("&File");
  add_action(menu, "Open by &name…", QKeySequence::New, [this] { show_welcome(true); });
  add_action(menu, "&Open a folder…", QKeySequence::Open,
             [this] { ask_for_model_folder(bench_.models, this); });
  add_action(menu, "Open a &weights file…", {"Ctrl+Shift+O"},
             [this] { ask_for_weights_file(bench_.models, this); });
  add_action(menu, "Open a neuron &index…", {}, [this] { ask_for_index(bench_.neurons, this); });
  add_action(menu, "Open a &study or a packet…", {}, [this] { ask_for_study(bench_, this); });
  QMenu* recent = menu->addMenu("Open &recent");
  connect(recent, &QMenu::aboutToShow, this, [&models, recent] {
    recent->clear();
    for (const OpenRequest& source : recent_models()) {
      recent->addAction(literal_caption(short_name(source)), recent,
                        [&models, source] { models.open(source); });
    }
    if (recent->isEmpty()) recent->addAction("Nothing yet")->setEnabled(false);
  });
  menu->addSeparator();
  needs_model(add_action(menu, "Choose a &tokenizer…", {}, [this] {
    ask_for_tokenizer(bench_.models, bench_.models.current()->source, this);
  }));
  needs_model(
      add_action(menu, "&Close this model", {"Ctrl+W"}, [&models] { models.close_current(); }));
  QList<QAction*> model_actions = menu->actions();
  menu->addSeparator();
  export_ = add_action(menu, "&Export figure…", {"Ctrl+E"}, [this] {
    if (FigurePanel* panel = current_figure()) return panel->ask_to_export(ExportFormat::Svg);
    if (auto* button = findChild<QPushButton*>(kExportButton);
        button != nullptr && button->isVisible())
      button->click();
  });
  with_synonyms(add_action(menu, "&Annotate figure", {},
                           [this] {
                             if (FigurePanel* panel = current_figure())
                               panel->show_annotation_menu();
                           }),
                {"annotation", "label a point", "outline a cell", "reword an axis"});
  with_synonyms(export_, {"save figure", "save as", "save image", "SVG", "PDF", "PNG", "CSV",
                          "font", "axis titles"});
  menu->addSeparator();
  add_action(menu, "&Quit", {"Ctrl+Q"}, [this] { close(); });
  return model_actions;
}

void MainWindow::add_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  dark_ = add_action(menu, "&Dark theme", {"Ctrl+D"},
                     [this](bool on) { bench_.appearance.set_dark(on); });
  dark_->setCheckable(true);
  dark_->setChecked(bench_.appearance.theme().is_dark);
  inspector_ = add_action(menu, "&Inspector", {"Ctrl+B"}, [this](bool on) {
    QSettings().setValue("inspector", on);
    desk_->set_inspector_shown(on);
  });
  with_synonyms(inspector_, {"sidebar", "model map"})->setCheckable(true);
  inspector_->setChecked(QSettings().value("inspector", true).toBool());
  desk_->set_inspector_shown(inspector_->isChecked());
  QAction* folded = add_action(menu, "&Folded weights", {}, [this](bool on) {
    bench_.patterns.set_options({bench_.patterns.options().weighting, on});
  });
  folded->setCheckable(true);
  folded->setChecked(bench_.patterns.options().folded);
  connect(&bench_.patterns, &PatternStore::options_changed, folded,
          [this, folded] { folded->setChecked(bench_.patterns.options().folded); });
}

void MainWindow::add_go_menu() {
  QMenu* menu = menuBar()->addMenu("&Go");
  back_ = add_action(menu, "&Back", {"Alt+Left"}, [this] { bench_.navigator.back(); });
  forward_ = add_action(menu, "&Forward", {"Alt+Right"}, [this] { bench_.navigator.forward(); });
  back_->setEnabled(false);
  forward_->setEnabled(false);
  menu->addSeparator();
  for (const PageEntry& entry : page_entries()) {
    const QKeySequence keys(QString("Ctrl+") + entry.shortcut);
    QAction* go = add_action(menu, label_of(entry.page), keys, [this, &entry] {
      bench_.navigator.go_to(entry.page);
      show_welcome(false);
    });
    with_synonyms(go, synonyms_of(entry.page));
    if (!stands_alone(entry.page)) needs_model(go);
  }
  menu->addSeparator();
  needs_model(add_action(menu, "&Prompt", {"Ctrl+L"}, [this] {
    show_welcome(false);
    if (is_about_task(bench_.navigator.place().page)) bench_.navigator.go_to(Page::Paths);
    desk_->focus_prompt();
  }));
  needs_model(add_action(menu, "&Next model", {"Ctrl+Tab"}, [&models = bench_.models] {
    const auto next = std::ranges::find(models.all(), models.current()) + 1;
    models.select(next == models.all().end() ? models.all().front() : *next);
  }));
  auto* escape = new QAction(welcome_);
  escape->setShortcut(Qt::Key_Escape);
  connect(escape, &QAction::triggered, this, [this] { show_welcome(false); });
  welcome_->addAction(needs_model(escape));
}

void MainWindow::add_help_menu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  with_synonyms(add_action(menu, "&Manual", {}, [this] { show_manual(this, kFirstManualPage); }),
                {"documentation", "docs", "help"});
  with_synonyms(
      add_action(menu, "&Definitions", {}, [this] { show_manual(this, kDefinitionsPage); }),
      {"formulas", "glossary"});
  menu->addSeparator();
  add_action(menu, "&Find a command…", {"Ctrl+K"}, [this] { show_palette(); });
  add_action(menu, "&Keyboard shortcuts", {"F1"}, [this] { show_shortcuts(*this); });
  add_action(menu, "Take the &tour", {}, [this] { tour_->start(); });
  add_action(menu, "Try a &study", {}, [this] { welcome_->try_a_study(); });
  add_action(menu, "&About Residua", {}, [this] {
    QMessageBox::about(
        this, "About Residua",
        QString("<b>Residua %1</b><p>Look inside a transformer language model.</p><p>It follows "
                "two papers by Elhage and others: <i>A Mathematical Framework for Transformer "
                "Circuits</i> (2021) and <i>Softmax Linear Units</i> (2022).</p><p>Made with Qt "
                "and Qt Charts (GPL-3), "
                "and set in Inter and DejaVu Sans Mono.</p>")
            .arg(version()));
  });
}

void MainWindow::show_palette() {
  std::vector<PaletteEntry> entries;
  for (const PageEntry& entry : page_entries()) {
    Segments* tabs = can_show(bench_, entry.page) ? desk_->tabs_of(entry.page) : nullptr;
    for (int i = 0; tabs != nullptr && i < tabs->choices().size(); ++i) {
      entries.push_back({label_of(entry.page) + (": " + tabs->choices()[i]),
                         {},
                         [this, &entry, tabs, i] {
                           bench_.navigator.go_to(entry.page);
                           tabs->choose(i);
                           show_welcome(false);
                         },
                         synonyms_of(entry.page, tabs->keys().value(i))});
    }
  }
  std::ranges::move(intervention_entries(bench_), std::back_inserter(entries));
  show_command_palette(bench_, *this, entries);
}

QLayout* MainWindow::make_top_bar(const QList<QAction*>& model_actions) {
  const auto button_for = [this](QAction* action, const QString& icon) {
    const QString name = action->text().remove('&') + " (" + action->shortcut().toString() + ")";
    QToolButton* button = make_icon_button(bench_.appearance, icon, name);
    button->setFocusPolicy(Qt::NoFocus);
    button->setEnabled(action->isEnabled());
    connect(action, &QAction::enabledChanged, button, &QWidget::setEnabled);
    on_click(button, action, &QAction::trigger);
    return button;
  };
  QWidget* corner = make_box(
      make_row(2, {button_for(back_, "back"), button_for(forward_, "forward"), Stretch{}}));
  corner->setFixedWidth(Desk::kRailWidth);

  QPushButton* resume = make_button("Back to the model", "link");
  on_click(resume, this, [this] { show_welcome(false); });
  QToolButton* inspector = button_for(inspector_, "inspector");
  inspector->setToolTip("Show or hide the inspector. The shortcut is Ctrl+B.");
  const auto follow = [this, resume, corner, inspector] {
    inspector->setVisible(body_->currentWidget() != welcome_);
    corner->setVisible(bench_.models.current() || body_->currentWidget() != welcome_);
    resume->setVisible(bench_.models.current() && body_->currentWidget() == welcome_);
  };
  connect(body_, &QStackedWidget::currentChanged, this, follow);

  return make_row(8, {corner,
                      {make_model_bar(bench_, model_actions), 1},
                      resume,
                      inspector,
                      button_for(dark_, "theme")});
}

void MainWindow::show_title() {
  QStringList parts;
  if (const ModelPtr& open = bench_.models.current()) parts << short_name(open->source);
  if (const fs::path& file = bench_.workspace.path(); !file.empty())
    parts << qt(file.stem().string());
  setWindowTitle((parts << "Residua").join(" – "));
}

void MainWindow::show_welcome(bool welcome) {
  show_title();
  const bool arriving = !welcome && body_->currentWidget() == welcome_;
  body_->setCurrentIndex(welcome ? 1 : 0);
  if (welcome) welcome_->focus_name_field();
  if (arriving) desk_->focus_prompt();
}

// Every other pane could say which arm an item is from, so this window goes while the rater works.
void MainWindow::rate(const std::shared_ptr<study::Packet>& packet) {
  auto* rating = new RatingWindow(bench_.appearance, packet);
  rating->setAttribute(Qt::WA_DeleteOnClose);
  connect(this, &QObject::destroyed, rating, [rating] { delete rating; });
  connect(rating, &RatingWindow::closed, this, [this] {
    show();
    bench_.study.rating_ended();
  });
  rating->setGeometry(geometry());
  rating->show();
  hide();
}

// The page's figure that has the keyboard's focus, or else its largest.
FigurePanel* MainWindow::current_figure() const {
  FigurePanel* chosen = nullptr;
  const auto rank = [this](const FigurePanel* panel) {
    const bool on_page = panel->accessibleName() != kModelMapName;
    return std::tuple(on_page, panel->isAncestorOf(focusWidget()),
                      panel->width() * panel->height());
  };
  for (FigurePanel* panel : findChildren<FigurePanel*>()) {
    if (panel->canvas().isVisible() && (chosen == nullptr || rank(panel) > rank(chosen)))
      chosen = panel;
  }
  return chosen;
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!dropped_model(*event->mimeData()).empty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  bench_.open({dropped_model(*event->mimeData())});
  event->acceptProposedAction();
}

void MainWindow::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::BackButton) bench_.navigator.back();
  if (event->button() == Qt::ForwardButton) bench_.navigator.forward();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  tour_->end();
  bench_.workspace.close();
  QSettings().setValue("geometry", saveGeometry());
  QMainWindow::closeEvent(event);
}

}  // namespace residua::ui
