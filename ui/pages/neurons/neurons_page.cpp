#include "ui/pages/neurons/neurons_page.h"

#include "engine/core/strings.h"
#include "ui/pages/neurons/index_bar.h"
#include "ui/pages/neurons/neuron_tabs.h"
#include "ui/pages/neurons/unit_list.h"
#include "ui/widgets/banner.h"

namespace residua::ui {

NeuronsPage::NeuronsPage(Workbench& bench) {
  auto* notes = new Banner(bench.appearance, "Notes on the corpus");
  QVBoxLayout* column = make_column(8);
  column->addWidget(new IndexBar(bench));
  column->addWidget(notes);
  column->addWidget(
      make_splitter(Qt::Horizontal, {{new UnitList(bench), 27}, {new NeuronTabs(bench), 73}}), 1);
  setLayout(column);
  connect(&bench.neurons.scanning(), &Job::changed, notes, [notes, &bench] {
    std::vector<std::string> shown = bench.neurons.notes();
    constexpr Index kMost = 4;
    if (const Index more = std::ssize(shown) - kMost; more > 0) {
      shown.resize(kMost);
      shown.push_back("And " + counted(more, "more note") + ", which the corpus command lists.");
    }
    shown.empty() ? notes->hide() : notes->show_note(qt(join(shown, "\n")));
  });
}

}  // namespace residua::ui
