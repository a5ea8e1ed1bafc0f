// Whatever takes a head or a neuron takes L5H1 and L9N652 too, and writes 5.1 and 9.652.

#include "engine/model/spelling.h"

#include "engine/analyses/request/command_line.h"
#include "engine/analyses/request/request.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;

class SpellingTest : public QObject {
  Q_OBJECT

  fs::path inputs_;

  /// % is the folder of inputs.
  std::vector<std::string> words_in(const QString& command) const {
    return words_of("residua " + replace_all(command.toStdString(), "%", inputs_.string()));
  }

  QStringList for_json(const QString& command) const {
    QStringList arguments;
    for (const std::string& word : words_in(command)) arguments << QString::fromStdString(word);
    return arguments << "--json";
  }

 public:
  explicit SpellingTest(Sandbox& sandbox) : inputs_(sandbox.copy_of("release/inputs")) {}

 private slots:
  void labels_and_names_convert_both_ways() {
    for (const auto& [labels, names] : std::vector<std::pair<std::string, std::string>>{
             {"L5H1", "5.1"},
             {"L10H11.k, mlp3, L9N652", "10.11.k, mlp3, mlp9.652"},
             {"cut:L4H11:L5H1.k@3", "cut:4.11:5.1.k@3"},
             {"mean:all except L9H*", "mean:all except 9.*"},
             {"L1H1 and 2.5: L5-8H0 @ L1H1\n\nL0H0", "L1H1 and 2.5: 5-8.0 @ L1H1\n\n0.0"},
             {"L5 LH1 L5H L5H1.x L9N6.k embed after_ln/1.3",
              "L5 LH1 L5H L5H1.x L9N6.k embed after_ln/1.3"}}) {
      QCOMPARE(with_names(labels), names);
      QCOMPARE(with_labels(names), labels);
    }
  }

  void either_spelling_gives_the_same_request_and_result_data() {
    QTest::addColumn<QString>("labelled");
    QTest::addColumn<QString>("named");
    const auto add = [](const char* command, const char* labels, const char* names) {
      QTest::newRow(labels) << QString(command).arg(labels) << QString(command).arg(names);
    };
    add("eigen %/small %1", "--head L1H1 --through l0h1", "--head 1.1 --through 0.1");
    add("edge %/small --text 'the king' %1", "--from L0H1 --to l1H0.V", "--from 0.1 --to 1.0.v");
    add("virtual-weights %/small %1", "--from L0N3 --to L1H1.k", "--from mlp0.3 --to 1.1.k");
    add("run %/small --text 'the king' %1",
        "--intervene zero:L0H1,L1N2@1 --intervene cut:L0H*:L1H0.k --intervene freeze:l1h1",
        "--intervene zero:0.1,mlp1.2@1 --intervene cut:0.*:1.0.k --intervene freeze:1.1");
    add("minimality %/small --task induction --rows 2 %1", "--keep 'Late: L1H0, L0H1 @ END'",
        "--keep 'Late: 1.0, 0.1 @ END'");
    add("patch %/small --task induction --rows 2 %1", "--receiver L1H0.q", "--receiver 1.0.q");
    add("neuron %/small.index %1", "l1n3 --after-ln", "1.3 --after-ln");
    add("neuron %/small.index %1", "L0H1 --head", "0.1 --head");
    add("neuron-families %/small.index %1", "--neuron L1N3", "--neuron 1.3");
  }

  void either_spelling_gives_the_same_request_and_result() {
    QFETCH(QString, labelled);
    QFETCH(QString, named);
    QCOMPARE(to_text(Request::from_words(words_in(labelled)).to_json()),
             to_text(Request::from_words(words_in(named)).to_json()));
    const std::vector<Outcome> both = residua_together({for_json(labelled), for_json(named)});
    QVERIFY2(both[0].status == 0, qPrintable(both[0].err));
    QCOMPARE(both[0].out, both[1].out);
  }

  void a_terminal_shows_labels() {
    const auto text_of = [&](const char* command) {
      return residua_with(for_json(command).first(QString(command).count(' ') + 1)).out;
    };
    CHECK_CONTAINS(text_of("composition %/small"), "L0H1  L1H0");
    CHECK_CONTAINS(text_of("neurons %/small.index"), "L1N3");
    CHECK_CONTAINS(text_of("similar %/small.index L0H1 --head"), "L1H0");
  }

  void a_head_is_never_taken_for_a_neuron() {
    CHECK_CONTAINS(residua_with(for_json("neuron %/small.index L0H1")).err, "no neuron 'L0H1'");
    CHECK_CONTAINS(residua_with(for_json("eigen %/small --head L0N1")).err, "no head 'L0N1'");
  }
};

REGISTER_WINDOW_TEST(SpellingTest)
#include "spelling_test.moc"
