// Where a task's rows come from, how heads and positions are named, and what is said of bad input.

#include <nlohmann/json.hpp>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/paths/selection.h"
#include "engine/paths/tasks/first_task.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;

class TaskSourcesTest : public QObject {
  Q_OBJECT

  using Texts = std::vector<std::string>;

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_ = open_model({"tiny-attn-2l"});
  const Architecture large_{.n_layers = 12, .n_heads = 12, .d_mlp = 50, .n_ctx = 64};
  const TaskSource own_{.templates = {"the {A} and the {B}. the {again} and the",
                                      "so the {A} or the {B}. the {again} or the"},
                        .words = {"A, B, C: man, time, water, name", "again = A"},
                        .change = "B = C",
                        .answer = " {B}",
                        .versus = " {C}",
                        .rows = 10};

  TaskPtr task(const TaskSource& source) const { return task_from(source, *model_); }
  TaskPtr from_lines(const std::string& lines, TaskSource source = {}) {
    source.file = sandbox_.file("rows.jsonl", lines);
    return task(source);
  }
  TaskPtr with(const std::function<void(TaskSource&)>& change) const {
    TaskSource source = own_;
    change(source);
    return task(source);
  }
  static QString notes_of(const TaskPtr& of) {
    return QString::fromStdString(join(of->notes, " "));
  }
  std::string token_at(const PromptPair& row, const char* name) const {
    return model_->vocabulary.text_of(row.clean.ids[row.position(name)]);
  }

 private slots:
  void means_and_their_errors_are_the_textbook_s() {
    const Mean mean = average(std::vector{1.0F, NAN, 2.0F, 6.0F});
    CHECK_NEAR((std::vector{mean.value, mean.error}), (std::vector{3.0F, std::sqrt(7.0F / 3)}),
               1e-6);
    QVERIFY(std::isnan(average(std::vector{1.0F}).error));
    QCOMPARE(quantile({4, 1, NAN, 3, 2}, 0.25), 1.75F);
    // The error of a ratio, against the spread of many such ratios.
    Random random(1);
    RunningMean ratios;
    RunningMean errors;
    for (int sample = 0; sample < 400; ++sample) {
      std::vector<float> top(50);
      std::vector<float> bottom(50);
      for (std::size_t i = 0; i < top.size(); ++i) {
        bottom[i] = 3 + random.normal();
        top[i] = 0.7F * bottom[i] + 0.3F * random.normal();
      }
      ratios.add(ratio_of_means(top, bottom).value);
      errors.add(ratio_of_means(top, bottom).error);
    }
    CHECK_NEAR(errors.mean().value / (ratios.mean().error * 20), 1, 0.1);
  }

