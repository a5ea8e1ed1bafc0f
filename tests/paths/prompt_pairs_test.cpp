#include "engine/paths/prompt_pairs.h"

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/paths/prompt_run.h"
#include "engine/paths/tasks/pair_file.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;

class PromptPairsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_ = open_model({sandbox_.planted_model()});

  PromptPair pair(const PairText& text) const { return encode_pair(model_->vocabulary, text, {}); }
  const PairText induction_{"1 2 3 4 2", "1 2 5 4 2", {"3"}, {"5"}};

  Patching patch_pair(const char* clean, const char* corrupt, const char* answer = "",
                      const char* versus = "", Metric metric = Metric::LogitDifference) const {
    return patch(model_,
                 task_from({.clean = clean,
                            .corrupt = corrupt,
                            .answer = answer,
                            .versus = versus,
                            .metric = metric},
                           *model_),
                 {});
  }

 private slots:
  void files_are_read_as_spreadsheets_save_them() {
    const std::map<std::string, std::string> files{
        {"a.csv", "clean,corrupt,answer\n\"a, b\",c, d\n"},
        {"b.csv",
         "\xEF\xBB\xBFMy pairs;;;\r\n\r\nid;Answer;Corrupted Prompt;CLEAN\r\n1; d;c;a, "
         "b\r\n;;;\r\n"},
        {"c.txt", "clean\tcorrupt\tanswer\ra, b\tc\t d"},
        {"d.jsonl",
         "\n{\"clean\": \"a, b\", \"corrupt\": \"c\", \"answer\": \" d\", \"versus\": null}\n"},
        {"e.json", "[\n{\"clean\": \"a, b\", \"corrupt\": \"c\", \"answer\": \" d\"}\n]"}};
    for (const auto& [name, bytes] : files) {
      const std::vector<PairText> pairs = read_pairs(sandbox_.file(name, bytes)).pairs;
      QCOMPARE(pairs.size(), 1);
      QCOMPARE(pairs[0].clean + "|" + pairs[0].corrupt + "|" + answers_text(pairs[0].answer) + "|" +
                   answers_text(pairs[0].versus),
               "a, b|c| d|");
    }
  }

  void other_tools_files_are_read_and_every_guess_is_named() {
    const auto read = [&](const char* name, const char* bytes,
                          const std::vector<std::string>& columns = {}) {
      const PairFile file = read_pairs(sandbox_.file(name, bytes), columns);
      const PairText& first = file.pairs.at(0);
      return QString::fromStdString(join(
          {first.clean, first.corrupt, (first.answer_is_id ? "#" : "") + answers_text(first.answer),
           (first.versus_is_id ? "#" : "") + answers_text(first.versus), join(file.notes, " ")},
          "|"));
    };
    const QString eap =
        read("a.csv", ",clean,corrupted,corrupted_hard,correct_idx,incorrect_idx\n0,a,b,c,17,4\n");
    CHECK_CONTAINS(eap, "a|b|#17|#4|");
    CHECK_CONTAINS(eap, "'correct_idx' as answer_id");
    CHECK_CONTAINS(eap, "not read: 'column 1' and 'corrupted_hard'");
    CHECK_CONTAINS(read("a.csv", "clean,corrupted,correct_idx\na,b,41\n"), "a|b|||");
    CHECK_CONTAINS(read("a.csv", "clean,corrupt,answer_id\na,b,669.0\n"), "a|b|#669|");
    CHECK_CONTAINS(read("a.jsonl", R"({"clean": "a", "corrupt": "b", "answer_id": 669.0})"),
                   "a|b|#669|");
    CHECK_CONTAINS(read("a.csv", "clean,corrupt,answer\na,b,13\n"), "If they are token ids");
    CHECK_REFUSED(read("a.csv", "clean,corrupt,answers\na,b,[' c']\n"),
                  "a list that is written out as text");
    const char* nested =
        "{\n \"seq_labels\": [\"x\", \"y\", \"z\"],\n \"prompts\": [\n  {\"clean\": \"a\", "
        "\"corrupt\": \"b\",\n"
        "   \"answers\": [\" c\"], \"wrong_answers\": [\" d\"]}]}";
    CHECK_CONTAINS(read("a.json", nested), "a|b| c| d|");
    CHECK_CONTAINS(read("a.json", nested), "under 'prompts'. Not read: 'seq_labels'");
    CHECK_CONTAINS(
        read(
            "a",
            R"({"clean_prefix": "a", "patch_prefix": "b", "clean_answer": " c", "patch_answer": " d", "case": "e"})"),
        "a|b| c| d|");
    const char* own = "good,bad,answer,foil\na,b,c,9\n";
    QCOMPARE(read("a.csv", own, {"clean=Good, corrupt=bad", "versus_id=foil"}), "a|b|c|#9|");
    CHECK_REFUSED(read("a.csv", own, {"clean=good", "corrupt=bad", "versus=fool"}),
                  "no column 'fool'");
    CHECK_REFUSED(read("a.csv", own, {"good"}), "ROLE=NAME");
    CHECK_CONTAINS(read("a.jsonl", R"({"clean": "a", "corrupt": "b", "answer": ["c", "d"]})"),
                   R"(a|b|["c","d"]|)");
    CHECK_REFUSED(read("a.jsonl", R"({"clean": ["a", "c"], "corrupt": "b"})"),
                  "'clean' is a list of 2 values");
    CHECK_REFUSED(read("a.jsonl", R"({"clean": "a", "corrupt": "b", "answer": 1.5})"),
                  "'answer' is 1.5");
  }

  void ids_of_answers_give_the_same_sweep_and_a_change_of_metric_is_said() {
    const auto swept = [&](const char* rows) {
      return residua_with(
          {"patch", "tiny-attn-2l", "--json", "--pairs", sandbox_.file("a.csv", rows).c_str()});
    };
    const Vocabulary vocabulary = open_model({"tiny-attn-2l"})->vocabulary;
    const std::string by_id = "clean,corrupted,correct_idx,incorrect_idx\na b c a,a d c a," +
                              std::to_string(*vocabulary.id_of(" b")) + "," +
                              std::to_string(*vocabulary.id_of(" d"));
    QVERIFY(swept(by_id.c_str()).json()["effects"] ==
            swept("clean,corrupt,answer,versus\na b c a,a d c a, b, d").json()["effects"]);
    CHECK_CONTAINS(swept("clean,corrupt,right\na b c a,a d c a, b").err,
                   "so the metric is the loss");
  }

  void a_bad_row_is_named_by_line() {
    CHECK_REFUSED(read_pairs(sandbox_.file("a.csv", "clean,corrupt\n\"a\nb\",c\n\nd,\n")),
                  "line 5: it has nothing under 'corrupt'");
    CHECK_REFUSED(read_pairs(sandbox_.file("a.csv", "clean,corrupt\na,b\na,b,c\n")),
                  "line 3: it has 3 fields");
    CHECK_REFUSED(read_pairs(sandbox_.file("a.jsonl", "{\"clean\": \"a\", \"corrupt\": \"b\"}\n{")),
                  "line 2: it is not one JSON value");
    CHECK_REFUSED(read_pairs(sandbox_.file("a.csv", "x,y\n1,2\n")), "Its columns are x, y");
    CHECK_REFUSED(read_pairs(sandbox_.file("a.csv", "")), "it has no pairs");
    CHECK_REFUSED(pair({"1", "2", {"3 x"}, {}, "a.csv, line 9"}), "line 9: 'x' is not a token id");
  }

  void unequal_lengths_are_shown_side_by_side() {
    std::string detail;
    try {
      patch_pair("1 2 3 4", "1 12 13 3 4", "3", "5");
    } catch (const Error& error) {
      detail = error.detail();
    }
    QCOMPARE(detail,
             "  clean:   0 1 2     3 4 \n  corrupt: 0 1 12 13 3 4 \n               ^^ ^^     ");
  }

  void equal_metrics_give_a_message() {
    CHECK_REFUSED(patch_pair("1 2", "1 2", "3", "5"), "are the same");
    CHECK_REFUSED(patch_pair("1 2", "1 4", "3", "3"), "metrics are equal");
    CHECK_REFUSED(patch_pair("1 2", "1 4", "3"), "needs a token to set the answer against");
    CHECK_REFUSED(patch_pair("1 2", "1 4", "", "", Metric::Loss), "no loss to compare");
  }

  void many_pairs_are_averaged_before_they_are_compared() {
    const std::vector pairs{pair(induction_), pair({"6 7 8 9 1 7", "6 9 8 9 1 7", {"8"}, {"2"}})};
    const Patching first = patch(model_, task_of({pairs[0]}), {});
    const Patching second = patch(model_, task_of({pairs[1]}), {});
    std::vector<float> so_far;
    const Patching both = patch(model_, task_of(pairs), {}, {},
                                [&](const Patching& partial) { so_far = partial.effects(); });
    CHECK_NEAR(so_far, first.effects(), 1e-6);
    CHECK_NEAR(first.effect(2).value, 1, 0.01);
    const std::vector<float> gaps = both.measured.gaps();
    for (const Index cell : {1, 2})
      CHECK_NEAR(both.effect(cell).value,
                 (first.effect(cell).value * gaps[0] + second.effect(cell).value * gaps[1]) /
                     (gaps[0] + gaps[1]),
                 1e-5);
    CHECK_REFUSED(patch(model_, task_of(pairs), {PatchSite::Resid}), "needs pairs of one length");
  }

  void interventions_are_spelled_as_they_are_read() {
    const Architecture& a = model_->architecture;
    for (const char* text :
         {"zero:1.0", "mean:0.1@1,3-5,9", "freeze:all", "freeze:1.1", "cut:0.1:1.0.k@2"})
      QCOMPARE(Intervention::parse(text, a).spelling(), text);
    CHECK_REFUSED(Intervention::parse("drop:1.0", a), "is not an intervention");
    CHECK_REFUSED(Intervention::parse("zero:1.0@5-2", a), "not a list of positions");
    CHECK_REFUSED(Intervention::parse("zero:1.0@", a), "not a list of positions");
    CHECK_REFUSED(Intervention::parse("zero:mlp0", a), "no MLPs");
    CHECK_REFUSED(Intervention::parse("cut:1.0:0.1.k", a), "not in an earlier layer");
    const PromptRunRequest request{pair(induction_).clean, 2};
    const auto before = std::make_shared<const PromptRun>(run_prompt(model_, request));
    CHECK_REFUSED(intervene(before, request, {{Intervention::parse("zero:1.0@6", a)}}),
                  "no position 6");
    CHECK_REFUSED(
        intervene(before, request, {{Intervention::parse("resample:1.0", a)}, Prompt{{1, 2}}}),
        "do not match");
  }

  void an_intervention_on_a_part_that_the_model_lacks_is_refused() {
    Architecture larger = model_->architecture;
    larger.n_layers = larger.n_heads = larger.d_mlp = 12;
    const PromptRunRequest request{pair(induction_).clean, 2};
    const auto before = std::make_shared<const PromptRun>(run_prompt(model_, request));
    const auto apply = [&](const char* text) {
      return intervene(before, request, {{Intervention::parse(text, larger)}});
    };
    CHECK_REFUSED(apply("freeze:9.0"), "9.0");
    CHECK_REFUSED(apply("cut:8.0:9.0.k"), "8.0");
    CHECK_REFUSED(apply("cut:0.11:1.0.k"), "0.11");
    CHECK_REFUSED(apply("zero:9.0"), "9.0");
    CHECK_REFUSED(apply("mean:mlp0"), "no MLPs");
    CHECK_REFUSED(apply("zero:mlp0.3"), "no MLPs");
  }
};

REGISTER_TEST(PromptPairsTest)
#include "prompt_pairs_test.moc"
