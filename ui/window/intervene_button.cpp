#include <QDialogButtonBox>
#include <QFormLayout>
#include <QMenu>

#include "engine/core/strings.h"
#include "engine/paths/selection.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/breakdowns.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

using Kind = Intervention::Kind;

QString name_of_kind(Kind kind) {
  return std::map<Kind, QString>{{Kind::Zero, "Zero"},
                                 {Kind::Mean, "Mean"},
                                 {Kind::Resample, "Resample"},
                                 {Kind::Freeze, "Freeze"},
                                 {Kind::Cut, "Cut"}}
      .at(kind);
}

QString worded(const Intervention& each, const QString& what) {
  const QString positions = qt(each.position_list().spelling()).replace(",", ", ");
  return name_of_kind(each.kind) + (each.kind == Kind::Mean ? " for " : " ") + what +
         (positions.isEmpty() ? "" : " at " + positions);
}

constexpr std::array kOfferedKinds{Kind::Zero, Kind::Mean, Kind::Resample, Kind::Freeze, Kind::Cut};

/// A menu of interventions on the selected head, and a dialog for any other.
class InterveneButton final : public QPushButton {
 public:
  explicit InterveneButton(Workbench& bench) : QPushButton("Intervene"), bench_(bench) {
    setProperty("role", "quiet");
    setFocusPolicy(Qt::TabFocus);
    setToolTip("Change the model's run on the prompt and on the task (Ctrl+I)");
    setMenu(new QMenu(this));
    setShortcut({"Ctrl+I"});
    connect(menu(), &QMenu::aboutToShow, this, &InterveneButton::fill_menu);
  }

 private:
  void fill_menu() {
    menu()->clear();
    const Place& place = bench_.navigator.place();
    const auto offer = [this](const Intervention& each) {
      QAction* action =
          menu()->addAction(title_of(each), this, [this, each] { bench_.prompt.toggle(each); });
      action->setCheckable(true);
      action->setChecked(std::ranges::count(bench_.prompt.interventions(), each) > 0);
    };
    if (place.head) {
      const Component head = Component::of(*place.head);
      for (const Kind kind : {Kind::Zero, Kind::Mean, Kind::Resample}) offer({kind, head});
      if (place.query && !is_about_task(place.page))
        offer({.target = head, .positions = {*place.query}});
      if (is_about_task(place.page))
        offer({.kind = Kind::Mean, .target = head, .position_names = {kEndPosition}});
      offer({Kind::Freeze, head});
      menu()->addSeparator();
    }
    if (place.head && place.partner && place.partner->layer < place.head->layer) {
      for (const HeadInput input : kHeadInputs)
        offer({.kind = Kind::Cut, .edge = {*place.partner, *place.head, input}});
      menu()->addSeparator();
    }
    offer({Kind::Freeze});
    menu()->addAction("Any heads, MLPs or neurons…", this, &InterveneButton::ask);
  }

  void ask() {
    QDialog* dialog = make_dialog(this, "Intervene", 480);
    QStringList names;
    for (const Kind each : kOfferedKinds) names << name_of_kind(each);
    auto* kind = new Segments("Kind of intervention", names);
    QLineEdit* targets = make_field("Targets");
    QLineEdit* positions = make_field("Positions", "Everywhere, or such as 4, 7-9, END");
    QLabel* problem = make_paragraph({}, "warning");

    const auto suggest = [kind, targets] {
      const Kind chosen = kOfferedKinds.at(kind->current());
      targets->setPlaceholderText(chosen == Kind::Cut ? "Edges, such as 4.11:5.1.k"
                                  : chosen == Kind::Freeze
                                      ? "Heads, such as 5.1 5.5, or all"
                                      : "Such as 5.1, 9.*, mlp3, mlp9.652, or all except 9.9");
    };
    kind->on_choice(suggest);
    suggest();
    auto* buttons = new QDialogButtonBox;
    buttons->addButton(make_button("Add", "primary"), QDialogButtonBox::AcceptRole);
    buttons->addButton(make_button("Cancel"), QDialogButtonBox::RejectRole);
    auto* form = new QFormLayout(dialog);
    form->addRow("Kind", kind);
    form->addRow("Of", targets);
    form->addRow("Positions", positions);
    form->addRow(problem);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, dialog, [=, this] {
      try {
        std::vector<Intervention> list = bench_.prompt.interventions();
        const QString at = positions->text().trimmed().isEmpty() ? "" : "@" + positions->text();
        for (const Intervention& each : Intervention::parse_several(
                 (names[kind->current()] + ":" + targets->text() + at).toStdString(),
                 bench_.models.current()->architecture())) {
          const TaskPtr task = bench_.task.task();
          const NamedPositions named =
              task ? task->rows.front().positions : NamedPositions{{kEndPosition}};
          // This says which names there are.
          if (!has_names(named, each.position_names)) each.placed(named, PromptStore::kMaxTokens);
          if (std::ranges::count(list, each) == 0) list.push_back(each);
        }
        bench_.prompt.set_interventions(list);
        dialog->accept();
      } catch (const Error& error) {
        problem->setText(error.what());
      }
    });
    targets->setFocus();
    dialog->open();
  }

  Workbench& bench_;
};

}  // namespace

QString title_of(const Intervention& each) {
  const QString what = each.kind == Kind::Cut
                           ? qt(each.edge.from.name() + " → " + each.edge.to.name() + " ") +
                                 QString(key_of(each.edge.input)).toUpper()
                       : !each.target              ? "all patterns"
                       : each.kind == Kind::Freeze ? qt(each.target->name()) + "'s pattern"
                       : each.target->as_unit()    ? qt(phrase_for(*each.target->as_unit()))
                                                   : title_of(*each.target);
  return worded(each, what);
}

QString title_of(const std::vector<Intervention>& alike) {
  const Intervention& first = alike.front();
  if (alike.size() == 1) return title_of(first);
  std::vector<Component> targets;
  targets.reserve(alike.size());
  for (const Intervention& each : alike) targets.push_back(each.target.value_or(Component{}));
  return worded(first, qt(first.kind == Kind::Cut      ? counted(std::ssize(alike), "edge")
                          : first.kind == Kind::Freeze ? counted(std::ssize(alike), "pattern")
                                                       : count_components(targets)));
}

QWidget* make_intervene_button(Workbench& bench) { return new InterveneButton(bench); }

}  // namespace residua::ui
