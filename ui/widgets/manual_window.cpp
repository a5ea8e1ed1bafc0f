#include "ui/widgets/manual_window.h"

#include <QDesktopServices>
#include <QListWidget>
#include <QScrollBar>
#include <QShortcut>

#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/manual_view.h"

namespace residua::ui {
namespace {

constexpr const char* kManualName = "manual";

/// The list of pages, the page that is open, and a search within it.
class ManualWindow final : public QDialog {
 public:
  explicit ManualWindow(QWidget* parent) : QDialog(parent) {
    setObjectName(kManualName);
    setWindowTitle("Manual – Residua");
    resize(QSize(1020, 800).boundedTo(parent->size() - QSize(40, 40)));
    pages_->setFixedWidth(210);
    pages_->setFrameShape(QFrame::NoFrame);
    pages_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    pages_->setWordWrap(true);
    for (const ManualPage& page : manual_pages())
      (new QListWidgetItem(page.title, pages_))->setData(Qt::UserRole, page.path);
    back_->setAutoDefault(false);
    setLayout(make_row(8,
                       {make_card(make_column(0, {pages_}, 6)),
                        {make_column(8, {make_row(8, {back_, {problem_, 1}, labelled(search_)}),
                                         {make_card(make_column(0, {view_}, 4)), 1}}),
                         1}},
                       10));

    connect(pages_, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
      if (item != nullptr) go_to(item->data(Qt::UserRole).toString());
    });
    connect(view_, &QTextBrowser::anchorClicked, this, &ManualWindow::follow);
    on_click(back_, this, &ManualWindow::go_back);
    connect(search_, &QLineEdit::returnPressed, this, &ManualWindow::find_next);
    connect(new QShortcut(QKeySequence::Find, this), &QShortcut::activated, search_,
            qOverload<>(&QWidget::setFocus));
    connect(new QShortcut(QKeySequence::Back, this), &QShortcut::activated, this,
            &ManualWindow::go_back);
    search_->setMinimumWidth(220);
    view_->setFocus();
  }

  void go_to(const QString& address) {
    const Visit left{view_->page(), view_->verticalScrollBar()->value()};
    if (!view_->show_address(address))
      return problem_->setText("That file is in Residua's source, and not in the manual.");
    if (!left.page.isEmpty()) visits_.push_back(left);
    follow_view();
  }

 private:
  struct Visit {
    QString page;
    int scrolled = 0;
  };

  void follow_view() {
    problem_->clear();
    back_->setEnabled(!visits_.empty());
    const QSignalBlocker quiet(pages_);
    for (int row = 0; row < pages_->count(); ++row) {
      if (pages_->item(row)->data(Qt::UserRole) == view_->page()) pages_->setCurrentRow(row);
    }
  }

  void go_back() {
    if (visits_.empty()) return;
    view_->show_address(visits_.back().page);
    view_->verticalScrollBar()->setValue(visits_.back().scrolled);
    visits_.pop_back();
    follow_view();
  }

  void follow(const QUrl& link) {
    if (link.isRelative()) return go_to(view_->address_of(link));
    confirm(this, "Open this link in your browser?", link.toString(), "Open the link",
            [link] { QDesktopServices::openUrl(link); });
  }

  void find_next() {
    problem_->clear();
    if (search_->text().isEmpty() || view_->find(search_->text())) return;
    view_->moveCursor(QTextCursor::Start);
    if (!view_->find(search_->text())) problem_->setText("This page does not have those words.");
  }

  QListWidget* pages_ = with_name("Pages of the manual", new QListWidget);
  ManualView* view_ = with_name("Manual", new ManualView);
  QPushButton* back_ = make_button("Back");
  QLabel* problem_ = new ElidedLabel("warning");
  QLineEdit* search_ = make_field("Find on this page", "Type a word, and press Enter.");
  std::vector<Visit> visits_;
};

}  // namespace

void show_manual(QWidget* from, const QString& address) {
  auto* manual = static_cast<ManualWindow*>(from->window()->findChild<QDialog*>(kManualName));
  if (manual == nullptr) manual = new ManualWindow(from->window());
  // It is shown first, since the place of a heading depends on the page's width.
  manual->show();
  manual->go_to(address);
  manual->raise();
  manual->activateWindow();
}

}  // namespace residua::ui
