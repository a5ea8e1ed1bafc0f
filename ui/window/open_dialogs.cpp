#include "ui/window/open_dialogs.h"

#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>

#include <nlohmann/json.hpp>

#include "engine/core/json.h"
#include "engine/core/strings.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

void ask_for_path(QWidget* parent, const QString& title, const QString& filter,
                  const std::function<void(const std::string&)>& then) {
  auto* dialog = new QFileDialog(parent, title, {}, filter);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(filter.isEmpty() ? QFileDialog::Directory : QFileDialog::ExistingFile);
  QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                   [then](const QString& path) { then(path.toStdString()); });
  dialog->open();
}

// An explanation, a form, and Open, which waits until the form is complete.
struct FormDialog : QDialog {
  FormDialog(QWidget* parent, const QString& title, const QString& explanation) : QDialog(parent) {
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(560);
    form->setSpacing(8);
    QHBoxLayout* buttons = make_row(8, {from_file, Stretch{}, make_cancel_button(this), confirm});
    setLayout(make_column(
        14, {make_label(title, "heading"), make_paragraph(explanation), form, buttons}, 18));
    confirm->setDefault(true);
    confirm->setEnabled(false);
    on_click(confirm, this, &QDialog::accept);
  }

  QFormLayout* form = new QFormLayout;
  QPushButton* from_file = make_button("Use a file…");
  QPushButton* confirm = make_button("Open", "primary");
};

// Null while the question is unanswered.
Json answer_in(const QComboBox& box) {
  if (!box.isEditable())
    return box.currentIndex() < 0 ? Json()
                                  : Json::parse(box.currentData().toString().toStdString());
  bool is_whole = false;
  bool is_number = false;
  const qlonglong whole = box.currentText().toLongLong(&is_whole);
  const double number = box.currentText().toDouble(&is_number);
  return is_whole ? Json(whole) : is_number && std::isfinite(number) ? Json(number) : Json();
}

QComboBox* make_answer_box(const Question& question) {
  auto* box = new QComboBox;
  box->setAccessibleName(qt(question.key));
  box->setMinimumWidth(200);
  box->setEditable(question.choices.empty());
  for (const std::string& choice : question.choices) {
    box->addItem(qt(choice).remove('"') + (choice == question.usual ? " (usual)" : ""), qt(choice));
  }
  if (box->isEditable()) {
    if (!question.usual.empty()) box->addItem(qt(question.usual));
    box->lineEdit()->setPlaceholderText(
        question.usual.empty() ? "Type a number." : "It is usually " + qt(question.usual) + ".");
  }
  box->setPlaceholderText("Choose one.");
  box->setCurrentIndex(-1);
  return box;
}

// The answers, laid over what the request gave already.
std::string with_earlier_settings(const Json& answers, const OpenRequest& request) {
  Json settings = Json::object();
  if (trimmed(request.config).starts_with('{'))
    settings = parse_json(request.config, "the config");
  else if (!request.config.empty())
    settings = read_json_object(request.config);
  settings.update(answers);
  return to_text(settings);
}

}  // namespace

void ask_for_model_folder(ModelStore& models, QWidget* parent) {
  ask_for_path(parent, "Open a model's folder", {},
               [&models](const std::string& path) { models.open({path}); });
}

void ask_for_weights_file(ModelStore& models, QWidget* parent) {
  ask_for_path(parent, "Open a weights file",
               "Weights (*.safetensors *.pt *.pth *.bin *.ckpt *.index.json);;All files (*)",
               [&models](const std::string& path) { models.open({path}); });
}

void ask_for_settings(ModelStore& models, const OpenRequest& request,
                      const MissingSettings& missing, QWidget* parent) {
  auto* dialog = new FormDialog(
      parent, "Settings for " + short_name(request),
      "The tensors show " + qt(missing.settled()) +
          ". They cannot show the settings below, which change the model's results.");
  dialog->from_file->setText("Use a config file…");
  std::map<std::string, QComboBox*> boxes;
  for (const Question& question : missing.questions()) {
    boxes[question.key] = make_answer_box(question);
    QWidget* label = make_box(
        make_column(0, {make_label(qt(question.key)), make_label(qt(question.meaning), "hint")}));
    dialog->form->addRow(label, boxes[question.key]);
  }
  const auto answers = [boxes] {
    Json all = Json::object();
    for (const auto& [key, box] : boxes) all[key] = answer_in(*box);
    return all;
  };
  for (const auto& [key, box] : boxes) {
    QObject::connect(box, &QComboBox::currentTextChanged, dialog, [dialog, answers] {
      dialog->confirm->setEnabled(std::ranges::none_of(answers(), &Json::is_null));
    });
  }
  const auto reopen = [&models, request](const std::string& config) {
    models.open({request.model, config, request.tokenizer});
  };
  QObject::connect(dialog, &QDialog::accepted, parent, [reopen, answers, request] {
    try {
      reopen(with_earlier_settings(answers(), request));
    } catch (const Error&) {
      // The config file has changed meanwhile: opening it again reports how.
      reopen(request.config);
    }
  });
  on_click(dialog->from_file, parent, [dialog, parent, reopen] {
    dialog->reject();
    ask_for_path(parent, "Choose a config", "Configs (*.json);;All files (*)", reopen);
  });
  dialog->open();
}

void ask_for_tokenizer(ModelStore& models, const OpenRequest& request, QWidget* parent) {
  auto* dialog = new FormDialog(
      parent, "Tokenizer for " + short_name(request),
      "Name the tokenizer that the model was trained with. Without one, it reads token ids.");
  QLineEdit* name = make_field("Tokenizer", "Type a Hugging Face name, such as gpt2, or a path.");
  dialog->form->addRow("Tokenizer", name);
  const auto reopen = [&models, request](const std::string& tokenizer) {
    models.open({request.model, request.config, tokenizer});
  };
  QObject::connect(name, &QLineEdit::textChanged, dialog, [dialog](const QString& text) {
    dialog->confirm->setEnabled(!text.trimmed().isEmpty());
  });
  QObject::connect(dialog, &QDialog::accepted, parent,
                   [reopen, name] { reopen(name->text().trimmed().toStdString()); });
  on_click(dialog->from_file, parent, [dialog, parent, reopen] {
    dialog->reject();
    ask_for_path(parent, "Choose a tokenizer", "Tokenizers (*.json);;All files (*)", reopen);
  });
  dialog->open();
  name->setFocus();
}

}  // namespace residua::ui
