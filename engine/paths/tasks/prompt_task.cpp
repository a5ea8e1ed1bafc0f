#include "engine/paths/tasks/prompt_task.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/paths/tasks/built_in_tasks.h"
#include "engine/paths/tasks/pair_file.h"
#include "engine/paths/tasks/scoring.h"
#include "engine/paths/tasks/templates.h"

namespace residua {
namespace {

// Drawing stops after this many draws in a row have been repeats, or have not fitted.
constexpr Index kMostVainDraws = 1000;

Metric usual_metric(const PairText& first) {
  return first.answer.empty()   ? Metric::Loss
         : first.versus.empty() ? Metric::LogProb
                                : Metric::LogitDifference;
}

class TaskMaker {
 public:
  TaskMaker(const TaskSource& source, const TaskSettings& settings, const Vocabulary& vocabulary,
            const Architecture& architecture)
      : task_{.source = source, .settings = settings},
        source_(source.built_in ? as_template(source, vocabulary) : source),
        vocabulary_(vocabulary),
        a_(architecture) {}

  PromptTask make() {
    source_.templates.empty() ? read_rows() : draw_rows();
    if (!faults_.empty()) report_faults();
    if (const std::string note = spacing_note(vocabulary_, task_.rows); !note.empty())
      task_.notes.push_back(note);
    const Index long_rows = std::ranges::count_if(task_.rows, &PromptPair::has_long_answer);
    if (long_rows > 0) {
      task_.notes.push_back("In " + counted(long_rows, "row") +
                            ", an answer is several tokens. It counts by its summed "
                            "log-probability.");
    }
    const Index merged_rows = std::ranges::count_if(task_.rows, [](const PromptPair& row) {
      return row.answer.size() + row.versus.size() <
             row.text.answer.size() + row.text.versus.size();
    });
    if (merged_rows > 0) {
      task_.notes.push_back(
          "In " + counted(merged_rows, "row") +
          ", an answer repeats or continues another of its set. Only the shorter one counts.");
    }
    return std::move(task_);
  }

