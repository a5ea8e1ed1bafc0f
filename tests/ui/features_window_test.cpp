// A dictionary in the window: opened, scanned, ablated, saved, and trained.

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>

#include "engine/train/dictionary/dictionary_folder.h"
#include "tests/support/checks.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class FeaturesWindowTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;
  const fs::path text_ = fixture("release/inputs/stories.txt");

  void open_bundled_dictionary() {
    user_->press("Neurons page");
    user_->choose_from("Dictionary", "Open a dictionary");
    QCOMPARE(user_->find<QLineEdit>("Dictionary").text(), "tiny-gelu-sae");
    user_->press("Open");
  }

  void scan(std::vector<std::string> spaces) {
    user_->bench.neurons.scan(
        {.corpus = {{text_}}, .index = sandbox_.folder() / "a.index", .spaces = std::move(spaces)});
    user_->settle();
  }

 public:
  explicit FeaturesWindowTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() {
    user_ = std::make_unique<WindowDriver>();
    user_->open("tiny-gelu");
    // A prompt that began like the default one would reuse part of its run, and round differently.
    user_->type("Prompt", "A function returns a list");
  }

  void cleanup() { user_.reset(); }

  void opening_shows_the_fit_and_lists_the_features() {
    open_bundled_dictionary();
    CHECK_CONTAINS(user_->shown_text(), "2,048 features");
    CHECK_CONTAINS(user_->shown_text(), "Fit: L0 16.0, 94.");
    CHECK_CONTAINS(user_->shown_text(), "Feature L0F0");
    user_->press("Fit");
    for (const char* figure : {"Features of a token", "Reconstruction errors", "Dictionary's fit"})
      QCOMPARE(user_->redraw_by_command(figure, sandbox_.folder()), "");
  }

  void a_wrong_site_is_put_right_with_one_press() {
    user_->press("Neurons page");
    user_->bench.dictionary.open({{"tiny-gelu-sae"}, "blocks.0.hook_resid_post"});
    user_->settle();
    CHECK_CONTAINS(user_->shown_text(), "fits better at blocks.0.hook_mlp_out");
    user_->press("Read it that way");
    QVERIFY(!user_->shown_text().contains("fits better"));
    user_->bench.dictionary.open({{fixture("dictionaries/sae_lens/gated")}});
    user_->settle();
    CHECK_CONTAINS(user_->shown_text(), "width of 12");
    CHECK_CONTAINS(user_->shown_text(), "2,048 features");
  }

  void neurons_and_features_each_keep_their_index() {
    NeuronStore& neurons = user_->bench.neurons;
    scan({});
    const fs::path of_neurons = neurons.index()->path();
    open_bundled_dictionary();
    QVERIFY(!neurons.index());
    scan({user_->bench.dictionary.key()});
    const fs::path of_features = neurons.index()->path();
    for (const auto& [units, path] :
         {std::pair("Neurons", of_neurons), {"Features", of_features}}) {
      user_->find<QComboBox>("Units").setCurrentText(units);
      user_->settle();
      QVERIFY(neurons.index() && neurons.index()->path() == path);
    }
    // An index of features brings its dictionary.
    user_ = std::make_unique<WindowDriver>();
    user_->open("tiny-gelu");
    user_->bench.open({of_features});
    user_->settle();
    QVERIFY(user_->bench.dictionary.current());
    QCOMPARE(user_->redraw_by_command("Logit weights", sandbox_.folder()), "");
  }

  void an_ablated_feature_is_in_commands_and_workspaces_and_goes_with_its_dictionary() {
    open_bundled_dictionary();
    user_->type("Search", "L0F1551");
    user_->press("Zero-ablate");
    user_->press("Attribution page");
    user_->find<QCheckBox>("Split by feature").click();
    user_->settle();
    const QStringList commands = user_->shown_commands();
    CHECK_CONTAINS(commands.join('\n'), "--by-feature");

    QCOMPARE(commands.filter("--dictionary tiny-gelu-sae"), commands.filter("residua"));
    QCOMPARE(user_->redraw_by_command("Parts of the logit", sandbox_.folder()), "");
    const fs::path saved = sandbox_.folder() / "a.residua";
    user_->bench.workspace.save(saved);

    user_ = std::make_unique<WindowDriver>();
    user_->bench.open({saved});
    user_->settle();
    QCOMPARE(user_->shown_commands(), commands);
    user_->bench.dictionary.close();
    user_->settle();
    QVERIFY(user_->bench.prompt.interventions().empty());
    QVERIFY(user_->shown_commands().filter("--dictionary").isEmpty());
  }

  void a_dictionary_is_trained_and_then_browsed() {
    user_->press("Training page");
    user_->press("Dictionary");
    user_->press("Train the dictionary");
    CHECK_CONTAINS(user_->shown_text(), "Choose the text");
    const fs::path folder = sandbox_.folder();
    user_->type("Text for the dictionary", fixture("../../docs/definitions.md").c_str());
    user_->type("Save in", folder.c_str());
    user_->find<QSpinBox>("Features").setValue(64);
    user_->find<QSpinBox>("Steps").setValue(3);
    user_->press("Train the dictionary");
    QVERIFY2(train::is_dictionary_run(folder), qPrintable(user_->shown_text()));
    QCOMPARE(user_->redraw_by_command("Variance explained", sandbox_.folder()), "");
    user_->press("Browse its features");
    CHECK_CONTAINS(user_->shown_text(), "64 features");
  }
};

REGISTER_WINDOW_TEST(FeaturesWindowTest)
#include "features_window_test.moc"
