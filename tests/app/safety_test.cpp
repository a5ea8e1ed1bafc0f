// Commands under closed descriptors, races, odd arguments and limits.

#include <QProcess>
#include <QXmlStreamReader>

#include <nlohmann/json.hpp>

#include "engine/analyses/request/command_line.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/system.h"
#include "engine/study/study.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"

using namespace residua;
using namespace residua::test;

class SafetyTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const fs::path index_ =
      scanned(sandbox_, open_model({relu_model(sandbox_)}),
              {.corpus = {{sandbox_.file("a.jsonl", word_corpus(150))}}, .window = 32});

  // $0 is the program, and $1 the index.
  Outcome in_shell(const QString& script, const fs::path& folder) const {
    QProcess shell;
    shell.setWorkingDirectory(folder.c_str());
    shell.start("bash", {"-c", script, program(), index_.c_str()});
    shell.waitForFinished(120'000);
    return {shell.exitCode(), shell.readAllStandardOutput(), shell.readAllStandardError()};
  }

  QStringList new_study(const fs::path& path, const QString& rater) const {
    return {"study",   "new", path.c_str(), "--arm", QString("A=") + index_.c_str(),
            "--rater", rater, "--neurons",  "2"};
  }

 private slots:
  void closed_descriptors_cannot_reach_a_study() {
    const fs::path folder = sandbox_.folder();
    QCOMPARE(residua_with(new_study(folder / "a.study", "Rater")).status, 0);
    const fs::path packet = study::Study(folder / "a.study").write_packet(folder, 0);
    const std::string id = study::Packet(packet, study::Journal::Access::Read).items()[0].id;
    write_atomically(folder / "a.json",
                     to_text(Json{{"id", id}, {"interpretable", true}, {"Rule", "x"}}));
    const Outcome answered = in_shell(R"("$0" study answer Rater.packet a.json >&- <&-)", folder);
    CHECK_CONTAINS(answered.err, "keys not read: 'Rule'");
    QCOMPARE(in_shell(R"("$0" study import a.study Rater.packet >&- 2>&-)", folder).status, 0);
    QCOMPARE(study::Study(folder / "a.study").ratings().size(), 1U);
  }

  void of_two_new_studies_of_one_name_only_one_is_made() {
    for (const Variables& variables : {Variables{}, without_file_locks(), Variables{}}) {
      const fs::path path = sandbox_.folder() / "a.study";
      const auto both =
          residua_together({new_study(path, "First"), new_study(path, "Second")}, variables);
      const bool first_won = both[0].status == 0;
      QCOMPARE(both[1].status, first_won ? 1 : 0);
      QCOMPARE(study::Study(path).progress().at(0).name, first_won ? "First" : "Second");
    }
  }

  void an_export_is_refused_if_another_took_its_name_meanwhile() {
    const fs::path folder = sandbox_.folder();
    // The pipe holds the command back until the other file is there.
    const Outcome outcome =
        in_shell(R"(mkfifo text; "$0" tokenize tiny-gelu --text-file text -o a.csv &
                                        { echo theirs > a.csv; echo words; } > text; wait $!)",
                 folder);
    CHECK_CONTAINS(outcome.err, "another program wrote it meanwhile");
    QCOMPARE(bytes_of(folder / "a.csv"), "theirs\n");
  }

  void a_failed_export_names_its_file_and_leaves_nothing() {
    const fs::path folder = sandbox_.folder();
    CHECK_CONTAINS(in_shell(R"(ulimit -f 1; "$0" neurons "$1" -o a.csv)", folder).err,
                   "a.csv: cannot be written");
    CHECK_CONTAINS(in_shell(R"(ulimit -f 9; "$0" merge "$1" -o b.index)", folder).err,
                   "residua: b.index: ");
    QVERIFY(fs::is_empty(folder));
  }

  void a_pipe_is_called_a_pipe() {
    CHECK_CONTAINS(
        in_shell(R"("$0" scan tiny-gelu <(echo words) -o a.index)", sandbox_.folder()).err,
        "it is a pipe");
  }

  void arguments_are_taken_as_typed() {
    for (const std::string word : {"[old]", "[a,b]", "[]", "{}", "++", "%%"}) {
      std::vector<std::string> arguments;
      std::vector<std::string> options;
      std::string text;
      Parameters list;
      list("path", arguments).argument("PATH");
      list("rater", options).several();
      list("text", text);
      parse_command({"try", word, "--text", word, "--rater=" + word, word},
                    {{}, {"try", "", list}});
      QVERIFY2(arguments == std::vector{word} && text == word && options == std::vector(2, word),
               word.c_str());
    }
  }

  void a_figure_s_command_keeps_every_byte() {
    const std::vector<std::string> words{"run", "it\xC2\x92s \x92 \xEF\xBF\xBF"};
    QCOMPARE(words_of(shell_command(words)), words);
    QCOMPARE(in_shell(QString::fromStdString("residua() { printf %s \"$2\" > typed; }; " +
                                             shell_command(words)),
                      index_.parent_path())
                 .status,
             0);
    QCOMPARE(bytes_of(index_.parent_path() / "typed"), words[1]);
  }

  void an_svg_is_well_formed_whatever_its_title() {
    const fs::path path = sandbox_.folder() / "a.svg";
    QCOMPARE(residua_with({"heads", "tiny-attn-2l", "--title",
                           QString("a") + QChar(0xFFFF) + QChar(0xFFFE), "-o", path.c_str()})
                 .status,
             0);
    QXmlStreamReader xml(QByteArray::fromStdString(bytes_of(path)));
    while (!xml.atEnd()) xml.readNext();
    QVERIFY2(!xml.hasError(), qPrintable(xml.errorString()));
  }

  void a_pdf_s_text_is_what_was_drawn() {
    const Outcome text = in_shell(
        R"("$0" heads tiny-attn-2l --title 'GPT-2 (L5) 2x3 -> A:B -1.5' -o a.pdf && pdftotext a.pdf -)",
        sandbox_.folder());
    if (text.status == 127) QSKIP("pdftotext is not installed.");
    CHECK_CONTAINS(text.out, "GPT-2 (L5) 2x3 -> A:B -1.5");
  }

  void tokens_left_off_are_counted_in_the_json_and_on_the_figure() {
    const fs::path path = sandbox_.folder() / "a.svg";
    const Json result = residua_with({"run", "tiny-gelu", "--ids", "5 6 7 8 9", "--max-tokens", "3",
                                      "--json", "-o", path.c_str()})
                            .json();
    QCOMPARE(result["provenance"]["tokens_left_off"].get<int>(), 3);
    CHECK_CONTAINS(QString::fromStdString(bytes_of(path)).section("<title>", 1),
                   "(3 tokens left off the end)");
  }

  void a_damaged_record_of_a_hash_is_not_believed() {
    const fs::path path = sandbox_.folder() / "large.safetensors";
    write_arrays(path, {{"a", {{2'200'000}, std::vector<float>(2'200'000)}}});
    const std::string hash = sha256(bytes_of(path));
    QCOMPARE(weights_hash(open_weight_files(path), {}), hash);
    const fs::path record = *fs::directory_iterator(user_cache_folder() / "residua/hashes-v2");
    std::string stored = bytes_of(record);
    stored[0] = stored[0] == '0' ? '1' : '0';
    write_atomically(record, stored);
    QCOMPARE(weights_hash(open_weight_files(path), {}), hash);
  }
};

REGISTER_TEST(SafetyTest)
#include "safety_test.moc"
