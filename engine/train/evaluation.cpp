#include "engine/train/evaluation.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/forward.h"

namespace residua::train {
namespace {

constexpr Index kTokensInABatch = 1024;
constexpr Index kLogitRows = 256;

struct Encoded {
  std::vector<TokenId> context;
  std::vector<std::vector<TokenId>> continuations;
  bool cut = false;
};

Encoded encode(const Model& model, const Question& question, bool start_token, Index number) {
  const auto ids_of = [&](const std::string& text) {
    return text.empty() ? std::vector<TokenId>()
                        : model.vocabulary.encode({.text = text, .start_token = false}).ids;
  };
  // A tokenizer joins a space to the word after it.
  const std::string context = question.context.substr(
      0, question.context.find_last_not_of(question.keeps_spaces ? " \t\n" : " ") + 1);
  Encoded out{ids_of(context)};
  Index longest = 0;
  for (const std::string& each : question.continuations) {
    const std::string spaced = question.keeps_spaces
                                   ? question.context.substr(context.size()) + " " + each
                               : each.starts_with(' ') ? each
                                                       : " " + each;
    std::vector<TokenId> ids = ids_of(context + spaced);
    const bool splits = ids.size() > out.context.size() &&
                        std::equal(out.context.begin(), out.context.end(), ids.begin());
    out.continuations.push_back(
        splits ? std::vector(ids.begin() + std::ssize(out.context), ids.end()) : ids_of(spaced));
    longest = std::max(longest, std::ssize(out.continuations.back()));
  }
  const auto start =
      start_token || out.context.empty() ? model.vocabulary.start_token : std::nullopt;
  if (start && !out.context.empty() && out.context[0] == *start)
    out.context.erase(out.context.begin());
  const Index room = model.architecture.n_ctx + 1 - longest - (start ? 1 : 0);
  if (room < (start ? 0 : 1) || (!start && out.context.empty())) {
    throw Error(
        fmt::format(
            "Question {} has no context, or an answer too long for the model's {} positions",
            grouped(number), grouped(model.architecture.n_ctx)),
        "Leave it out");
  }
  out.cut = std::ssize(out.context) > room;
  if (out.cut) out.context.erase(out.context.begin(), out.context.end() - room);
  if (start) out.context.insert(out.context.begin(), *start);
  return out;
}

// A question whose choices are contexts is scored as a question for each.
std::vector<Question> parts_of(const Question& question) {
  if (question.endings.empty()) return {question};
  std::vector<Question> parts(question.endings.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = {.context = question.context + question.endings[i],
                .continuations = {question.continuations[i]},
                .keeps_spaces = question.keeps_spaces};
  }
  return parts;
}

// Runs each context but for its last token, if several continuations can then share it.
std::vector<RowResult> run_contexts(const Model& model, std::span<const Encoded> batch,
                                    const Task& task) {
  std::vector<RowPlan> plans(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const bool shared = batch[i].continuations.size() > 1 && batch[i].context.size() > 1;
    plans[i].ids.assign(batch[i].context.begin(), batch[i].context.end() - (shared ? 1 : 0));
    plans[i].attention_layers = shared ? model.architecture.n_layers : 0;
  }
  return forward(model, plans, task);
}

void score_batch(const Model& model, std::span<const Encoded> batch, std::vector<Scored>& scores,
                 const Task& task) {
  Backend& backend = *model.backend;
  const std::vector<RowResult> contexts = run_contexts(model, batch, task);
  std::vector<RowPlan> plans;
  std::vector<TokenId> targets;
  Tensor wanted;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (const std::vector<TokenId>& continuation : batch[i].continuations) {
      RowPlan& plan = plans.emplace_back();
      plan.prefix = contexts[i].attention;
      plan.ids.assign(batch[i].context.begin() + plan.first_position(), batch[i].context.end());
      plan.ids.insert(plan.ids.end(), continuation.begin(), continuation.end() - 1);
      const auto keep = [&, at = std::ssize(targets),
                         n = std::ssize(continuation)](const ConstMatrixRef& x) {
        backend.run(ops::Combine{x.row_range(x.rows - n, n), wanted.row_range(at, n)});
      };
      plan.keep.push_back({{SiteKind::UnembedIn}, keep});
      targets.insert(targets.end(), continuation.begin(), continuation.end());
    }
  }
  wanted = backend.tensor(std::ssize(targets), model.architecture.d_model);
  forward(model, plans, task);

