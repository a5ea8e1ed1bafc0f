#include <QDir>
#include <QStackedWidget>

#include "ui/pages/training/parts.h"

namespace residua::ui {
namespace {

enum class TrainingTab { Train, Checkpoints, Evaluate, Dictionary };
constexpr auto choices_of(TrainingTab) {
  using enum TrainingTab;
  return std::to_array<Choice<TrainingTab>>({{Train, "train", "Train"},
                                             {Checkpoints, "checkpoints", "Checkpoints"},
                                             {Evaluate, "evaluate", "Evaluate"},
                                             {Dictionary, "dictionary", "Dictionary"}});
}

class TrainingPage final : public RequestPage {
 public:
  explicit TrainingPage(Workbench& bench)
      : parts_{make_run_tab(bench, [this](const Request& request) { open(request); }),
               make_series_tab(bench), make_evaluation_tab(bench), make_dictionary_tab(bench)} {
    tabs_ = form_.segments("Training view", form_.option("tab", tab_));
    auto* stack = new QStackedWidget;
    for (RequestPage* part : parts_) stack->addWidget(part);
    form_.on_change(&tab_, [this, stack] { stack->setCurrentIndex(tabs_->current()); });
    setLayout(make_column(8, {tabs_, {stack, 1}}));
  }

  FigurePanel* panel_for(const Request& request) const override {
    for (const RequestPage* part : parts_) {
      if (FigurePanel* panel = part->panel_for(request)) return panel;
    }
    return nullptr;
  }

  void open(Request request) override {
    for (int i = 0; i < std::ssize(parts_); ++i) {
      if (parts_.at(i)->panel_for(request) == nullptr) continue;
      tabs_->choose(i);
      parts_.at(i)->open(request);
    }
  }

  std::optional<Request> opened() const override { return parts_.at(tabs_->current())->opened(); }

 private:
  TrainingTab tab_ = TrainingTab::Train;
  std::array<RequestPage*, 4> parts_;  // in the order of the tabs' table of choices
};

}  // namespace

QString unused_run_folder(const QString& stem) {
  for (int i = 1;; ++i) {
    QString path = QDir::home().filePath(QString("residua-runs/%1-%2").arg(stem).arg(i));
    if (!QFileInfo::exists(path)) return path;
  }
}

RequestPage* make_training_page(Workbench& bench) { return new TrainingPage(bench); }

}  // namespace residua::ui
