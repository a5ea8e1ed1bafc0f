#include "engine/train/questions.h"

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class QuestionsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  TaskFile read(const std::string& rows, const TaskOptions& options = {}) {
    return read_questions(sandbox_.file("t.jsonl", rows), 0, options);
  }

 private slots:
  // The expected texts come from the harness's own templates: see make_data_fixtures.py.
  void benchmarks_are_worded_as_the_harness_words_them() {
    const Json expected = read_json_object(fixture("benchmarks/expected.json"));
    QCOMPARE(expected.size(), 10U);
    for (const auto& item : expected.items()) {
      const TaskFile file = read_questions(fixture("benchmarks/" + item.key()));
      const Question& question = file.questions.at(0);
      Json own{{"gold", *question.gold}};
      for (std::size_t i = 0; i < question.continuations.size(); ++i) {
        own["scored"].push_back(question.context +
                                (question.endings.empty() ? "" : question.endings[i]) + "| " +
                                question.continuations[i]);
      }
      QCOMPARE(to_text(own), to_text(item.value()));
      QVERIFY(question.keeps_spaces);
      CHECK_CONTAINS(join(file.notes, " ").c_str(), "worded as lm-evaluation-harness words");
    }
  }

  void a_spreadsheets_separator_hint_is_no_question() {
    const TaskFile file =
        read_questions(sandbox_.file("sums_test.csv", "sep=;\r\nOne and one?;1;2;3;4;B\r\n"));
    QCOMPARE(file.questions.size(), 1U);
    QCOMPARE(*file.questions[0].gold, 1);
  }

  void a_guessed_wording_is_said_and_can_be_overruled() {
    const fs::path path = fixture("benchmarks/science_b.jsonl");
    CHECK_CONTAINS(read_questions(path).notes.at(0).c_str(), "OpenBookQA, by a guess");
    QVERIFY(read_questions(path, 0, {.wording = Wording::Arc})
                .questions[0]
                .context.starts_with("Question: "));
  }

  void the_cue_follows_questions_and_not_unfinished_sentences() {
    const auto row = [](const std::string& query) {
      return "{\"choices\": [\"a\", \"b\"], \"gold\": 1, \"topic\": 3, \"query\": \"" + query +
             "\"}\n";
    };
    const std::string unfinished =
        row("He put on his") + row("She asked, why?") + row("The sky is");
    const auto first = [](const TaskFile& file) {
      return QString::fromStdString(file.questions[0].context + "|" + join(file.notes, " "));
    };
    CHECK_CONTAINS(first(read(row("Q"))), "Q\nAnswer:|");
    CHECK_CONTAINS(first(read(row("Question: The sky is"))), "is\nAnswer:|");
    CHECK_CONTAINS(first(read(row("Why?"))), "turn the cue off (--cue '')");
    CHECK_CONTAINS(first(read(row("Why?"))), "fields not read: 'topic'");
    CHECK_CONTAINS(first(read(unfinished)), "He put on his|");
    CHECK_CONTAINS(first(read(unfinished)), R"(set the cue (--cue '\nAnswer:'))");
    CHECK_CONTAINS(first(read(unfinished, {" A:"})), "He put on his A:|");
    CHECK_CONTAINS(first(read(row("Why?"), {""})), "Why?|");
    CHECK_CONTAINS(
        first(read_questions(sandbox_.file("t.jsonl", row("Why?") + unfinished + unfinished), 1)),
        "Why?|");
  }

  void the_command_passes_the_cue_on() {
    const auto accuracy = [&](const char* query, const QStringList& more) {
      const fs::path task = sandbox_.file(
          "t.jsonl", std::string("{\"choices\": [\"os\", \"the\"], \"gold\": 0, \"query\": \"") +
                         query + "\"}");
      return residua_with(QStringList{"eval", "tiny-gelu", task.c_str(), "--json"} + more)
          .json()["accuracy"]
          .get<double>();
    };
    QCOMPARE(accuracy("This is one of", {"--cue", ""}), 0);
    QCOMPARE(accuracy("This is one of", {"--cue", R"(\nimport sys\nimport)"}), 1);
  }

  void a_bad_row_is_named_in_the_words_of_a_task() {
    for (const auto& [rows, words] : std::vector<std::pair<const char*, const char*>>{
             {R"({"query": "Q", "choices": ["a"], "gold": 1})", "line 1: 'gold' is 1"},
             {R"({"query": "Q", "choices": ["a", "b"], "gold": "B"})",
              "Correct it, or remove the row"},
             {R"({"query": "Q", "choices": "['a', 'b']", "gold": 0})", "written out as text"},
             {R"({"query": "Q", "choices": ["a", "b"]})", "the field 'gold' is missing"},
             {R"({"query": "Q", "choices": ["", ""], "gold": 0})", "texts that are not empty"},
             {R"({"query": "Q", "choices": ["a", "a"], "gold": 0})", "no two choices that differ"},
             {R"({"sentence": "a _ b", "option1": "c", "option2": "d"})", "answers are withheld"},
             {"{\"context\": \"a\", \"answer\": \"b\"}\n{\"text\": \"a\"}",
              "line 2: it is no kind of question"}}) {
      CHECK_REFUSED(read(rows), words);
      QVERIFY(!refusal([&] { read(rows); }).contains("model"));
    }
  }
};

REGISTER_TEST(QuestionsTest)
#include "questions_test.moc"
