#pragma once

#include "engine/study/packet.h"
#include "ui/rating/passage_board.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

/// One item, and the questions about it in turn.
class ItemForm : public QWidget {
  Q_OBJECT

 public:
  ItemForm(const Appearance& appearance, study::TaskKind task);

  /// `earlier` may be null.
  void present(const study::Item& item, const std::vector<std::string>& guesses,
               const study::Answer* earlier);
  /// Shows the item with no question: only the text, and a way on.
  void explain(const QString& text);
  bool is_typing() const;
  /// Returns whether the key meant anything.
  bool press(int key);

 signals:
  void answered(const residua::study::Answer& answer);
  void back_wanted();
  void continued();

 private:
  enum class Step { Judge, Mark, Guess, Skip, Explained };
  struct Choice {
    QString text;
    QString key_name;
    std::vector<int> keys;
    std::function<void()> action;
    const char* role = "";
  };

  void ask(const QString& question, std::vector<Choice> choices, const QString& field = {});
  void ask_to_judge();
  void judge(bool interpretable);
  void ask_to_mark();
  void ask_to_guess();
  void ask_why_skipped();
  void enter_pressed();
  void row_clicked(Index row);

  study::TaskKind task_;
  study::Item item_;
  std::vector<std::string> guesses_;
  study::Answer answer_;
  QString earlier_;
  Step step_ = Step::Judge;
  std::vector<Choice> choices_;
  PassageBoard* board_;
  QScrollArea* scroll_ = make_scroll_area(board_);
  QLabel* question_ = with_name("Question", new ElidedLabel("title"));
  QLineEdit* field_ = new QLineEdit;
  QHBoxLayout* buttons_ = make_row(6);
};

}  // namespace residua::ui
