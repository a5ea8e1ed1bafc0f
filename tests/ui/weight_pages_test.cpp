#include <QApplication>
#include <QComboBox>
#include <QProgressBar>

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

namespace {

// The page, the view, and a figure in it.
const std::vector<std::array<const char*, 3>>& all_views() {
  static const std::vector<std::array<const char*, 3>> views{
      {"QK and OV page", "Skip-trigrams", "Skip-trigrams"},
      {"QK and OV page", "Skip-trigram bugs", "Skip-trigram bugs"},
      {"QK and OV page", "Largest entries", "Largest entries"},
      {"QK and OV page", "Token table", "Token table"},
      {"QK and OV page", "Bigrams", "Bigrams"},
      {"QK and OV page", "Positions", "Score by offset"},
      {"QK and OV page", "Positions", "Scores by position"},
      {"QK and OV page", "Singular vectors", "Singular vectors"},
      {"Eigenvalues page", "One head", "Eigenvalues"},
      {"Eigenvalues page", "One head", "Tests of copying"},
      {"Eigenvalues page", "One head", "Positivity of all heads"},
      {"Eigenvalues page", "All heads", "Eigenvalues of all heads"},
      {"Eigenvalues page", "Induction", "Matching against copying"},
      {"Composition page", "Wiring", "Wiring"},
      {"Composition page", "Wiring", "Partners"},
      {"Composition page", "All pairs", "Composition"},
      {"Residual stream page", "Virtual weights", "Virtual weights"},
      {"Residual stream page", "Virtual weights", "The matrix"},
      {"Residual stream page", "Embedding spectra", "Singular values"},
      {"Residual stream page", "Embedding spectra", "Joint principal axes"},
      {"Residual stream page", "Memory management", "Memory management"}};
  return views;
}

}  // namespace

class WeightPagesTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  const Place& place() const { return user_->bench.navigator.place(); }
  QString title(const char* figure) const { return user_->view(figure).figure()->caption().title; }

  void check_command(const char* name) {
    QCOMPARE(user_->redraw_by_command(name, sandbox_.folder()), "");
  }

 public:
  explicit WeightPagesTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void the_inspector_shows_that_an_untied_induction_head_copies() {
    user_->open("tiny-attn-2l");
    CHECK_CONTAINS(user_->shown_text(), "Positivity uses the raw embedding.");
    QVERIFY(user_->find<QProgressBar>("Copying").value() >
            0.99 * user_->find<QProgressBar>("Copying").maximum());
    user_->open(fixture("models/gpt2"));
    CHECK_CONTAINS(user_->shown_text(), "Positivity is of the OV matrix alone.");
  }

  void the_defaults_lead_to_the_planted_circuit() {
    user_->open(sandbox_.planted_model());
    QCOMPARE(place().head, (HeadId{1, 0}));
    user_->press("K L0H1");
    const Figure& wiring = *user_->view("Wiring").figure();
    CHECK_CONTAINS(wiring.describe({HeadId{0, 1}}), "L0H1 → L1H0  K");
    user_->press("Eigenvalues page");
    user_->press("Induction");
    CHECK_CONTAINS(user_->view("Matching against copying").figure()->describe({HeadId{1, 0}}),
                   "(matching)  1\n");
    user_->press("QK and OV page");
    user_->type("Token", "7");
    CHECK_CONTAINS(title("Skip-trigrams"), "source “7”: L1H0, keys through L0H1");
    user_->press("Try it as a prompt");
    QCOMPARE(user_->bench.prompt.text(), "7 7 ");
    QCOMPARE(title("One head"), "Attention of head L1H0");
  }

  void clicks_select_pairs_points_and_tokens() {
    user_->open(sandbox_.text_model());
    user_->type("Prompt", "the cat sat");
    user_->press("Composition page");
    user_->press("All pairs");
    user_->click("Composition", {.head = HeadId{1, 2}, .partner = HeadId{0, 1}});
    QVERIFY(place().head == (HeadId{1, 2}) && place().partner == (HeadId{0, 1}));
    user_->press("Eigenvalues page");
    user_->press("Induction");
    user_->click("Matching against copying", {HeadId{1, 1}});
    QCOMPARE(place().head, (HeadId{1, 1}));
    user_->press("QK and OV page");
    user_->click("Tokens of the prompt", {.query = 2});
    CHECK_CONTAINS(title("Skip-trigrams"), "“" + user_->bench.prompt.run()->labels[2] + "”");
    user_->type("Token", "#$");
    CHECK_CONTAINS(user_->shown_text(), "is 2 tokens");
  }

  void each_figure_s_command_redraws_it() {
    user_->open(sandbox_.text_model());
    user_->type("Prompt", "the cat sat");
    user_->click("Model map", {HeadId{1, 1}});
    user_->bench.circuits.set_corpus({{sandbox_.file(
        "a b.txt", QString("the cat sat on the cat. ").repeated(30).toStdString())}});
    user_->press("QK and OV page");
    user_->type("Token", " cat");
    user_->find<QComboBox>("Composition").setCurrentIndex(3);
    user_->find<QComboBox>("QK baseline").setCurrentIndex(1);
    for (const auto& [page, view, figure] : all_views()) {
      user_->press(page);
      user_->press(view);
      check_command(figure);
    }
    user_->press("QK and OV page");
    user_->press("Bigrams");
    check_command("Against the corpus");
  }

  void every_family_fills_every_view() {
    for (const char* name :
         {"gpt_neo", "gpt_neox", "qwen3", "gemma2", "lens_shortformer", "lens_solu_old"}) {
      user_->open(fixture("models/") / name);
      for (const auto& [page, view, figure] : all_views()) {
        user_->press(page);
        user_->press(view);
        CHECK_CONTAINS(qt(user_->view(figure).figure()->caption().provenance.model), name);
      }
    }
  }

  void one_layer_has_no_composition_and_says_so() {
    user_->open(fixture("torch/zip.pth"));
    user_->press("Composition page");
    CHECK_CONTAINS(user_->shown_text(), "this model has 1 layer");
    user_->press("Eigenvalues page");
    user_->press("Induction");
    CHECK_CONTAINS(user_->shown_text(), "needs two layers");
  }

  void an_embedding_that_the_model_lacks_matters_only_to_the_circuits_that_use_one() {
    user_->open("tiny-attn-2l");
    user_->press("Eigenvalues page");
    QComboBox& embedding = user_->find<QComboBox>("Embedding");
    embedding.setCurrentIndex(embedding.findData("mlp0"));
    user_->press("Full OV");
    CHECK_CONTAINS(user_->shown_text(), "This model has no MLP");
    user_->press("OV");
    CHECK_CONTAINS(title("Eigenvalues"), "OV matrix");
    CHECK_CONTAINS(user_->shown_text(), "It uses no embedding.");
  }

  void the_title_of_an_eigenvalue_grid_says_which_heads_it_shows() {
    std::vector<std::string> words{"eigen", "tiny-attn-2l", "--figure", "grid"};
    CHECK_CONTAINS(figure_for(words)->caption().title, "of each head");
    words.insert(words.end(), {"--head", "1.3"});
    CHECK_CONTAINS(figure_for(words)->caption().title, "of L1H3");
  }
};

REGISTER_WINDOW_TEST(WeightPagesTest)
#include "weight_pages_test.moc"
