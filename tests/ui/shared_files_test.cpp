// Workspaces and figures that come from someone else, and a paste that is far too long.

#include <QApplication>
#include <QClipboard>
#include <QPlainTextEdit>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/mock_hub.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/saved/exported_figure.h"
#include "ui/widgets/notes_label.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class SharedFilesTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  const MockHub::Behaviour tiny_{
      .files = {{"config.json", bytes_of(fixture("models/gpt2/config.json"))},
                {"model.safetensors", bytes_of(fixture("models/gpt2/model.safetensors"))}}};

  void empty_the_cache() { qputenv("HF_HOME", sandbox_.folder().c_str()); }

  fs::path workspace_of(const std::string& model, const std::string& other) {
    Json workspace{{"format", "residua-workspace"}, {"format_version", 1}};
    workspace["models"][0]["model"] = other;
    workspace["view"]["model"]["model"] = model;
    workspace["figures"][0] = {{"name", "f"}, {"command", "residua heads " + other}};
    return sandbox_.file("a.residua", to_text(workspace));
  }

 public:
  explicit SharedFilesTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { empty_the_cache(); }

  void a_workspace_downloads_only_once_it_is_allowed_to() {
    const MockHub hub(tiny_);
    WindowDriver user;
    user.bench.open({workspace_of("tiny-attn-2l", "lab/tiny")});
    user.settle();
    const Index size =
        std::ssize(tiny_.files.at("config.json") + tiny_.files.at("model.safetensors"));
    CHECK_CONTAINS(user.shown_text(), qt("lab/tiny (" + byte_size(size) + ")"));
    QCOMPARE(hub.requests({"/resolve/"}), 0);
    QCOMPARE(user.bench.models.all().size(), 1U);
    user.press("Download");
    user.settle();
    QCOMPARE(user.bench.models.all().size(), 2U);
    QCOMPARE(user.bench.models.current()->source.model, "tiny-attn-2l");
  }

  void so_does_a_figure_whichever_input_names_the_model() {
    const MockHub hub(tiny_);
    const fs::path figure = sandbox_.folder() / "a.svg";
    const fs::path task = sandbox_.file("a.jsonl", R"({"context": "1 2", "continuation": "3"})");
    for (const QStringList& command :
         {QStringList{"heads", "lab/tiny"},
          QStringList{"eval", "tiny-gelu", task.c_str(), "--with", "lab/tiny"}}) {
      QCOMPARE(residua_with(command + QStringList{"-o", figure.c_str()}).status, 0);
      empty_the_cache();
      const int before = hub.requests({"/resolve/"});
      WindowDriver user;
      user.bench.open({figure});
      user.settle();
      CHECK_CONTAINS(user.shown_text(), "would come from Hugging Face: lab/tiny (");
      QCOMPARE(hub.requests({"/resolve/"}), before);
      user.press("Download");
      user.settle();
      QVERIFY(hub.requests({"/resolve/"}) > before);
      QVERIFY(user.largest_figure());
    }
  }

  void so_does_redraw() {
    const MockHub hub(tiny_);
    const QStringList redraw{"redraw", workspace_of("tiny-gelu", "lab/tiny").c_str(), "-o",
                             sandbox_.folder().c_str()};
    const Outcome refused = residua_with(redraw);
    QCOMPARE(refused.status, 1);
    CHECK_CONTAINS(refused.err, " kB).");
    CHECK_CONTAINS(refused.err, "give --download");
    QCOMPARE(hub.requests({"/resolve/"}), 0);
    const Outcome allowed = residua_with(redraw + QStringList{"--download", "--accept-changes"});
    QVERIFY2(allowed.status == 0, qPrintable(allowed.err));
  }

  void every_missing_model_is_named() {
    WindowDriver user;
    user.bench.open({workspace_of("./gone-one", "./gone-two")});
    user.settle();
    for (const char* name : {"gone-one", "gone-two"}) CHECK_CONTAINS(user.shown_text(), name);
  }

  void a_copy_of_its_weights_does_not_change_a_workspace_s_links() {
    const fs::path theirs = sandbox_.text_model();
    const fs::path path = theirs / "a.residua";
    {
      WindowDriver colleague;
      colleague.open(theirs);
      colleague.bench.workspace.save(path);
    }
    const std::string before = bytes_of(path);
    WindowDriver user;
    user.open(sandbox_.text_model());
    user.bench.open({path});
    user.settle();
    user.bench.workspace.keep_copy();
    QCOMPARE(bytes_of(path), before);
    user.bench.workspace.set_note({0, 1}, "Mine");
    user.bench.workspace.keep_copy();
    QVERIFY(bytes_of(path) != before && bytes_of(path).find("../") == std::string::npos);
  }

  void notes_that_do_not_fit_are_in_the_tooltip_as_text() {
    QWidget page;
    ui::NotesLabel notes;
    notes.setParent(&page);
    notes.set_notes({"one", "two", "three", "four"});
    QCOMPARE(notes.text(), "one\ntwo\nthree\nfour");
    notes.add_note("<b>five</b>");
    CHECK_CONTAINS(notes.text(), "1 more note");
    CHECK_CONTAINS(notes.toolTip(), "&lt;b&gt;five");
    QVERIFY(!notes.isHidden());
    notes.set_notes({});
    QVERIFY(notes.isHidden());
  }

  void a_very_long_line_is_cut_and_the_user_is_told() {
    WindowDriver user;
    user.open("tiny-attn-2l");
    auto& editor = user.find<QPlainTextEdit>("Prompt");
    QApplication::clipboard()->setText("first\n" + QString("one two ").repeated(130'000));
    editor.selectAll();
    editor.paste();
    user.settle();
    QCOMPARE(user.bench.prompt.text().size(), 32'006);
    CHECK_CONTAINS(user.shown_text(), "long line cut");
  }
};

REGISTER_WINDOW_TEST(SharedFilesTest)
#include "shared_files_test.moc"
