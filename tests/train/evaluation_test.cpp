#include "engine/train/evaluation.h"

#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/model/forward.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class EvaluationTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void scores_equal_whole_runs_data() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"tiny-0l", "tiny-attn-2l", "tiny-solu"}) QTest::newRow(name) << name;
  }

  void scores_equal_whole_runs() {
    QFETCH(const QString, name);
    const auto model = open_model({name.toStdString()});
    const std::vector<Question> questions{{"The capital is", {"a city", " of the country", "x"}, 1},
                                          {"A", {"b", "c"}, 0},
                                          {"import os; import ", {"sys"}}};
    for (const bool start_token : {true, false}) {
      const Evaluation result = evaluate(*model, questions, start_token);
      for (std::size_t i = 0; i < questions.size(); ++i) {
        const std::string context =
            QString::fromStdString(questions[i].context).trimmed().toStdString();
        for (std::size_t j = 0; j < questions[i].continuations.size(); ++j) {
          const std::string& own = questions[i].continuations[j];
          const auto ids = [&](const std::string& text) {
            return model->vocabulary.encode({text, false, start_token}).ids;
          };
          const std::string spaced = own[0] == ' ' ? own : " " + own;
          const std::vector<float> losses = losses_of(*model, ids(context + spaced));
          CHECK_NEAR(static_cast<float>(-result.scores[i][j].log_prob),
                     std::reduce(losses.begin() + std::ssize(ids(context)) - 1, losses.end()),
                     1e-3);
        }
      }
    }
  }

  // With no tokenizer, text is ids. The planted model continues what it has seen.
  void greedy_answers_aliases_and_normalised_choices() {
    const fs::path model = sandbox_.planted_model();
    const fs::path task =
        sandbox_.file("task.jsonl", R"({"context": "3 9 4 7 3", "continuation": "9 4"}
{"context": "3 9 4 7 3", "continuation": "9 7"}
{"context": "3 9 4 7 3", "answer": "5", "aliases": ["9"]}
{"context": "3 9 4 7 3", "answer": "5", "aliases": ["6"]})");
    const auto said = [&](const char* limit) {
      return residua_with({"eval", model.c_str(), task.c_str(), "--limit", limit, "--json"}).json();
    };
    QVERIFY(said("9")["n"] == 4 && said("9")["accuracy"] == 0.5 && said("1")["accuracy"] == 1);
    QCOMPARE(said("3")["accuracy"].get<double>(), 2.0 / 3);

    const std::vector<Question> choice{{"Each of", {"the", "the following functions"}, 1}};
    const Evaluation result = evaluate(*open_model({"tiny-gelu"}), choice, true);
    const std::vector<Scored>& scores = result.scores[0];
    QCOMPARE(result.accuracy.value, 0);
    QCOMPARE(result.normalized.value, scores[1].log_prob / 23 > scores[0].log_prob / 3 ? 1 : 0);
  }

  void the_figures_have_chance_and_the_models_sizes() {
    const fs::path task = sandbox_.file(
        "quiz.jsonl", R"({"query": "One of", "choices": ["a", "b"], "gold": 0})"
                      "\n"
                      R"({"query": "Two of", "choices": ["a", "b", "c", "d"], "gold": 1})");
    const fs::path svg = sandbox_.folder() / "a.svg";
    const QStringList command{"eval",   "tiny-attn-2l", task.c_str(), "--with",    "tiny-attn-1l",
                              "--with", "tiny-0l",      "-o",         svg.c_str(), "--json"};
    const Json results = residua_with(command).json()["results"];
    QVERIFY(results[0]["chance"] == 0.375);
    CHECK_CONTAINS(bytes_of(svg).c_str(), ">Chance<");
    QCOMPARE(residua_with(command + QStringList{"--figure", "sizes"}).status, 0);
    for (const char* text : {">Chance on quiz<", ">quiz: tiny-attn-1l, tiny-attn-2l<",
                             ">Parameters in the layers<", "no layers are left out"})
      CHECK_CONTAINS(bytes_of(svg).c_str(), text);
  }

  void a_models_size_is_that_of_its_layers_matrices() {
    for (const char* name : {"models/gpt2", "models/llama"}) {
      Index entries = 0;
      for (const auto& [key, array] : read_arrays(fixture(name) / "model.safetensors")) {
        if (array.shape.size() == 2 &&
            (key.find("attn.") != key.npos || key.find("mlp.") != key.npos))
          entries += std::ssize(array.values);
      }
      const std::vector<Question> questions{{"3 4", {"5"}}};
      QCOMPARE(evaluate(*open_model({fixture(name)}), questions, false).model_size, entries);
    }
  }

  void a_folder_stands_for_its_tasks() {
    const fs::path folder = sandbox_.folder();
    const auto evaluate_folder = [&] {
      return evaluate_all(
          {.models = {sandbox_.planted_model()}, .files = {folder}}, true,
          [](const std::string& name) { return open_model({name}); }, [](const EvaluationGrid&) {});
    };
    write_atomically(folder / "README.md", "Two tasks.");
    CHECK_REFUSED(evaluate_folder(), "the folder has no .jsonl files");
    write_atomically(folder / "b.jsonl", R"({"context": "3 9 4 7 3", "continuation": "7"})");
    write_atomically(folder / "a.jsonl", R"({"context": "3 9 4 7 3", "continuation": "9"})");
    const EvaluationGrid grid = evaluate_folder();
    QCOMPARE(grid.files, (std::vector<std::string>{folder / "a.jsonl", folder / "b.jsonl"}));
    QVERIFY(grid.results.at(0).accuracy.value == 1 && grid.results.at(1).accuracy.value == 0);
  }

  void a_long_context_loses_its_start() {
    std::string context;
    for (int i = 0; i < 400; ++i) context += " word";
    const std::vector<Question> questions{{context, {"word"}}};
    const Evaluation result = evaluate(*open_model({"tiny-attn-2l"}), questions, true);
    QVERIFY(result.cut == 1 && std::isfinite(result.perplexity));
  }

  void choices_that_are_contexts_score_the_same_ending() {
    const auto model = open_model({"tiny-gelu"});
    const std::vector<Question> questions{
        {"Open the ", {"and read it", "and read it"}, 1, {"socket", "file"}},
        {"Open the socket", {"and read it"}},
        {"Open the file", {"and read it"}}};
    const auto scores = evaluate(*model, questions, true).scores;
    for (const int choice : {0, 1})
      CHECK_NEAR(static_cast<float>(scores[0].at(choice).log_prob),
                 static_cast<float>(scores[choice + 1][0].log_prob), 1e-4);
    QVERIFY(std::abs(scores[0][0].log_prob - scores[0][1].log_prob) > 0.01);
  }
};

REGISTER_TEST(EvaluationTest)
#include "evaluation_test.moc"
