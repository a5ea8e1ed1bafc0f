#include "ui/rating/rating_window.h"

#include <QApplication>
#include <QKeyEvent>
#include <QScreen>
#include <QTimer>

#include "engine/core/strings.h"
#include "ui/rating/item_form.h"
#include "ui/widgets/banner.h"

namespace residua::ui {
namespace {

QString keys_of(study::TaskKind task) {
  return QString(task == study::TaskKind::Intruder
                     ? "Press 1 to 5 to answer. "
                     : "Y is interpretable and N is not. R types the rule, and Enter then answers "
                       "yes. Space, or a click, shows more text. ") +
         "S skips, ← goes back, → goes forward again, and P pauses.";
}

}  // namespace

RatingWindow::RatingWindow(Appearance& appearance, std::shared_ptr<study::Packet> packet)
    : packet_(std::move(packet)),
      form_(new ItemForm(appearance, packet_->cover().task)),
      banner_(new Banner(appearance, "Message")) {
  setWindowTitle("Rating – Residua");
  setWindowIcon(appearance.icon("logo"));
  setStyleSheet(appearance.style_sheet());
  connect(&appearance, &Appearance::changed, this,
          [this, &appearance] { setStyleSheet(appearance.style_sheet()); });
  body_->addWidget(make_notice());
  body_->addWidget(form_);
  QVBoxLayout* column = make_column(8, {make_top_bar(appearance), banner_, {body_, 1}}, 12);
  setCentralWidget(make_box(column));
  resize(QSize(1360, 820).boundedTo(screen()->availableSize() * 0.96));

  connect(form_, &ItemForm::answered, this, &RatingWindow::take);
  connect(form_, &ItemForm::back_wanted, this, &RatingWindow::go_back);
  connect(form_, &ItemForm::continued, this, [this] { practise(*practising_ + 1); });
  on_click(pause_, this, &RatingWindow::pause);
  auto* timer = new QTimer(this);
  connect(timer, &QTimer::timeout, this, &RatingWindow::tick);
  timer->start(250);
  since_tick_.start();
  qApp->installEventFilter(this);
  welcome();
}

QLayout* RatingWindow::make_top_bar(Appearance& appearance) {
  place_->setMinimumWidth(120);
  time_->setMinimumWidth(210);
  time_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  progress_->setMaximum(static_cast<int>(packet_->items().size()));
  QToolButton* theme = make_icon_button(appearance, "theme", "Light or dark");
  theme->setFocusPolicy(Qt::TabFocus);
  on_click(theme, this, [&appearance] { appearance.set_dark(!appearance.theme().is_dark); });
  return make_row(12, {place_, {progress_, 1}, done_, time_, pause_, theme});
}

QWidget* RatingWindow::make_notice() {
  // An action replaces itself, so a copy is run.
  on_click(next_, this, [this] { std::invoke(std::function(on_next_)); });
  on_click(other_, this, [this] { std::invoke(std::function(on_other_)); });
  QHBoxLayout* buttons = make_row(8, {next_, other_, Stretch{}});
  QFrame* card = make_card(make_column(18, {notice_title_, notice_text_, buttons}, 32));
  card->setFixedWidth(680);
  QHBoxLayout* centred = make_row(0, {Stretch{}, card, Stretch{}});
  return make_box(make_column(0, {Stretch{2}, centred, Stretch{3}}));
}

void RatingWindow::show_notice(const QString& title, const QString& text, const QString& next,
                               std::function<void()> on_next, const QString& other,
                               std::function<void()> on_other) {
  tick();
  notice_title_->setText(title);
  notice_text_->setText(text);
  next_->setText(next);
  other_->setText(other);
  other_->setVisible(!other.isEmpty());
  on_next_ = std::move(on_next);
  on_other_ = std::move(on_other);
  body_->setCurrentIndex(0);
  next_->setFocus();
  tick();
}

void RatingWindow::welcome() {
  const study::PacketCover& cover = packet_->cover();
  const Index left = std::ssize(packet_->items()) - packet_->answered();
  if (left == 0) return finish();
  const QString text =
      qt(study::instruction_of(cover)) +
      (cover.guesses.empty() ? QString() : "\n\n" + qt(study::guess_notice())) +
      QString(
          "\n\nYou have %1 to go. Aim for no more than about %2 each; nothing will cut you off. "
          "Every answer is saved at once, so you can close this window at any time.\n\n")
          .arg(qt(counted(left, "item")),
               qt(cover.guide_seconds % 60 == 0 ? counted(cover.guide_seconds / 60, "minute")
                                                : counted(cover.guide_seconds, "second"))) +
      keys_of(cover.task);
  const QString name = qt(printable(cover.rater));
  const auto practice = [this] { practise(0); };
  const auto rate = [this] { show_next_open(); };
  if (packet_->answered() == 0)
    return show_notice("Welcome, " + name, text, "Practise first", practice, "Start rating", rate);
  show_notice("Welcome back, " + name, text, "Go on rating", rate, "Practise", practice);
}

void RatingWindow::pause() {
  show_notice("Paused",
              "The clock has stopped, and your answers are saved.\n\n" +
                  qt(study::instruction_of(packet_->cover())) + "\n\n" +
                  keys_of(packet_->cover().task),
              "Resume", [this] { show_form(); });
}

void RatingWindow::finish() {
  place_->setText("Done");
  show_notice(
      "All done. Thank you.",
      "If you began from the Study page, close this window to take your answers there. Otherwise, "
      "send the file that you opened back to the coordinator:\n\n" +
          qt(printable(fs::absolute(packet_->path()).string())),
      "Close", [this] { close(); }, "Look back",
      [this] { show_item(at_ < 0 ? std::ssize(packet_->items()) - 1 : at_); });
}

void RatingWindow::show_form() {
  tick();
  body_->setCurrentWidget(form_);
  form_->setFocus();
  tick();
}

void RatingWindow::practise(Index index) {
  if (index == std::ssize(practice_)) {
    return show_notice("That was the practice",
                       "From here on your answers count, and there is no feedback. Real neurons "
                       "are messier: trust your reading.",
                       "Start rating", [this] { show_next_open(); });
  }
  practising_ = index;
  place_->setText(QString("Practice %1 of %2").arg(index + 1).arg(practice_.size()));
  show_form();
  clock_.restart();
  form_->present(practice_[index].item, {}, nullptr);
}

void RatingWindow::show_item(Index index) {
  practising_.reset();
  at_ = index;
  const study::Item& item = packet_->items()[index];
  place_->setText(
      qt("Item " + grouped(index + 1) + " of " + grouped(std::ssize(packet_->items()))));
  clock_.restart();
  since_tick_.restart();
  show_form();
  form_->present(item, packet_->cover().guesses, packet_->answer_to(item.id));
}

void RatingWindow::show_next_open() {
  const Index count = std::ssize(packet_->items());
  for (Index step = 1; step <= count; ++step) {
    const Index index = (at_ + step) % count;
    if (packet_->answer_to(packet_->items()[index].id) == nullptr) return show_item(index);
  }
  finish();
}

void RatingWindow::take(study::Answer answer) {
  if (practising_) {
    const study::Practice& practice = practice_[*practising_];
    const bool right = answer.interpretable == practice.expected.interpretable &&
                       answer.intruder == practice.expected.intruder &&
                       answer.fits == practice.expected.fits;
    return form_->explain((right            ? "Right. "
                           : answer.skipped ? ""
                                            : "Not quite. ") +
                          qt(practice.lesson));
  }
  tick();
  answer.seconds = std::round(clock_.seconds() * 10) / 10;
  try {
    packet_->record({answer});
  } catch (const Error& error) {
    return banner_->show_error({"This answer is NOT saved. " + error.problem(),
                                "Your earlier answers are safe. " + error.remedy()});
  }
  banner_->hide();
  show_next_open();
}

void RatingWindow::go_back() {
  if (practising_) return *practising_ > 0 ? practise(*practising_ - 1) : welcome();
  if (at_ > 0) show_item(at_ - 1);
}

void RatingWindow::tick() {
  if (!packet_) return;
  const bool at_an_item = body_->currentWidget() == form_;
  clock_.advance(static_cast<double>(since_tick_.restart()) / 1000, at_an_item && isActiveWindow());
  const auto seconds = static_cast<Index>(clock_.seconds());
  time_->setText(!at_an_item ? QString()
                             : QString("%1%2:%3")
                                   .arg(seconds >= packet_->cover().guide_seconds
                                            ? "A first impression will do  ·  "
                                            : "")
                                   .arg(seconds / 60)
                                   .arg(seconds % 60, 2, 10, QChar('0')));
  pause_->setEnabled(at_an_item);
  progress_->setValue(static_cast<int>(packet_->answered()));
  done_->setText(qt(grouped(packet_->answered()) + " saved"));
}

bool RatingWindow::handle_key(const QKeyEvent& event) {
  const int key = event.key();
  const bool enter = key == Qt::Key_Return || key == Qt::Key_Enter;
  if ((event.modifiers() & (Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier)) != 0) {
    return event.modifiers() == Qt::ControlModifier && (key == Qt::Key_Q || key == Qt::Key_W) &&
           close();
  }
  const bool at_an_item = body_->currentWidget() == form_;
  if (at_an_item && form_->is_typing()) return !event.isAutoRepeat() && form_->press(key);
  // A key that is held down must not answer item after item.
  if (event.isAutoRepeat() && key != Qt::Key_Down && key != Qt::Key_Up) return true;
  auto* button = qobject_cast<QPushButton*>(focusWidget());
  if ((enter || key == Qt::Key_Space) && button != nullptr && button->isVisible()) {
    button->click();
    return true;
  }
  if (key == Qt::Key_P && (at_an_item || notice_title_->text() == "Paused")) {
    at_an_item ? pause() : show_form();
    return true;
  }
  if (key == Qt::Key_Right && at_an_item && !practising_ &&
      packet_->answer_to(packet_->items()[at_].id) != nullptr) {
    at_ + 1 < std::ssize(packet_->items()) ? show_item(at_ + 1) : show_next_open();
    return true;
  }
  return at_an_item && form_->press(key);
}

bool RatingWindow::eventFilter(QObject* watched, QEvent* event) {
  const QEvent::Type type = event->type();
  if (type == QEvent::MouseMove || type == QEvent::Wheel || type == QEvent::KeyPress)
    clock_.note_input();
  // Only at its first stop: a key that nothing takes goes on to each parent.
  const QWidget* first = focusWidget() != nullptr ? focusWidget() : this;
  return type == QEvent::KeyPress && watched == first && packet_ &&
         handle_key(*static_cast<QKeyEvent*>(event));
}

void RatingWindow::closeEvent(QCloseEvent* event) {
  if (std::exchange(packet_, nullptr)) emit closed();
  QMainWindow::closeEvent(event);
}

}  // namespace residua::ui
