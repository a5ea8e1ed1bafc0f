#include "engine/units/spaces/registry.h"
#include "ui/figures/unit_names.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

class UnitHeader final : public QWidget {
 public:
  explicit UnitHeader(Workbench& bench) : bench_(bench) {
    setLayout(make_row(
        10, {name_, {labelled(label_), 1}, mark_, {labelled(note_), 1}, Stretch{}, ablate_}));
    for (QLineEdit* field : {label_, note_}) {
      field->setMinimumWidth(90);
      connect(field, &QLineEdit::textEdited, this, [this, field] { save(field); });
    }
    ablate_->setToolTip(
        "Set its activation to zero on the prompt. Every page then shows the result.");
    on_click(ablate_, this, [this] { bench_.prompt.toggle(ablation()); });
    connect(&bench.navigator, &Navigator::moved, this, &UnitHeader::refresh);
    connect(&bench.neurons, &NeuronStore::changed, this, &UnitHeader::refresh);
    connect(&bench.neurons, &NeuronStore::labels_changed, this, &UnitHeader::refresh);
    connect(&bench.prompt.job(), &Job::changed, this, &UnitHeader::refresh);
  }

 private:
  void showEvent(QShowEvent*) override { refresh(); }

  Intervention ablation() const {
    return {.target = Component::of_unit(base_of(bench_.neurons.selected().value_or(Unit{})))};
  }

  // The other field's text is left as it is stored.
  void save(const QLineEdit* field) {
    const std::optional<Unit> unit = bench_.neurons.selected();
    if (!unit) return;
    const Label& old = label_in(bench_.neurons.labels(), *unit);
    const std::string text = field->text().toStdString();
    bench_.neurons.set_label(*unit,
                             edited_label(old, field == label_ ? text : old.label,
                                          field == note_ ? text : old.note, default_author()));
  }

  void refresh() {
    if (!isVisible()) return;
    const std::optional<Unit> unit = bench_.neurons.selected();
    const Label label = unit ? label_in(bench_.neurons.labels(), *unit) : Label{};
    name_->setText(unit ? title_of(*unit) : "No neuron selected");
    for (const auto& [field, text] :
         {std::pair(label_, qt(label.label)), std::pair(note_, qt(label.note))}) {
      if (field->text() != text) {
        field->setText(text);
        field->setCursorPosition(0);
      }
      field->setVisible(unit.has_value());
    }
    const QString credit =
        qt((label.by_model ? label.model_mark() : label.author) + "  " + label.date.substr(0, 10))
            .trimmed();
    label_->setToolTip(credit.isEmpty() ? "" : literal_tooltip(credit));
    mark_->setText(capitalised(Label{.by_model = true, .score = label.score}.model_mark()));
    mark_->setToolTip(literal_tooltip(
        credit + "\nThe score is its balanced accuracy on held-out examples; chance is 0.5."));
    mark_->setVisible(label.by_model);
    const UnitSpace* space = unit ? find_space(unit->space) : nullptr;
    const bool is_closed =
        unit && is_feature_space(unit->space) && unit->space != bench_.dictionary.key();
    ablate_->setEnabled(space != nullptr && !is_closed && bench_.neurons.has_its_model() &&
                        space->has(*unit, bench_.models.current()->architecture()));
    ablate_->setText(std::ranges::count(bench_.prompt.interventions(), ablation()) > 0
                         ? "Restore"
                         : "Zero-ablate");
  }

  Workbench& bench_;
  QLabel* name_ = make_label({}, "heading");
  QLineEdit* label_ = make_field("Label");
  QLabel* mark_ = make_label({}, "muted");
  QLineEdit* note_ = make_field("Note");
  QPushButton* ablate_ = make_button("Zero-ablate");
};

}  // namespace

QWidget* make_unit_header(Workbench& bench) { return new UnitHeader(bench); }

}  // namespace residua::ui
