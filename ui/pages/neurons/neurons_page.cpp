#include "engine/core/strings.h"
#include "ui/pages/neurons/neuron_tabs.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/banner.h"

namespace residua::ui {

QWidget* make_neurons_page(Workbench& bench) {
  auto* notes = new Banner(bench.appearance, "Notes on the corpus");
  QWidget* bar = make_index_bar(bench);
  QWidget* body = make_splitter("neurons/list", Qt::Horizontal,
                                {{make_unit_list(bench), 33}, {new NeuronTabs(bench), 67}});
  QObject::connect(&bench.neurons.scanning(), &Job::changed, notes, [notes, &bench] {
    std::vector<std::string> shown = bench.neurons.notes();
    constexpr Index kMost = 4;
    if (const Index more = std::ssize(shown) - kMost; more > 0) {
      shown.resize(kMost);
      shown.push_back("And " + counted(more, "more note") + ", which the corpus command lists.");
    }
    shown.empty() ? notes->hide() : notes->show_note(qt(join(shown, "\n")));
  });
  QObject::connect(&bench.models, &ModelStore::current_changed, notes, &QWidget::hide);
  return make_box(make_column(8, {bar, make_dictionary_bar(bench), notes, {body, 1}}));
}

}  // namespace residua::ui