  void selections_take_wildcards_and_exceptions() {
    const auto spelled = [&](const char* text) {
      return spell_selection(parse_selection(text, large_), large_);
    };
    QCOMPARE(parse_selection("*.* except 9.9 10.*", large_).size(), 131);
    QCOMPARE(spelled("*.* except 9.9 10.*"), "all except 9.9,10.*");
    QCOMPARE(spelled("5-6.*, MLP*, 5.1"), "5.*,6.*,mlp*");
    QCOMPARE(spelled("all, mlp8-9 except 0.0"), "all,mlp8,mlp9 except 0.0");
    CHECK_REFUSED(spelled("12.*"), "matches nothing");
    CHECK_REFUSED(spelled("9.9 except all"), "selects nothing");
    CHECK_REFUSED(spelled("all except"), "Nothing follows");
    CHECK_REFUSED(spelled("all except mlp0"), "not among what comes before");
    QCOMPARE(TaskCircuit::parse({"all, mlp0 except mlp0"}, large_).candidates(large_).size(), 156);
    QCOMPARE(TaskCircuit::parse({"mlp feeders: 9.9 @ mlp"}, large_).candidates(large_).size(), 144);
    QCOMPARE(Intervention::parse_several("cut:4.11:3-5.*.k", large_).size(), 12);
    const Texts texts{"mean:all except 9.9@4,END,S1+1", "zero:mlp3.7", "freeze:all"};
    QCOMPARE(spell_briefly(parse_interventions(texts, large_), large_), texts);
    QCOMPARE(Intervention::parse("zero:0.0@end,s1+1,0", large_)
                 .placed({{"S1", 4}, {"END", 9}}, 10)
                 .positions,
             (std::vector<Index>{0, 5, 9}));
    CHECK_REFUSED(Intervention::parse("zero:0.0@END+1", large_).placed({{"END", 9}}, 10),
                  "no position END+1");

    Random random(2);
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<Component> chosen = heads_and_mlps(large_);
      std::erase_if(chosen, [&](const Component& each) {
        return each.layer > 0 && random.below(20) < trial;
      });
      QVERIFY(std::ranges::is_permutation(parse_selection(spell_selection(chosen, large_), large_),
                                          chosen));
    }
  }

  void templates_of_different_lengths_line_up_by_name() {
    const TaskPtr made = task(own_);
    QCOMPARE(made->size(), 10);
    QCOMPARE(made->position_names(), (Texts{"A", "B", "END"}));
    QVERIFY(made->rows[0].length() != made->rows[1].length());
    for (const PromptPair& row : made->rows) {
      QCOMPARE(token_at(row, "B"), row.text.answer[0]);
      QCOMPARE(row.corrupt.ids[row.position("B")], row.versus[0][0]);
      QVERIFY(token_at(row, "A") != token_at(row, "B"));
    }
    QCOMPARE(task(own_)->rows.back().text.clean, made->rows.back().text.clean);
    CHECK_CONTAINS(notes_of(with([](TaskSource& s) { s.rows = 500; })), "only 48 different rows");
  }

  void a_row_that_does_not_fit_is_named_and_counted() {
    const auto with_long_word = [](TaskSource& s) { s.words[0] += ", zqzqzq"; };
    const TaskPtr made = with(with_long_word);
    QVERIFY(!made->left_out.empty());
    QCOMPARE(made->size() + std::ssize(made->left_out), 10);
    CHECK_CONTAINS(notes_of(made),
                   QString("Left out %1 of 10 rows. Row ").arg(made->left_out.size()));
    CHECK_CONTAINS(notes_of(made), "positions do not match");
    const TaskPtr fitted = with([&](TaskSource& s) {
      with_long_word(s);
      s.fit = true;
    });
    QVERIFY(fitted->size() == 10 && fitted->left_out.empty());

    const std::string start = R"({"clean": "the man", "corrupt": )";
    const std::string lines =
        join({start + R"("the time", "answer": " a"})", start + R"("the zqzq", "answer": " a"})",
              start + R"("the time"})"},
             "\n");
    CHECK_REFUSED(from_lines(lines), "2 of 3 rows cannot be used: 'line 2' and 'line 3'");
    CHECK_CONTAINS(notes_of(from_lines(lines, {.skip_bad_rows = true})),
                   "Left out 2 of 3 rows: 'line 2' and 'line 3'");
  }

  void mistakes_in_templates_are_explained() {
    const std::vector<std::pair<std::function<void(TaskSource&)>, const char*>> cases{
        {[](TaskSource& s) { s.templates[0] += " {D}"; }, "'D' has no word list"},
        {[](TaskSource& s) { s.templates[0] += " {A"; }, "without its partner"},
        {[](TaskSource& s) { s.templates[0] += " {A}"; }, "A is twice"},
        {[](TaskSource& s) {
           s.templates = {"the {A}kind {B}", "th{A} {B}"}, s.templates.erase(s.templates.begin()),
           s.words = {"A: e", "B, C: man, time"};
         },
         "shares a token"},
        {[](TaskSource& s) { s.words[0] = "A, B, C: man, time, man"; },
         "2 different words for 3 slots"},
        {[](TaskSource& s) { s.words.emplace_back("x/y: one/two, three"); },
         "does not have the 2 parts"},
        {[](TaskSource& s) { s.words.emplace_back("some words"); }, "is not a word list"},
        {[](TaskSource& s) { s.change = ""; }, "Nothing is changed"},
        {[](TaskSource& s) { s.change = "C = A"; }, "in no template"},
        {[](TaskSource& s) { s.answer = "{above A}"; }, "needs a number"},
        {[](TaskSource& s) { s.answer = "{above n}", s.words.emplace_back("n: 99"); },
         "above 99 is empty"},
        {[](TaskSource& s) { s.versus = "[]"; }, "set of answers is empty"}};
    for (const auto& [change, words] : cases) CHECK_REFUSED(with(change), words);
  }

  void a_file_gives_sets_long_answers_and_positions() {
    const TaskPtr made = from_lines(to_text(
        {{"clean", "the man and the man or"},
         {"corrupt", "the time and the man or"},
         {"answer", {" a", " zqzq"}},
         {"versus", " the"},
         {"template", 7},
         {"positions", {{"First", "man#1"}, {"Second", "man#2"}, {"Third", -2}, {"Start", 0}}}}));
    const PromptPair& row = made->rows[0];
    QVERIFY(row.answer.size() == 2 && row.answer[0].size() == 1 && row.answer[1].size() > 1);
    QCOMPARE(made->position_names(), (Texts{"Start", "First", "Second", "Third", "END"}));
    QCOMPARE(token_at(row, "first"), " man");
    QCOMPARE(row.position("Second"), row.length() - 2);
    QCOMPARE(row.position("Third"), row.length() - 2);
    CHECK_CONTAINS(notes_of(made), "several tokens");
    const std::string start = R"({"clean": "the man", "corrupt": "the time", )";
    CHECK_REFUSED(from_lines(start + R"("answer": []})"), "line 1: 'answer' is an empty list");
    CHECK_REFUSED(from_lines(start + R"("answer": " a", "positions": {"X": "ma"}})"),
                  "not in the clean prompt");
    CHECK_REFUSED(from_lines(start + R"("answer": " a", "positions": {"X": 9}})"), "does not have");
    CHECK_REFUSED(from_lines(start + R"("answer": " a", "positions": {"END": 1}})"),
                  "END is not the prompt's last");
  }

  void likely_slips_are_refused_or_noted() {
    const auto answering = [&](const std::string& answer, const char* end = "") {
      return task({.clean = std::string("the man") + end,
                   .corrupt = std::string("the time") + end,
                   .answer = answer});
    };
    for (const char* list : {"[' is', ' was']", "(' is', ' was')", R"([" is", " was")"})
      CHECK_REFUSED(answering(list), "not a list of answers in JSON");
    const TaskPtr aliases = answering(answers_text({" is not", " is", " was"}));
    QCOMPARE(aliases->rows[0].answer.size(), 2);
    CHECK_CONTAINS(notes_of(aliases), "Only the shorter one counts");
    CHECK_CONTAINS(notes_of(answering("is")), "continues the prompt's last word");
    CHECK_CONTAINS(notes_of(answering(" is", " ")), "ends in a space");
    CHECK_REFUSED(from_lines(R"({"clean": "a b a", "corrupt": "a c a", "position_X": "a"})"),
                  "more than once");
    QCOMPARE(with([](TaskSource& s) { s.words[0] = R"(A, B, C: "man", "time", water, name)"; })
                 ->rows[0]
                 .text.clean,
             task(own_)->rows[0].text.clean);
    const Measurement alone =
        measure({model_, aliases, {{Intervention::parse("mean:0.0", model_->architecture)}}});
    CHECK_CONTAINS(QString::fromStdString(alone.warnings().back()), "the same as resampling");
  }

  void built_in_tasks_fit_the_tokenizer() {
    for (const BuiltInTask each : values_of<BuiltInTask>()) {
      const TaskPtr made = task({.built_in = each, .rows = 8});
      QVERIFY2(made->size() == 8 && made->left_out.empty(), key_of(each));
    }
    const PairText years = task({.built_in = BuiltInTask::GreaterThan, .rows = 1})->rows[0].text;
    const int year = std::stoi(years.clean.substr(years.marks[1].clean.begin, 2));
    QCOMPARE(std::stoi(years.answer.front()), year + 1);
    QCOMPARE(std::stoi(years.versus.back()), year);
    QCOMPARE(years.answer.size() + years.versus.size(), 100);

    QCOMPARE(first_task_for(model_, {}), BuiltInTask::Induction);
    const auto of_ids = open_model({sandbox_.planted_model()});
    CHECK_REFUSED(task_from({.built_in = BuiltInTask::Ioi}, *of_ids), "no tokenizer");
    QCOMPARE(first_task_for(of_ids, {}), BuiltInTask::Induction);
  }

  void many_groups_of_rows_give_what_each_gives_alone() {
    std::vector<PromptPair> rows;
    for (TokenId i = 0; i < 30; ++i) {
      std::vector<TokenId> ids(14 + i % 15, 40 + i);
      std::vector<TokenId> other = ids;
      other[3] = 90 + i;
      rows.push_back(row_of(ids, other, {{40 + i}}, {{90 + i}}));
    }
    const auto after = [&](const std::vector<PromptPair>& some, Index* shown = nullptr) {
      return measure(
                 {model_, task_of(some), {{Intervention::parse("mean:0.1", model_->architecture)}}},
                 {},
                 [&](const Measurement& so_far) {
                   if (shown != nullptr && so_far.rows_done < so_far.size()) ++*shown;
                 })
          .after;
    };
    Index partial_results = 0;
    const std::vector<float> all = after(rows, &partial_results);
    QCOMPARE(partial_results, 29);
    for (const int i : {0, 14})
      CHECK_NEAR((std::vector{all[i], all[i + 15]}), after({rows[i], rows[i + 15]}), 1e-4);
  }

  void the_commands_give_their_fixed_keys_and_each_row() {
    const QStringList induction{"tiny-attn-2l", "--task", "induction", "--rows", "6"};
    const QString csv = (sandbox_.folder() / "rows.csv").c_str();
    const Json kept = residua_with(QStringList{"measure"} + induction +
                                   QStringList{"--keep", "0.*,1.3", "--ablate", "resample",
                                               "--json", "--each-row", "-o", csv})
                          .json();
    QCOMPARE(kept["n"].get<int>(), 6);
    const Mean clean = average(kept["values"].get<std::vector<float>>());
    CHECK_NEAR((std::vector<float>{kept["clean"], kept["standard_error"]}),
               (std::vector{clean.value, clean.error}), 1e-5);
    CHECK_NEAR(
        std::lerp(kept["corrupt"].get<float>(), clean.value, kept["faithfulness"].get<float>()),
        kept["after"].get<float>(), 1e-4);

    // The CSV is a file of pairs again, with its positions.
    const QStringList again{"tiny-attn-2l", "--pairs", csv, "--json"};
    const Json others = residua_with(QStringList{"measure"} + again +
                                     QStringList{"--intervene", "resample:1.* except 1.3"})
                            .json();
    QVERIFY(others["positions"] == kept["positions"]);
    CHECK_NEAR(others["after"].get<float>(), kept["after"].get<float>(), 1e-4);
    const Json parts = residua_with(QStringList{"attribute"} + again).json();
    CHECK_NEAR(parts["total"].get<float>(), clean.value, 1e-4);
    QVERIFY(parts["components"].back().at("standard_error") > 0);
    const Json noised =
        residua_with(QStringList{"patch"} + again + QStringList{"--direction", "noise"}).json();
    const Json ablated =
        residua_with(QStringList{"ablate"} + again + QStringList{"--ablate", "resample"}).json();
    CHECK_NEAR(noised["effects"][1][3].get<float>() * (kept["corrupt"].get<float>() - clean.value),
               ablated["components"][11]["value"].get<float>(), 1e-4);
  }

  void the_commands_explain_bad_input() {
    const auto said = [](const QStringList& words) {
      return residua_with(QStringList{words[0], "tiny-attn-2l"} + words.mid(1)).err;
    };
    CHECK_CONTAINS(said({"measure", "--task", "induction", "--intervene", "zero:1.3@S2"}),
                   "No position is named 'S2'. Give a number, or one of the names A1, B, A2, END");
    CHECK_CONTAINS(
        said({"task-attention", "--task", "induction", "--query-at", "B", "--key-at", "END"}),
        "comes after the query");
    CHECK_CONTAINS(said({"patch", "--task", "induction", "--at", "IO"}),
                   "No position is named 'IO'");
    CHECK_CONTAINS(said({"measure", "--task", "induction", "--keep", "Movers: 9.9"}),
                   "In the group 'Movers: 9.9'");
    CHECK_CONTAINS(said({"measure", "--task", "agreement", "--rows", "20"}),
                   "The model fails this task");
    CHECK_CONTAINS(said({"measure", "--clean", "the man", "--corrupt", "the man", "--answer", " a",
                         "--keep", "1.3"}),
                   "metrics are equal");
    CHECK_CONTAINS(said({"measure", "--task", "ioi", "--pairs", "a.csv"}), "choose one of");
    CHECK_CONTAINS(said({"attribute", "--task", "ioi", "--text", "a"}),
                   "takes the place of a text");
  }
};

REGISTER_TEST(TaskSourcesTest)
#include "task_sources_test.moc"
