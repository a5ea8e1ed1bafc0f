#pragma once

#include <QElapsedTimer>
#include <QMainWindow>
#include <QStackedWidget>

#include "engine/study/packet.h"
#include "engine/study/practice.h"
#include "ui/rating/active_clock.h"
#include "ui/state/appearance.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

class Banner;
class ItemForm;

/// All that a rater sees. It is given a packet and a theme, and so cannot know an arm or a neuron.
class RatingWindow : public QMainWindow {
  Q_OBJECT

 public:
  RatingWindow(Appearance& appearance, std::shared_ptr<study::Packet> packet);

 signals:
  /// The packet has been let go.
  void closed();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  QLayout* make_top_bar(Appearance& appearance);
  QWidget* make_notice();
  void show_notice(const QString& title, const QString& text, const QString& next,
                   std::function<void()> on_next, const QString& other = {},
                   std::function<void()> on_other = {});
  void welcome();
  void pause();
  void finish();
  void practise(Index index);
  void show_item(Index index);
  void show_next_open();
  void show_form();
  void take(study::Answer answer);
  void go_back();
  void tick();
  bool handle_key(const QKeyEvent& event);

  std::shared_ptr<study::Packet> packet_;
  std::vector<study::Practice> practice_ =
      study::practice_for(packet_->cover().task, packet_->cover().shading);
  std::optional<Index> practising_;
  Index at_ = -1;
  ActiveClock clock_;
  QElapsedTimer since_tick_;
  std::function<void()> on_next_;
  std::function<void()> on_other_;
  ItemForm* form_;
  Banner* banner_;
  QStackedWidget* body_ = new QStackedWidget;
  QLabel* place_ = with_name("Place", make_label({}, "title"));
  QLabel* done_ = make_label({}, "muted");
  QLabel* time_ = with_name("Time", make_label({}, "muted"));
  QProgressBar* progress_ = make_progress_bar("Progress");
  QPushButton* pause_ = with_name("Pause", make_button("Pause  (P)", "plain"));
  QLabel* notice_title_ = make_paragraph({}, "display");
  QLabel* notice_text_ = make_paragraph({}, "prose");
  QPushButton* next_ = make_button({}, "primary");
  QPushButton* other_ = make_button({});
};

}  // namespace residua::ui
