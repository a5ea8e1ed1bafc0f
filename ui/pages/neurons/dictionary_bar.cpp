#include "engine/core/strings.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

/// Which dictionary is open, and how well it fits. It is hidden while there is none.
class DictionaryBar final : public QFrame {
 public:
  explicit DictionaryBar(DictionaryStore& store) : store_(store) {
    setProperty("role", "card");
    QPushButton* close = on_click(make_button("Close", "link"), this, [this] { store_.close(); });
    close->setAccessibleName("Close the dictionary");
    on_click(reread_, this, [this] {
      if (const std::optional<DictionaryRequest> better = store_.fit().better) store_.open(*better);
    });
    setLayout(make_row(10, {{make_column(2, {about_, fit_, warning_}), 1}, reread_, close},
                       {12, 6, 12, 6}));
    connect(&store, &DictionaryStore::changed, this, &DictionaryBar::refresh);
    connect(&store.opening(), &Job::changed, this, &DictionaryBar::refresh);
    hide();
  }

 private:
  void refresh() {
    const DictionaryPtr& open = store_.current();
    const bool opening = store_.opening().state() == Job::State::Running;
    const FitCheck& fit = store_.fit();
    const bool is_shown = open && !opening;
    about_->setText(is_shown
                        ? qt(printable(open->files().name() + "  ·  " + open->files().summary()))
                        : "Opening the dictionary, and measuring its fit…");
    fit_->setText(is_shown ? qt("Fit: " + fit.summary + ".") : "");
    std::vector<std::string> notes =
        is_shown ? open->files().first().notes : std::vector<std::string>();
    if (is_shown && !fit.warning.empty()) notes.push_back(fit.warning);
    warning_->setText(qt(join(notes, " ")));
    set_role(warning_, fit.warning.empty() ? "hint" : "warning");
    warning_->setVisible(!notes.empty());
    reread_->setVisible(is_shown && fit.better);
    setVisible(open || opening);
  }

  DictionaryStore& store_;
  QLabel* about_ = with_name("Open dictionary", new ElidedLabel(""));
  QLabel* fit_ = with_name("Fit of the dictionary", new ElidedLabel("muted"));
  QLabel* warning_ = with_name("Warning about the dictionary", make_paragraph({}, "warning"));
  QPushButton* reread_ = make_button("Read it that way");
};

}  // namespace

QWidget* make_dictionary_bar(Workbench& bench) { return new DictionaryBar(bench.dictionary); }

}  // namespace residua::ui