  if (std::ranges::max(targets) >= model.architecture.d_vocab_out)
    throw Error("An answer has a token that the model cannot predict", "Check its tokenizer");
  std::vector<float> log_probs(targets.size());
  std::vector<float> top_log_probs(targets.size());
  std::vector<TokenId> likeliest(targets.size());
  for (Index first = 0; first < wanted.rows; first += kLogitRows) {
    const Index n = std::min(kLogitRows, wanted.rows - first);
    const auto part = [&](auto& all) { return std::span(all).subspan(first, n); };
    backend.run(ops::Predict{unembed(model, wanted.row_range(first, n)), part(targets),
                             part(log_probs), 1, part(likeliest), part(top_log_probs)});
  }
  std::size_t at = 0;
  for (const Encoded& question : batch) {
    for (const std::vector<TokenId>& continuation : question.continuations) {
      Scored& scored = scores.emplace_back();
      for (const std::size_t end = at + continuation.size(); at < end; ++at) {
        scored.log_prob += log_probs[at];
        scored.greedy = scored.greedy && likeliest[at] == targets[at];
      }
    }
  }
}

bool picks_gold(const Question& question, const std::vector<Scored>& scores, bool by_character) {
  std::vector<double> merits(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const Index characters =
        std::ranges::count_if(question.continuations[i], [](char c) { return (c & 0xC0) != 0x80; });
    merits[i] =
        scores[i].log_prob / static_cast<double>(by_character ? std::max<Index>(characters, 1) : 1);
  }
  return std::ranges::max_element(merits) - merits.begin() == question.gold;
}

Index size_of_layers(const Architecture& a) {
  const Index mlp_matrices = a.mlp == MlpKind::None ? 0 : a.mlp == MlpKind::Gated ? 3 : 2;
  return a.n_layers * a.d_model *
         (2 * (a.n_heads + a.n_kv_heads) * a.d_head + mlp_matrices * a.d_mlp);
}

}  // namespace

Evaluation evaluate(const Model& model, std::span<const Question> questions, bool start_token,
                    const Task& task) {
  Evaluation result;
  result.provenance = model.provenance(start_token);
  result.model_size = size_of_layers(model.architecture);
  result.architecture = describe(model.architecture);
  const Task quiet{.stop = task.stop, .yield = task.yield};
  std::vector<Encoded> batch;
  std::vector<Scored> scored;
  Index tokens = 0;
  for (Index i = 0; i < std::ssize(questions); ++i) {
    bool cut = false;
    for (const Question& part : parts_of(questions[i])) {
      const Encoded& added = batch.emplace_back(encode(model, part, start_token, i + 1));
      cut = cut || added.cut;
      tokens += std::ssize(added.context);
      for (const auto& continuation : added.continuations) tokens += std::ssize(continuation);
    }
    result.cut += cut ? 1 : 0;
    if (tokens < kTokensInABatch && i + 1 < std::ssize(questions)) continue;
    task.report({"Evaluating", i, std::ssize(questions)});
    score_batch(model, std::exchange(batch, {}), scored, quiet);
    tokens = 0;
  }
  auto next = scored.begin();
  for (const Question& question : questions) {
    result.scores.emplace_back(next, next + std::ssize(question.continuations));
    next += std::ssize(question.continuations);
  }

  double right = 0;
  double right_by_character = 0;
  double choices = 0;
  double log_probs = 0;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const std::vector<Scored>& scores = result.scores[i];
    if (questions[i].gold) {
      ++choices;
      result.chance += 1.0 / static_cast<double>(scores.size() * questions.size());
      right += picks_gold(questions[i], scores, false) ? 1 : 0;
      right_by_character += picks_gold(questions[i], scores, true) ? 1 : 0;
    } else {
      right += std::ranges::any_of(scores, &Scored::greedy) ? 1 : 0;
      log_probs += scores[0].log_prob;
    }
  }
  const auto n = static_cast<double>(questions.size());
  result.accuracy = wilson(right, n);
  result.normalized = wilson(right_by_character, choices);
  if (choices < n) result.perplexity = std::exp(-log_probs / (n - choices));
  return result;
}

EvaluationGrid evaluate_all(
    EvaluationGrid grid, bool start_token,
    const std::function<std::shared_ptr<const Model>(const std::string&)>& load,
    const std::function<void(const EvaluationGrid&)>& on_result, const Task& task) {
  grid.files = task_files(grid.files, grid.notes);
  std::vector<std::vector<Question>> tasks(grid.files.size());
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    TaskFile read = read_questions(grid.files[i], grid.limit, grid.options);
    tasks[i] = std::move(read.questions);
    std::ranges::move(read.notes, std::back_inserter(grid.notes));
  }
  for (const std::string& name : grid.models) {
    const auto model = load(name);
    for (const std::vector<Question>& questions : tasks) {
      grid.results.push_back(evaluate(*model, questions, start_token, task));
      on_result(grid);
    }
  }
  return grid;
}

}  // namespace residua::train
