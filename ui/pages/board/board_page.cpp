#include <QCheckBox>
#include <QComboBox>
#include <QInputDialog>
#include <QListWidget>
#include <QPainter>
#include <QScopedValueRollback>
#include <QSpinBox>
#include <QStackedWidget>

#include "engine/core/strings.h"
#include "ui/charts/export.h"
#include "ui/charts/painting.h"
#include "ui/pages/board/pin_drawings.h"
#include "ui/pages/pages.h"
#include "ui/panels/export_dialog.h"
#include "ui/saved/pinned_figures.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

// On a white ground of one size, so that the names line up.
QIcon tile_of(const QImage& thumbnail) {
  QPixmap tile(PinDrawings::kThumbnail * 2);
  tile.fill(Qt::white);
  QPainter(&tile).drawImage(tile.rect().center() - thumbnail.rect().center(), thumbnail);
  QIcon icon(tile);
  icon.addPixmap(tile, QIcon::Selected);
  return icon;
}

/// The workspace's pinned figures, and the figures of several panels that are made of them.
class BoardPage final : public QStackedWidget {
 public:
  explicit BoardPage(Workbench& bench) : bench_(bench), drawings_(bench) {
    addWidget(make_invitation_card(
        "Figure board",
        "Pin a figure on any page, with Ctrl+P or from its Export menu, and it appears here. Tick "
        "several to arrange them as one figure, lettered (a), (b), (c), with aligned axes and "
        "shared colour bars.",
        {}));
    QWidget* cards = make_box(make_row(8, {make_pins_card(), {make_preview_card(), 1}}));
    addWidget(make_box(make_column(8, {make_toolbar(), {cards, 1}})));
    pause_.setSingleShot(true);
    connect(&pause_, &QTimer::timeout, this, &BoardPage::draw_preview);
    connect(&preview_job_, &Job::changed, this, &BoardPage::show_preview);
    connect(&drawings_, &PinDrawings::changed, this, &BoardPage::refresh);
    // Queued, since a change comes from a control that it then refills.
    connect(&bench.workspace, &WorkspaceStore::changed, this, &BoardPage::refresh,
            Qt::QueuedConnection);
    connect(&bench.workspace, &WorkspaceStore::board_kept, this,
            [this](const QString& name) { shown_ = name; });
  }

 private:
  struct Preview {
    QImage image;
    QSizeF inches;
    QString shortfall;
  };

  const WorkspaceFile& saved() const { return bench_.workspace.contents(); }

  // A new one, until the user has chosen a panel for it.
  Board board() const {
    const auto found = std::ranges::find(saved().boards, shown_, &Board::name);
    if (found != saved().boards.end()) return *found;
    return saved().boards.empty() ? Board{saved().free_name("figure")} : saved().boards.front();
  }

  const Pin* pin_named(const QString& name) const {
    const auto found = std::ranges::find(saved().pins, name, &Pin::name);
    return found == saved().pins.end() ? nullptr : &*found;
  }

  const Pin* chosen_pin() const {
    return pins_->currentItem() == nullptr
               ? nullptr
               : pin_named(pins_->currentItem()->data(Qt::UserRole).toString());
  }

  // Another arrangement needs another height.
  void rearrange(const std::function<void(Board&)>& change) {
    if (filling_) return;
    Board next = board();
    change(next);
    next.style.inches.reset();
    bench_.workspace.keep_board(next);
  }

  QLayout* make_toolbar() {
    columns_->setRange(1, 6);
    shares_->setToolTip(
        "Panels that show the same quantity get one colour range, and one bar in each row.");
    export_->setObjectName(kExportButton);
    boards_->setMinimumWidth(150);
    connect(boards_, &QComboBox::textActivated, this, [this](const QString& name) {
      shown_ = name;
      refresh();
    });
    connect(columns_, &QSpinBox::valueChanged, this, [this](int count) {
      rearrange([&](Board& next) { next.arrangement.columns = count; });
    });
    connect(shares_, &QCheckBox::toggled, this, [this](bool on) {
      rearrange([&](Board& next) { next.arrangement.shares_bars = on; });
    });
    on_click(export_, this, &BoardPage::ask_to_export);
    on_click(remove_, this, [this] {
      confirm(this, "Delete this arrangement?", "Its pinned figures stay.", "Delete",
              [this, name = board().name] { bench_.workspace.remove_board(name); });
    });
    return make_row(
        8, {make_label("Figure", "muted"), boards_,
            on_click(make_button("New…"), this, &BoardPage::ask_for_name), remove_, Stretch{},
            make_label("Columns", "muted"), columns_, Gap{6}, shares_, Gap{6}, export_});
  }

