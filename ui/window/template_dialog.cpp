#include <QCheckBox>
#include <QFormLayout>
#include <QPlainTextEdit>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/figures/patch_figures.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

constexpr Index kPreviewRows = 3;

QPlainTextEdit* make_lines_editor(const QString& name, const QString& example,
                                  const std::vector<std::string>& lines) {
  auto* editor = with_name(name, new QPlainTextEdit(qt(join(lines, "\n"))));
  editor->setPlaceholderText(example);
  editor->setTabChangesFocus(true);
  editor->setMinimumHeight(70);
  return editor;
}

// A template's leading space is part of it.
std::vector<std::string> lines_in(const QPlainTextEdit& editor) {
  std::vector<std::string> lines;
  for (const QString& line : exact_text(editor).split('\n')) {
    if (!line.trimmed().isEmpty()) lines.push_back(line.toStdString());
  }
  return lines;
}

QString preview_of(const PromptTask& task) {
  QStringList lines{qt(counted(task.size(), "row") + ", with the positions " +
                       join(task.position_names(), ", ") + ".")};
  for (const std::string& note : task.notes) lines << qt(note);
  for (const PromptPair& row : std::span(task.rows).first(std::min(task.size(), kPreviewRows))) {
    lines << ""
          << "Clean: " + qt(printable(row.text.clean)) + "  →  " + answers_label(row.text.answer) +
                 (row.versus.empty() ? "" : ", not " + answers_label(row.text.versus))
          << "Corrupt: " + qt(printable(row.text.corrupt));
  }
  return lines.join('\n');
}

/// Templates and word lists, with the rows that they give as one types.
class TemplateDialog final : public QDialog {
 public:
  TemplateDialog(Workbench& bench, const QString& name, const TaskSource& source, QWidget* parent)
      : QDialog(parent),
        bench_(bench),
        first_(source),
        first_name_(name),
        templates_(make_lines_editor("Templates",
                                     "When {IO} and {S1} went to the {place}, {S2} gave a book to",
                                     source.templates)),
        words_(make_lines_editor("Word lists",
                                 "IO, S1: Mary, John, Tom, Anna\nS2 = S1\nplace: park, station",
                                 source.words)) {
    setWindowTitle("Task from templates");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(860, 660);
    name_->setText(name);
    change_->setText(qt(source.change));
    answer_->setText(qt(source.answer));
    versus_->setText(qt(source.versus));
    fit_->setChecked(source.fit);
    preview_->setReadOnly(true);
    preview_->setMinimumHeight(150);
    preview_->setTabChangesFocus(true);
    use_->setDefault(true);
    on_click(use_, this, &TemplateDialog::accept);

    const auto explained = [](QWidget* control, const QString& text) {
      return make_column(2, {{control, 1}, make_paragraph(text, "hint")});
    };
    auto* form = new QFormLayout;
    form->addRow("Name", name_);
    form->addRow("Templates",
                 explained(templates_,
                           "Write one template on each line, with its slots in braces. A slot "
                           "whose name begins with a capital letter becomes a named position."));
    form->addRow("Word lists",
                 explained(words_,
                           "Slots that share a list get different words. Write S2 = S1 to repeat a "
                           "word, 02..98 for a range of numbers, or * for any word of one token. A "
                           "line such as noun/verb: key/is, keys/are fills two slots together."));
    form->addRow("Corrupt prompt", change_);
    form->addRow(
        "Answer",
        explained(
            make_box(make_row(8, {{answer_, 1}, make_label("Wrong answer"), {versus_, 1}})),
            R"(Include any leading space. A set of answers is written as [" is", " was"], {above YY}, {below YY} or {up to YY}.)"));
    form->addRow("", fit_);
    form->addRow("First rows", preview_);
    setLayout(
        make_column(10, {{form, 1}, make_row(8, {Stretch{}, make_cancel_button(this), use_})}, 16));

    pause_.setSingleShot(true);
    pause_.setInterval(250);
    const auto edited = qOverload<>(&QTimer::start);
    for (QPlainTextEdit* each : {templates_, words_})
      connect(each, &QPlainTextEdit::textChanged, &pause_, edited);
    for (QLineEdit* each : {change_, answer_, versus_})
      connect(each, &QLineEdit::textChanged, &pause_, edited);
    connect(fit_, &QCheckBox::toggled, &pause_, edited);
    connect(&pause_, &QTimer::timeout, this, &TemplateDialog::draw_rows);
    connect(&drawn_, &Job::changed, this, [this] {
      if (drawn_.state() == Job::State::Running) return;
      const std::optional<Error>& error = drawn_.error();
      preview_->setPlainText(error            ? qt(error->what() + ("\n" + error->detail()))
                             : drawn_.value() ? preview_of(*drawn_.value())
                                              : QString());
    });
    draw_rows();
  }

  // A task with a mistake in it is kept too, so that no work is lost. The page then shows the
  // mistake.
  void accept() override {
    const TaskSource made = source();
    if (!made.is_given()) return;
    const QString wanted = name_->text().trimmed().isEmpty() ? "My task" : name_->text().trimmed();
    QString name = wanted;
    for (int number = 2; name != first_name_ && bench_.workspace.contents().tasks.contains(name);
         ++number)
      name = wanted + " " + QString::number(number);
    bench_.workspace.keep_task(name, made);
    bench_.task.set_source(made);
    QDialog::accept();
  }

 private:
  TaskSource source() const {
    TaskSource made = first_;
    made.templates = lines_in(*templates_);
    made.words = lines_in(*words_);
    made.change = change_->text().toStdString();
    made.answer = answer_->text().toStdString();
    made.versus = versus_->text().toStdString();
    made.fit = fit_->isChecked();
    if (made.versus.empty() && made.metric && needs_versus(*made.metric)) made.metric.reset();
    return made;
  }

  void draw_rows() {
    const ModelPtr open = bench_.models.current();
    const TaskSource given = source();
    use_->setEnabled(given.is_given());
    if (!open || !given.is_given()) return drawn_.set(nullptr);
    drawn_.compute("Drawing the rows", [open, given,
                                        settings = TaskSettings{bench_.prompt.start_token(),
                                                                bench_.seed}](const Task&) {
      return make_task(given, settings, open->model->vocabulary, open->architecture());
    });
  }

  Workbench& bench_;
  TaskSource first_;
  QString first_name_;
  QLineEdit* name_ = make_field("Task's name", "My task");
  QPlainTextEdit* templates_;
  QPlainTextEdit* words_;
  QLineEdit* change_ = make_token_field(
      "Changes", R"(Say which slots change, such as S2 = IO or year = "01".)", QWIDGETSIZE_MAX);
  QLineEdit* answer_ = make_token_field("Template's answer", " {IO}", QWIDGETSIZE_MAX);
  QLineEdit* versus_ = make_token_field("Template's other answer", " {S1}", QWIDGETSIZE_MAX);
  QCheckBox* fit_ = new QCheckBox("Use only the words and rows that suit the tokenizer");
  QPlainTextEdit* preview_ = with_name("The first rows", new QPlainTextEdit);
  QPushButton* use_ = make_button("Use this task", "primary");
  QTimer pause_;
  Computed<PromptTask> drawn_{bench_.jobs, Lane::Interactive};
};

}  // namespace

void ask_for_templates(Workbench& bench, const QString& name, const TaskSource& source,
                       QWidget* parent) {
  (new TemplateDialog(bench, name, source, parent->window()))->open();
}

}  // namespace residua::ui
