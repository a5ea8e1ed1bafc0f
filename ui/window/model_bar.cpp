#include <QMenu>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

std::string parameter_count(Index count) {
  const auto value = static_cast<double>(count);
  if (count < 1'000'000) return counted(count, "parameter");
  return count < 999'500'000 ? fmt::format("{:.3g}M parameters", value / 1e6)
                             : fmt::format("{:.3g}B parameters", value / 1e9);
}

/// The current model's name and size. Its menu switches between the open models.
class ModelBar final : public QWidget {
 public:
  ModelBar(Workbench& bench, QList<QAction*> actions)
      : bench_(bench), actions_(std::move(actions)) {
    name_->setMenu(new QMenu(name_));
    setLayout(make_row(10, {name_, {summary_, 1}}));
    connect(name_->menu(), &QMenu::aboutToShow, this, &ModelBar::fill_menu);
    connect(&bench.models, &ModelStore::current_changed, this, &ModelBar::refresh);
    refresh();
  }

 private:
  void refresh() {
    const ModelPtr& open = bench_.models.current();
    name_->setVisible(open != nullptr);
    summary_->clear();
    if (!open) return;
    const Architecture& a = open->architecture();
    name_->setText(literal_caption(
        name_->fontMetrics().elidedText(short_name(open->source), Qt::ElideLeft, 320)));
    summary_->setText(
        qt(join({counted(a.n_layers, "layer") + " × " + counted(a.n_heads, "head"),
                 "width " + grouped(a.d_model), parameter_count(open->parameters), describe(a)},
                "  ·  ")));
  }

  void fill_menu() {
    QMenu* menu = name_->menu();
    menu->clear();
    for (const ModelPtr& open : bench_.models.all()) {
      // Weakly: the menu must not keep a closed model in memory.
      QAction* action = menu->addAction(
          literal_caption(short_name(open->source)) + "\t" + qt(byte_size(open->resident_bytes)),
          this, [this, weak = std::weak_ptr(open)] {
            if (const ModelPtr chosen = weak.lock()) bench_.models.select(chosen);
          });
      action->setCheckable(true);
      action->setChecked(open == bench_.models.current());
    }
    menu->addSeparator();
    menu->addActions(actions_);
  }

  Workbench& bench_;
  QList<QAction*> actions_;
  QPushButton* name_ = with_name("Model", make_button({}, "model"));
  QLabel* summary_ = new ElidedLabel("muted");
};

}  // namespace

QWidget* make_model_bar(Workbench& bench, const QList<QAction*>& actions) {
  return new ModelBar(bench, actions);
}

}  // namespace residua::ui
