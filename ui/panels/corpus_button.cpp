#include "ui/panels/corpus_button.h"

#include <QInputDialog>
#include <QMenu>

#include "engine/core/strings.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {

CorpusButton::CorpusButton(CircuitStore& circuits) : circuits_(circuits) {
  setAccessibleName("Corpus");
  setProperty("role", "quiet");
  setMenu(new QMenu(this));
  menu()->addAction("Choose files…", this, [this] { choose(false); });
  menu()->addAction("Choose a folder…", this, [this] { choose(true); });
  menu()->addAction("Name the text column…", this, &CorpusButton::ask_for_column);
  menu()->addAction("No corpus", this, [this] { circuits_.set_corpus({}); });
  const auto refresh = [this] {
    const auto& corpus = circuits_.corpus().value();
    setText(corpus ? qt("Corpus: " + counted(std::ssize(corpus->ids), "token")) : "Corpus");
    setToolTip(literal_tooltip(
        corpus ? qt(corpus->summary() + "\n" + join(corpus->report.notes, "\n")).trimmed()
               : "Choose text to check the results against. It can be plain text, JSON Lines, CSV, "
                 "TSV or Parquet."));
  };
  connect(&circuits.corpus(), &Job::changed, this, refresh);
  refresh();
}

void CorpusButton::choose(bool folder) {
  ask_for_paths(this, "Choose a corpus", folder ? Wanted::Folder : Wanted::Files,
                [this](const QStringList& paths) {
                  CorpusRequest request;
                  for (const QString& path : paths) request.paths.push_back(path.toStdString());
                  circuits_.set_corpus(request);
                });
}

void CorpusButton::ask_for_column() {
  auto* dialog = new QInputDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Text column");
  dialog->setLabelText(
      "Name the column or field that holds the text, or leave this empty to have it detected.");
  dialog->setTextValue(qt(circuits_.corpus_request().column));
  connect(dialog, &QInputDialog::textValueSelected, this, [this](const QString& column) {
    circuits_.set_corpus({circuits_.corpus_request().paths, column.toStdString()});
  });
  dialog->open();
}

}  // namespace residua::ui