  QWidget* make_pins_card() {
    pins_->setIconSize(PinDrawings::kThumbnail);
    pins_->setFrameShape(QFrame::NoFrame);
    pins_->setWordWrap(true);
    pins_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    pins_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(pins_, &QListWidget::itemChanged, this, [this](const QListWidgetItem* item) {
      rearrange([&](Board& next) {
        const QString name = item->data(Qt::UserRole).toString();
        next.pins.removeAll(name);
        if (item->checkState() == Qt::Checked) next.pins << name;
      });
    });
    connect(pins_, &QListWidget::currentRowChanged, this, &BoardPage::show_chosen);
    connect(title_, &QLineEdit::textEdited, this, [this](const QString& text) {
      if (const Pin* pin = chosen_pin()) bench_.workspace.retitle(pin->name, text);
    });
    for (const auto& [button, by] : {std::pair(earlier_, -1), std::pair(later_, 1)}) {
      on_click(button, this, [this, step = by] {
        rearrange([&](Board& next) {
          const qsizetype at = next.pins.indexOf(chosen_pin()->name);
          next.pins.swapItemsAt(at, std::clamp<qsizetype>(at + step, 0, next.pins.size() - 1));
        });
      });
    }
    on_click(open_, this, [this] { bench_.workspace.show(Pin(*chosen_pin())); });
    on_click(unpin_, this, [this] {
      confirm(this, "Unpin this figure?", "It leaves every arrangement that has it.", "Unpin",
              [this, name = chosen_pin()->name] { bench_.workspace.unpin(name); });
    });
    QFrame* card =
        make_card(make_column(8,
                              {make_label("Pinned figures: tick the panels", "title"),
                               {pins_, 1},
                               make_row(8, {make_label("Title", "muted"), title_}),
                               make_row(6, {earlier_, later_, Stretch{}, open_, unpin_})},
                              10));
    card->setFixedWidth(380);
    return card;
  }

  QWidget* make_preview_card() {
    preview_->setAlignment(Qt::AlignCenter);
    preview_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    return make_card(make_column(6, {{preview_, 1}, about_}, 10));
  }

  void showEvent(QShowEvent*) override {
    drawings_.forget_failures();
    refresh();
  }

  void resizeEvent(QResizeEvent*) override { pause_.start(60); }

  void refresh() {
    if (!isVisible()) return;
    const QScopedValueRollback guard(filling_, true);
    setCurrentIndex(saved().pins.empty() ? 0 : 1);
    drawings_.update();
    const Board shown = board();
    boards_->clear();
    for (const Board& each : saved().boards) boards_->addItem(each.name);
    if (saved().boards.empty()) boards_->addItem(shown.name);
    boards_->setCurrentText(shown.name);
    remove_->setEnabled(!saved().boards.empty());
    columns_->setValue(static_cast<int>(shown.arrangement.columns));
    shares_->setChecked(shown.arrangement.shares_bars);
    list_pins(shown);
    show_chosen();
    draw_preview();
  }

  void list_pins(const Board& shown) {
    while (pins_->count() > std::ssize(saved().pins)) delete pins_->takeItem(pins_->count() - 1);
    for (int row = 0; row < std::ssize(saved().pins); ++row) {
      const Pin& pin = saved().pins[row];
      QListWidgetItem* item = row < pins_->count() ? pins_->item(row) : new QListWidgetItem(pins_);
      const PinDrawings::Drawing* drawing = drawings_.of(pin);
      const qsizetype place = shown.pins.indexOf(pin.name);
      const QString title = pin.style.title.value_or("").isEmpty() ? pin.title : *pin.style.title;
      item->setData(Qt::UserRole, pin.name);
      item->setText((place < 0 ? "" : panel_letter(place) + " ") + shortened(title, 110) +
                    (drawing == nullptr ? "\nDrawing…"
                     : drawing->figure  ? ""
                                        : "\nIt cannot be drawn."));
      item->setToolTip(
          literal_tooltip(drawing == nullptr || drawing->figure ? pin.name : drawing->problem));
      item->setIcon(tile_of(drawing == nullptr ? QImage() : drawing->thumbnail));
      item->setCheckState(place < 0 ? Qt::Unchecked : Qt::Checked);
    }
    if (pins_->currentRow() < 0) pins_->setCurrentRow(0);
  }