 private:
  // Returns why the row does not fit, if it does not.
  std::optional<Error> add(const PairText& text) {
    try {
      PromptPair row = encode_pair(
          vocabulary_, text,
          {.as_ids = source_.by_id, .start_token = task_.settings.start_token, .limit = a_.n_ctx});
      check_row(row, task_.metric, vocabulary_, a_);
      task_.rows.push_back(std::move(row));
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  }

  void leave_out(const PairText& text, const Error& why) {
    faults_.push_back(why);
    fault_places_.push_back(text.origin.substr(source_.file.empty() ? 0 : source_.file.size() + 2));
  }

  void read_rows() {
    const std::vector<PairText> texts = written_rows(source_, task_.notes);
    task_.metric = source_.metric.value_or(usual_metric(texts.front()));
    if (!source_.metric && !source_.file.empty() && !needs_versus(task_.metric)) {
      task_.notes.emplace_back(task_.metric == Metric::LogProb
                                   ? "The first pair has no wrong answer ('versus'), so the metric "
                                     "is the answer's log-probability."
                                   : "The first pair has no answer, so the metric is the loss.");
    }
    for (const PairText& text : texts) {
      if (const std::optional<Error> why = add(text)) leave_out(text, *why);
    }
  }

  void draw_rows() {
    TemplateRows templates(source_, vocabulary_, task_.settings.seed);
    const Index wanted = source_.rows.value_or(kUsualRows);
    std::set<std::string> seen;
    std::optional<Error> last_fault;
    const auto drawn = [&] { return task_.size() + std::ssize(faults_); };
    for (Index vain = 0; drawn() < wanted && vain < kMostVainDraws; ++vain) {
      PairText text = templates.draw();
      if (seen.empty()) task_.metric = source_.metric.value_or(usual_metric(text));
      if (!seen.insert(text.clean + '\n' + text.corrupt).second) continue;
      text.origin = fmt::format("Row {}", drawn() + 1);
      const std::optional<Error> why = add(text);
      if (why) last_fault = why;
      if (why && source_.fit) continue;
      text.origin += " ('" + excerpt(text.clean) + "')";
      if (why) leave_out(text, *add(text));
      vain = 0;
    }
    if (task_.rows.empty() && source_.fit) {
      throw Error("No row of this task fits the model. " + last_fault->problem(),
                  last_fault->remedy())
          .with_detail(last_fault->detail());
    }
    if (drawn() < wanted) {
      task_.notes.push_back(fmt::format("The word lists give only {}{}.",
                                        counted(drawn(), "different row"),
                                        source_.fit ? " that fit this model" : ""));
    }
  }

  void report_faults() {
    const Error& first = faults_.front();
    const Index total = task_.size() + std::ssize(faults_);
    const std::string count =
        fmt::format("{} of {}", grouped(std::ssize(faults_)), counted(total, "row"));
    const std::string which = source_.file.empty() ? "" : ": " + quoted_list(fault_places_);
    if (task_.rows.empty() || (!source_.file.empty() && !source_.skip_bad_rows)) {
      const std::string others = total == 1 ? "" : " In all, " + count + " cannot be used" + which;
      throw Error(
          first.problem() + others,
          first.remedy() + (task_.rows.empty() ? "" : " Or leave such rows out (--skip-bad-rows)"))
          .with_detail(first.detail());
    }
    for (const Error& each : faults_) task_.left_out.push_back(each.problem());
    task_.notes.push_back(
        "Left out " + count + which + ". " + first.what() +
        (source_.file.empty() ? " Or draw only rows that suit the tokenizer (--fit)." : ""));
  }

  PromptTask task_;
  TaskSource source_;  // a built-in task as its templates
  const Vocabulary& vocabulary_;
  const Architecture& a_;
  std::vector<Error> faults_;
  std::vector<std::string> fault_places_;
};

}  // namespace

std::vector<std::string> PromptTask::position_names() const {
  NamedPositions first = rows.front().positions;
  std::ranges::stable_sort(first, {}, &NamedPosition::position);
  std::vector<std::string> names;
  for (const NamedPosition& each : first) {
    const auto has_it = [&](const PromptPair& row) {
      return std::ranges::count(row.positions, each.name, &NamedPosition::name) > 0;
    };
    if (std::ranges::all_of(rows, has_it)) names.push_back(each.name);
  }
  return names;
}

std::string TaskSource::name() const {
  return built_in             ? label_of(*built_in)
         : !file.empty()      ? printable(fs::path(file).filename().string())
         : !templates.empty() ? "From templates"
                              : "One pair";
}

void check_row(const PromptPair& row, Metric metric, const Vocabulary& vocabulary,
               const Architecture& a) {
  require_equal_length(vocabulary, row.clean, row.corrupt, "clean", "corrupt", row.text.origin);
  if (metric != Metric::Loss && metric != Metric::Kl && row.answer.empty())
    throw row.fault("This metric needs an answer", "Give one, or use the loss");
  if (needs_versus(metric) && row.versus.empty())
    throw row.fault("A " + phrase_for(metric) + " needs a token to set the answer against",
                    "Give one, or use the log-probability");
  if (metric == Metric::Loss && row.answer.empty() &&
      row.clean.ids.back() != row.corrupt.ids.back())
    throw row.fault("The prompts differ in their last token, so there is no loss to compare",
                    "Give an answer, or end them alike");
  TokenId largest = metric == Metric::Loss ? std::ranges::max(row.clean.ids) : 0;
  for (const AnswerSet* set : {&row.answer, &row.versus}) {
    for (const std::vector<TokenId>& answer : *set) {
      largest = std::max(largest, std::ranges::max(answer));
      if (row.length() + std::ssize(answer) - 1 > a.n_ctx)
        throw row.fault(
            "The prompt and its answer do not fit in the context of " + counted(a.n_ctx, "token"),
            "Shorten one of them");
    }
  }
  if (largest >= a.d_vocab_out)
    throw row.fault("The model cannot predict one of these tokens",
                    "Use the logit difference of tokens that it can");
  if (const Index count = std::ssize(continuations_of(row)); count > kMostContinuations) {
    throw row.fault(fmt::format("Its answers of several tokens would take {}, and the limit is {}",
                                counted(count, "run"), kMostContinuations),
                    "Give fewer of them, or only their first tokens");
  }
}

std::vector<PairText> written_rows(const TaskSource& source, std::vector<std::string>& notes) {
  PairFile given = source.file.empty() ? PairFile{{{source.clean, source.corrupt}}}
                                       : read_pairs(source.file, source.columns);
  notes.insert(notes.end(), given.notes.begin(), given.notes.end());
  if (source.rows && *source.rows < std::ssize(given.pairs)) given.pairs.resize(*source.rows);
  const auto has_answer = [](const PairText& text) { return !text.answer.empty(); };
  if (!source.answer.empty() && std::ranges::all_of(given.pairs, has_answer))
    notes.push_back("Every row has its own answer, so '" + excerpt(source.answer) +
                    "' is not used.");
  for (PairText& text : given.pairs) {
    if (text.answer.empty()) text.answer = answers_in(source.answer);
    if (text.versus.empty()) text.versus = answers_in(source.versus);
  }
  return std::move(given.pairs);
}

PromptTask make_task(const TaskSource& source, const TaskSettings& settings,
                     const Vocabulary& vocabulary, const Architecture& architecture) {
  return TaskMaker(source, settings, vocabulary, architecture).make();
}

}  // namespace residua
