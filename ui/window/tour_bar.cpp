#include "ui/window/tour_bar.h"

#include <QDir>

#include "engine/analyses/request/command_line.h"
#include "engine/core/system.h"
#include "ui/state/examples.h"

namespace residua::ui {
namespace {

constexpr Index kTourTokens = 100'000;

struct Step {
  const char* title;
  const char* text;
  const char* command;  // of a figure on the page to show
};

constexpr auto kSteps = std::to_array<Step>({
    {"With no layers, a model is a bigram table",
     "This one can only map a token straight to the next, so its weights can be read as a table. "
     "Type another token, or click one below.",
     "residua bigrams tiny-0l --token ' of'"},
    {"One layer makes skip-trigrams",
     "A head is two tables: which tokens look back at a source (QK), and what the source then "
     "predicts (OV). Here the source predicts itself.",
     "residua skip-trigrams tiny-attn-1l --head 0.0 --source ' file'"},
    {"Most one-layer heads copy",
     "Each dot is an eigenvalue of a head's full OV circuit. Where they all lie to the right, a "
     "token that is attended to raises its own logit.",
     "residua eigen tiny-attn-1l --circuit full-ov --figure grid"},
    {"Two layers learn induction",
     "On random tokens shown twice, the loss falls in the second copy, which one layer cannot "
     "manage. The heads that do it are all in the second layer.",
     "residua heads tiny-attn-2l --score induction"},
    {"An induction head looks at what came next last time",
     "The stripe below the diagonal is each repeated token attending to the one after its earlier "
     "copy. Edit the prompt, and watch it follow.",
     "residua attention tiny-attn-2l --head 1.3 --text 'red fox, old map, ten cats; red fox, old "
     "map, ten cats'"},
    {"It works by K-composition",
     "Its keys read head 0.0, which attends to the previous token. Press “Cut this edge” below, "
     "and the loss on the repeat rises.",
     "residua composition tiny-attn-2l --kind k --head 1.3 --figure wiring --top 3"},
    {"Paths through two heads matter least",
     "The model is a sum of paths. With its patterns frozen, most of the gain comes from paths "
     "through one head, and less from virtual heads.",
     "residua terms tiny-attn-2l --text 'red fox, old map, ten cats; red fox, old map, ten cats'"},
    {"Now the neurons, first with GELU",
     "Residua scans some text from this machine for what each neuron fires on. Click through a "
     "few: can you state a rule for each?",
     "residua neuron-weights tiny-gelu 0.7"},
    {"SoLU makes a layer's neurons compete",
     "The same model with x·softmax(x) and a LayerNorm, at nearly the same loss. The paper found "
     "more of its neurons to have a rule.",
     "residua neuron-weights tiny-solu 0.7"},
    {"Only blinded rating can tell which is easier to read",
     "You now know which is which, so your impression is no evidence. A study hides that: press "
     "Ctrl+N and choose “Try a study”.",
     ""},
});

constexpr int kLastStep = kSteps.size() - 1;

}  // namespace

TourBar::TourBar(Workbench& bench) : bench_(bench) {
  setProperty("role", "note");
  setAccessibleName("Tour");
  QToolButton* end = make_icon_button(bench.appearance, "close", "End the tour");
  QVBoxLayout* words = make_column(1, {title_, text_});
  setLayout(make_row(8, {{words, 1}, back_, next_, end}, {12, 6, 6, 6}));
  on_click(back_, this, [this] { go_to(step_ - 1); });
  on_click(next_, this, [this] { step_ == kLastStep ? hide() : go_to(step_ + 1); });
  on_click(end, this, &QWidget::hide);
  connect(&bench.views, &ViewKeeper::restored, this, [this] {
    if (!std::exchange(arriving_, false)) return;
    if (bench_.navigator.place().page == Page::Heads)
      bench_.navigator.pick({HeadId{1, 3}}, Gesture::Click);
    // The list's strongest examples are what the step is about.
    Place place = bench_.navigator.place();
    place.neuron_tab = NeuronTab::Strongest;
    bench_.navigator.amend(place);
    scan_if_needed();
  });
  hide();
}

void TourBar::start() {
  show();
  go_to(0);
}

void TourBar::go_to(int step) {
  step_ = step;
  const Step& now = kSteps.at(step);
  title_->setText(QString("%1 of %2.  %3").arg(step + 1).arg(kSteps.size()).arg(now.title));
  text_->setText(now.text);
  back_->setEnabled(step > 0);
  next_->setText(step == kLastStep ? "Finish" : "Next");
  arriving_ = true;
  if (*now.command == 0) return bench_.views.restore({.place = {.page = Page::Study}});
  bench_.views.show(Request::from_words(words_of(now.command)));
}

void TourBar::scan_if_needed() {
  if (bench_.navigator.place().page != Page::Neurons || bench_.neurons.index() ||
      bench_.neurons.scanning().state() == Job::State::Running)
    return;
  const fs::path folder = user_cache_folder() / "residua" / "tour";
  QDir().mkpath(qt(folder.string()));
  ScanRequest request{.corpus = {.max_tokens = kTourTokens},
                      .index = folder / (bench_.models.current()->source.model + ".index"),
                      .overwrite = true};
  for (const QString& path : text_on_this_machine())
    request.corpus.paths.push_back(path.toStdString());
  bench_.neurons.scan(request);
}

}  // namespace residua::ui
