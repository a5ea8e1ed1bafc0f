#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>

#include "engine/core/strings.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

/// Asks which dictionary to open, and stays until it has opened.
class DictionaryDialog final : public QDialog {
 public:
  DictionaryDialog(Workbench& bench, QWidget* parent) : QDialog(parent), store_(bench.dictionary) {
    const OpenModel& model = *bench.models.current();
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Open a dictionary for " + short_name(model.source));
    setMinimumWidth(620);
    source_->setText(qt(join(store_.request().sources, "; ")));
    // A bundled dictionary is named after its model.
    for (const std::string& name : bundled_dictionaries()) {
      if (source_->text().isEmpty() && name == model.source.model + "-sae")
        source_->setText(qt(name));
    }
    source_->setToolTip(
        "For several layers, name the folder above theirs, or list them with semicolons between.");
    centring_->addItems({"As its files say", "Subtract each token's mean", "Do not subtract it"});
    scale_->setToolTip("This is needed only if its config says expected_average_only_in.");
    QPushButton* choose = on_click(make_button("Folder…"), this, [this] {
      ask_for_paths(this, "Choose a dictionary's folder", Wanted::Folder,
                    [this](const QStringList& paths) { source_->setText(paths[0]); });
    });
    choose->setAutoDefault(false);

    auto* form = new QFormLayout(this);
    form->addRow(
        make_paragraph("A dictionary is a sparse autoencoder or a transcoder. Those of SAELens, "
                       "sparsify, and Gemma Scope 1 and 2 can be opened.",
                       "hint"));
    form->addRow(make_label_for(source_), make_row(6, {{source_, 1}, choose}));
    for (QWidget* field : std::array<QWidget*, 3>{site_, centring_, scale_})
      form->addRow(make_label_for(field), field);
    form->addRow(problem_);
    auto* buttons = new QDialogButtonBox;
    buttons->addButton(make_button("Open", "primary"), QDialogButtonBox::AcceptRole);
    buttons->addButton(make_button("Cancel"), QDialogButtonBox::RejectRole);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &DictionaryDialog::start);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(this, &QDialog::rejected, this, [this] { store_.opening().drop(); });
    connect(&store_, &DictionaryStore::opened, this, &QDialog::accept);
    connect(&store_.opening(), &Job::changed, this, [this] {
      const std::optional<Error>& error = store_.opening().error();
      say(error                                             ? error->what()
          : store_.opening().state() == Job::State::Running ? "Opening…"
                                                            : "",
          error.has_value());
    });
  }

 private:
  void say(const QString& text, bool is_problem) {
    problem_->setText(text);
    set_role(problem_, is_problem ? "warning" : "hint");
    resize(width(), std::max(height(), heightForWidth(width())));
  }

  void start() {
    DictionaryRequest request{split_list(source_->text().toStdString(), ";"),
                              site_->text().trimmed().toStdString()};
    if (centring_->currentIndex() > 0) request.centred = centring_->currentIndex() == 1;
    if (!scale_->text().trimmed().isEmpty()) request.scale = scale_->text().toDouble();
    if (!request.is_given()) return say("Name a dictionary.", true);
    if (request.scale && !(request.scale >= 1e-9 && request.scale <= 1e9))
      return say("The factor must be a positive number, such as 0.31.", true);
    store_.open(request);
  }

  DictionaryStore& store_;
  QLineEdit* source_ = make_field("Dictionary", "Name a folder, or org/name/folder on the hub.");
  QLineEdit* site_ = make_field("Site", "Leave this empty unless its files are wrong or silent.");
  QComboBox* centring_ = with_name("Centring", new QComboBox);
  QLineEdit* scale_ = make_field("Factor on its input", "Leave this empty for none.");
  QLabel* problem_ = make_paragraph({}, "warning");
};

}  // namespace

void ask_for_dictionary(Workbench& bench, QWidget* parent) {
  if (bench.models.current()) (new DictionaryDialog(bench, parent))->open();
}

}  // namespace residua::ui
