#include "ui/rating/item_form.h"

#include <QScrollBar>

namespace residua::ui {
namespace {

QString recalled(const study::Answer& answer) {
  return "   You said: " + (answer.skipped    ? "skip."
                            : answer.intruder ? QString("%1.").arg(*answer.intruder + 1)
                            : answer.interpretable.value_or(false) ? "interpretable."
                                                                   : "not interpretable.");
}

}  // namespace

ItemForm::ItemForm(const Appearance& appearance, study::TaskKind task)
    : task_(task), board_(new PassageBoard(appearance)) {
  scroll_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  QFrame* card = make_card(make_column(0, {scroll_}, 5));
  field_->setMaxLength(500);
  QSizePolicy keeps_its_room = field_->sizePolicy();
  keeps_its_room.setRetainSizeWhenHidden(true);
  field_->setSizePolicy(keeps_its_room);
  field_->setMinimumWidth(0);

  QHBoxLayout* row = make_row(8, {{field_, 1}, buttons_});
  setLayout(make_column(7, {{card, 1}, question_, row}));
  setFocusProxy(board_);
  connect(field_, &QLineEdit::returnPressed, this, &ItemForm::enter_pressed);
  connect(board_, &PassageBoard::clicked, this, &ItemForm::row_clicked);
}

void ItemForm::present(const study::Item& item, const std::vector<std::string>& guesses,
                       const study::Answer* earlier) {
  item_ = item;
  guesses_ = guesses;
  answer_ = {.id = item.id};
  earlier_ = earlier != nullptr ? recalled(*earlier) : QString();
  if (earlier != nullptr) answer_.rule = earlier->rule;
  ask_to_judge();
}

void ItemForm::ask(const QString& question, std::vector<Choice> choices, const QString& field) {
  choices_ = std::move(choices);
  question_->setText(question);
  board_->setFocus();
  field_->setVisible(!field.isEmpty());
  field_->setAccessibleName(field);
  clear_layout(buttons_);
  for (const Choice& choice : choices_) {
    QPushButton* button = make_button(
        choice.key_name.isEmpty() ? choice.text : choice.text + "  (" + choice.key_name + ")",
        choice.role);
    button->setAccessibleName(choice.text);
    on_click(button, this, [action = choice.action] { action(); });
    buttons_->addWidget(button);
    button->show();
  }
}

void ItemForm::ask_to_judge() {
  step_ = Step::Judge;
  answer_ = {.id = answer_.id, .rule = answer_.rule};
  board_->show_passages(item_.snippets);
  scroll_->verticalScrollBar()->setValue(0);
  std::vector<Choice> choices{
      {"Back", "←", {Qt::Key_Left, Qt::Key_Backspace}, [this] { emit back_wanted(); }, "plain"},
      {"Skip", "S", {Qt::Key_S}, [this] { ask_why_skipped(); }, "plain"}};
  if (task_ == study::TaskKind::Intruder) {
    QStringList numbers;
    for (int i = 0; i < std::min<Index>(std::ssize(item_.snippets), 9); ++i) {
      numbers << QString::number(i + 1);
      choices.push_back({numbers.back(), {}, {Qt::Key_1 + i}, [this, i] { row_clicked(i); }});
    }
    board_->annotate(numbers);
    return ask("Which snippet does not belong? Press its number, or click it." + earlier_, choices);
  }
  choices.insert(
      choices.begin(),
      {"More text", "Space", {Qt::Key_Space}, [this] { board_->toggle_all(); }, "plain"});
  choices.push_back({"Not interpretable", "N", {Qt::Key_N}, [this] { judge(false); }});
  choices.push_back({"Interpretable", "Y", {Qt::Key_Y}, [this] { judge(true); }});
  field_->setText(qt(answer_.rule));
  field_->setPlaceholderText("Press R to type the rule, and then Enter to answer “interpretable”.");
  ask("Does one rule explain at least 80% of the strongest firings?" + earlier_, choices, "Rule");
}

void ItemForm::judge(bool interpretable) {
  answer_.rule = field_->text().trimmed().toStdString();
  answer_.interpretable = interpretable;
  if (!interpretable || item_.examples.empty()) return ask_to_guess();
  if (answer_.rule.empty()) {
    question_->setText("State the rule in words, then press Enter.");
    return field_->setFocus();
  }
  board_->show_passages(item_.examples);
  ask_to_mark();
}

void ItemForm::ask_to_mark() {
  step_ = Step::Mark;
  const Index row = std::ssize(answer_.fits);
  QStringList signs;
  for (const bool fits : answer_.fits) signs << (fits ? "✓" : "✗");
  board_->annotate(signs << "→", row);
  if (row == std::ssize(item_.examples)) return ask_to_guess();
  scroll_->ensureVisible(0, board_->row_area(row).center().y());
  const auto mark = [this](bool fits) {
    return [this, fits] {
      answer_.fits.push_back(fits);
      ask_to_mark();
    };
  };
  const auto undo = [this] {
    if (answer_.fits.empty()) return ask_to_judge();
    answer_.fits.pop_back();
    ask_to_mark();
  };
  ask(QString("%1 of %2. Does the marked token fit your rule: “%3”?")
          .arg(row + 1)
          .arg(item_.examples.size())
          .arg(qt(answer_.rule)),
      {{"Back", "←", {Qt::Key_Left, Qt::Key_Backspace, Qt::Key_Up}, undo, "plain"},
       {"Does not fit", "N", {Qt::Key_N}, mark(false)},
       {"Fits", "Y", {Qt::Key_Y}, mark(true)}});
}

void ItemForm::ask_to_guess() {
  if (guesses_.empty()) {
    // If it cannot be saved, the same question stays and can be answered again.
    const study::Answer answer = answer_;
    if (!answer_.fits.empty()) answer_.fits.pop_back();
    return emit answered(answer);
  }
  step_ = Step::Guess;
  const auto guess = [this](const std::string& label) {
    return [this, label] {
      answer_.guess = label;
      emit answered(study::Answer(answer_));
    };
  };
  std::vector<Choice> choices{
      {"Back", "←", {Qt::Key_Left, Qt::Key_Backspace}, [this] { ask_to_judge(); }, "plain"},
      {"Don't know", "0", {Qt::Key_0}, guess("")}};
  for (int i = 0; i < std::ssize(guesses_); ++i) {
    choices.push_back({qt(guesses_[i]), i < 9 ? QString::number(i + 1) : QString(),
                       std::vector<int>(i < 9 ? 1 : 0, Qt::Key_1 + i), guess(guesses_[i])});
  }
  ask(qt(study::guess_question()), choices);
}

void ItemForm::ask_why_skipped() {
  if (task_ != study::TaskKind::Intruder) answer_.rule = field_->text().toStdString();
  step_ = Step::Skip;
  std::vector<Choice> choices{
      {"Back", "Esc", {Qt::Key_Escape, Qt::Key_Left}, [this] { ask_to_judge(); }, "plain"}};
  int key = 0;
  for (const char* reason : {"I cannot read this language", "I would rather not read this"}) {
    choices.push_back({reason, QString::number(key + 1), {Qt::Key_1 + key}, [this, reason] {
                         emit answered({.id = answer_.id, .skipped = reason});
                       }});
    ++key;
  }
  field_->clear();
  field_->setPlaceholderText("Press R to type another reason, and then Enter to skip.");
  ask("Why skip it? If you only see no rule, answer instead.", choices, "Reason");
}

void ItemForm::explain(const QString& text) {
  step_ = Step::Explained;
  ask(text, {{"Go on",
              "Enter",
              {Qt::Key_Return, Qt::Key_Enter, Qt::Key_Space},
              [this] { emit continued(); },
              "primary"}});
}

void ItemForm::enter_pressed() {
  const std::string text = field_->text().trimmed().toStdString();
  if (text.empty()) return board_->setFocus();
  if (step_ == Step::Judge) return judge(true);
  if (step_ == Step::Skip) emit answered({.id = answer_.id, .skipped = text});
}

void ItemForm::row_clicked(Index row) {
  if (task_ != study::TaskKind::Intruder || step_ != Step::Judge) return board_->toggle(row);
  answer_.intruder = row;
  ask_to_guess();
}

bool ItemForm::is_typing() const { return window()->focusWidget() == field_; }

bool ItemForm::press(int key) {
  if (is_typing()) {
    if (key == Qt::Key_Escape) board_->setFocus();
    if (key == Qt::Key_Return || key == Qt::Key_Enter) enter_pressed();
    return key == Qt::Key_Escape || key == Qt::Key_Return || key == Qt::Key_Enter;
  }
  if (key == Qt::Key_R && field_->isVisible()) {
    field_->setFocus();
    return true;
  }
  for (const Choice& choice : choices_) {
    if (std::ranges::count(choice.keys, key) == 0) continue;
    // The action replaces the choices.
    const std::function<void()> action = choice.action;
    action();
    return true;
  }
  return false;
}

}  // namespace residua::ui
