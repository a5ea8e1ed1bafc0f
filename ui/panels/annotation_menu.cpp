#include "ui/panels/annotation_menu.h"

#include <QDialog>
#include <QMenu>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/panels/figure_canvas.h"
#include "ui/widgets/axis_title_fields.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

class AnnotationMenu final : public QMenu {
 public:
  explicit AnnotationMenu(FigureCanvas& canvas) : QMenu("Annotate", &canvas), canvas_(canvas) {
    connect(this, &QMenu::aboutToShow, this, &AnnotationMenu::fill);
  }

 private:
  void fill() {
    clear();
    if (!canvas_.figure()) return;
    const Figure& figure = *canvas_.figure();
    const QString part = canvas_.chosen_part();
    if (part.isEmpty()) {
      addAction("Right-click a point, a cell or a row to label it")->setEnabled(false);
    } else {
      offer_marks(figure, part);
    }
    addSeparator();
    addAction("Reword the axes…", this, &AnnotationMenu::ask_for_titles)
        ->setEnabled(figure.axis_titles() != AxisTitles{});
    offer_to_put_nodes_back();
    addAction("Remove all annotation", this, [this] {
      canvas_.annotate({});
    })->setEnabled(canvas_.annotation() != Annotation{});
  }

  void offer_marks(const Figure& figure, const QString& part) {
    const std::optional<HeadId> head = head_of_label(part);
    const QString cell = head ? QString("%1,%2").arg(head->layer).arg(head->head) : part;
    const QString row = cell.section(',', 0, 0) + ",*";
    const QString column = "*," + cell.section(',', 1);
    const auto exists = [&](const QString& name) {
      return !figure.locate(name, canvas_.frame()).isEmpty();
    };
    const bool is_cell = exists(row) && exists(column);
    const QString name = head                   ? part
                         : is_cell              ? "this cell"
                         : part.endsWith('*')   ? "this row"
                         : part.startsWith('*') ? "this column"
                                                : "this";
    addAction("Label " + name + "…", this, [this, part] { ask_for_label(part); });
    offer_outline(name, part);
    if (!is_cell) return;
    offer_outline("its row", row);
    offer_outline("its column", column);
  }

  void offer_to_put_nodes_back() {
    if (canvas_.annotation().moved.empty()) return;
    addAction("Put the dragged nodes back", this, [this] {
      Annotation next = canvas_.annotation();
      next.moved.clear();
      canvas_.annotate(next);
    });
  }

  void offer_outline(const QString& name, const QString& part) {
    QAction* action = addAction("Outline " + name, this, [this, part] {
      Annotation next = canvas_.annotation();
      if (next.outlines.removeAll(part) == 0) next.outlines << part;
      canvas_.annotate(next);
    });
    action->setCheckable(true);
    action->setChecked(canvas_.annotation().outlines.contains(part));
  }

  // `change` is applied when the user accepts, unless the canvas has gone on to another figure.
  void ask(const QString& title, QFormLayout* form,
           const std::function<void(Annotation&)>& change) {
    QDialog* dialog = make_dialog(canvas_.window(), title, 440);
    QPushButton* apply = on_click(make_button("Apply", "primary"), dialog, &QDialog::accept);
    dialog->setLayout(
        make_column(14, {form, make_row(8, {Stretch{}, make_cancel_button(dialog), apply})}, 16));
    apply->setDefault(true);
    connect(dialog, &QDialog::accepted, &canvas_,
            [this, change, command = canvas_.figure()->caption().command] {
              if (!canvas_.figure() || canvas_.figure()->caption().command != command) return;
              Annotation next = canvas_.annotation();
              change(next);
              canvas_.annotate(next);
            });
    dialog->open();
  }

  void ask_for_label(const QString& part) {
    const std::map<QString, QString>& labels = canvas_.annotation().labels;
    QLineEdit* field = make_field("Label", "Leave it empty for no label");
    field->setText(labels.contains(part) ? labels.at(part) : head_of_label(part) ? part : "");
    field->selectAll();
    auto* form = new QFormLayout;
    form->addRow("Label", field);
    ask("Label", form, [field, part](Annotation& next) {
      next.labels[part] = qt(printable(field->text().toStdString()));
    });
    field->setFocus();
  }

  void ask_for_titles() {
    auto* form = new QFormLayout;
    const AxisTitleFields fields(*form, canvas_.figure()->axis_titles(),
                                 canvas_.annotation().titles);
    ask("Reword the axes", form, [fields](Annotation& next) { next.titles = fields.titles(); });
  }

  FigureCanvas& canvas_;
};

}  // namespace

QMenu* make_annotation_menu(FigureCanvas& canvas) { return new AnnotationMenu(canvas); }

}  // namespace residua::ui