  void show_chosen() {
    const Pin* pin = chosen_pin();
    const QStringList panels = board().pins;
    const qsizetype place = pin == nullptr ? -1 : panels.indexOf(pin->name);
    for (QWidget* control : std::array<QWidget*, 3>{title_, open_, unpin_})
      control->setEnabled(pin != nullptr);
    earlier_->setEnabled(place > 0);
    later_->setEnabled(place >= 0 && place + 1 < panels.size());
    const QString title = pin == nullptr ? "" : pin->style.title.value_or(pin->title);
    if (title == title_->text()) return;
    title_->setText(title);
    title_->setCursorPosition(0);
  }

  void say(const QString& text) {
    export_->setEnabled(false);
    preview_job_.set(nullptr);
    preview_->setText(text);
  }

  void draw_preview() {
    const Board shown = board();
    if (shown.pins.isEmpty())
      return say("Tick pinned figures on the left to make them the panels of this figure.");
    if (shown.pins.size() > PanelArrangement::kMostPanels)
      return say("A figure can have at most 26 panels.");
    panels_.clear();
    for (const QString& name : shown.pins) {
      const Pin& pin = *pin_named(name);
      const PinDrawings::Drawing* drawing = drawings_.of(pin);
      if (drawing == nullptr) return say("The panels are being drawn…");
      if (!drawing->figure)
        return say("Panel " + panel_letter(std::ssize(panels_)) + " cannot be drawn. " +
                   drawing->problem);
      panels_.push_back(record_of_pin(pin, drawing->figure));
    }
    export_->setEnabled(true);
    const QSizeF room =
        QSizeF(preview_->size().expandedTo({220, 220}) - QSize(20, 20)) * devicePixelRatio();
    preview_job_.compute("Arranging the panels", [shown, panels = panels_, room](const Task&) {
      const FigureRecord whole = arrange(shown, panels);
      return Preview{preview_image(*whole.figure, whole.options, room), *whole.options.inches,
                     shortfall(*whole.figure, whole.options)};
    });
  }

  void show_preview() {
    const std::shared_ptr<const Preview>& made = preview_job_.value();

    if (preview_job_.error()) preview_->setText(preview_job_.error()->what());
    if (!made) return about_->clear();
    QPixmap pixmap = QPixmap::fromImage(made->image);
    pixmap.setDevicePixelRatio(devicePixelRatio());
    preview_->setPixmap(pixmap);
    const QSizeF size = made->inches * kMillimetresAnInch;
    about_->setText(QString("It prints at %1 × %2 mm. ")
                        .arg(decimal(size.width(), 1), decimal(size.height(), 1)) +
                    made->shortfall);
  }

  void ask_for_name() {
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("New figure");
    dialog->setLabelText("Name the figure. Its file gets the same name.");
    dialog->setTextValue(saved().free_name("figure"));
    connect(dialog, &QInputDialog::textValueSelected, this, [this](const QString& typed) {
      const QString name = qt(printable(typed.trimmed().toStdString())).replace('/', '-');
      bench_.workspace.keep_board({saved().free_name(name.isEmpty() ? "figure" : name)});
    });
    dialog->open();
  }

  void ask_to_export() {
    const auto keep = [this](const ExportOptions& style) {
      Board next = board();
      next.style = style;
      bench_.workspace.keep_board(next);
    };
    ask_to_export_board(bench_, arrange(board(), panels_), keep, window());
  }

  Workbench& bench_;
  PinDrawings drawings_;
  QString shown_;
  std::vector<FigureRecord> panels_;
  bool filling_ = false;  // the controls are being made to agree with the workspace
  QTimer pause_;
  Computed<Preview> preview_job_{bench_.jobs, Lane::Interactive};
  QComboBox* boards_ = with_name("Figure", new QComboBox);
  QPushButton* remove_ = make_button("Delete");
  QSpinBox* columns_ = with_name("Columns", new QSpinBox);
  QCheckBox* shares_ = new QCheckBox("Share colour bars");
  QPushButton* export_ = make_button("Export…", "primary");
  QListWidget* pins_ = with_name("Pinned figures", new QListWidget);
  QLineEdit* title_ = make_field("Title of the panel", "None");
  QPushButton* earlier_ = make_button("Earlier");
  QPushButton* later_ = make_button("Later");
  QPushButton* open_ = make_button("Show its page");
  QPushButton* unpin_ = make_button("Unpin");
  QLabel* preview_ = with_name("Preview of the board", make_paragraph({}, "preview"));
  QLabel* about_ = make_paragraph({}, "hint");
};

}  // namespace

QWidget* make_board_page(Workbench& bench) { return new BoardPage(bench); }

}  // namespace residua::ui
