#include "engine/train/questions.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "engine/core/strings.h"
#include "engine/corpus/row_reader.h"
#include "engine/train/task_layouts.h"

namespace residua::train {
namespace {

constexpr const char* kShapes =
    "A task's row has query, choices and gold; context and continuation; context, answer and "
    "aliases; "
    "or the fields of ARC, OpenBookQA, HellaSwag, MMLU or WinoGrande";
constexpr const char* kUsualCue = "\nAnswer:";
// The cue is settled by this many rows, so that it does not depend on a limit.
constexpr Index kRowsForCue = 200;

bool is_task_header(const Fields& names) {
  const Fields usual{"query", "context", "question", "question_stem", "endings", "option1"};
  return std::ranges::find_first_of(names, usual) != names.end();
}

Question choice_question(const JsonReader& fields) {
  Question question{fields.text("query"), fields.texts("choices")};
  const Json& gold = fields.at("gold");
  if (!gold.is_number() || gold < 0 || gold >= question.continuations.size())
    throw fields.invalid("gold", "the place of one of the choices, from 0");
  question.gold = fields.integer("gold");
  if (std::ranges::any_of(question.continuations,
                          [](const std::string& each) { return trimmed(each).empty(); }))
    throw fields.invalid("choices", "texts that are not empty");
  return question;
}

Question exact_question(const JsonReader& fields) {
  const char* key = fields.mentions("continuation") ? "continuation" : "answer";
  Question question{fields.text("context"), {fields.text(key)}};
  if (question.continuations[0].empty()) throw fields.invalid(key, "a text that is not empty");
  for (const std::string& alias : fields.texts("aliases")) {
    if (!alias.empty() && std::ranges::count(question.continuations, alias) == 0)
      question.continuations.push_back(alias);
  }
  return question;
}

// It is then the choices that finish it.
bool stops_in_mid_sentence(std::string_view query) {
  query = trimmed(query);
  if (query.starts_with("Question:") || query.starts_with("Q:") || query.find(' ') == query.npos)
    return false;
  return std::isalnum(static_cast<unsigned char>(query.back())) != 0 || query.back() == ',';
}

class TaskReader {
 public:
  TaskReader(const fs::path& path, Index limit, const TaskOptions& options)
      : path_(path), limit_(limit), options_(options) {}

  TaskFile read() {
    DataFile file(path_);
    const auto rows =
        file.rows({is_task_header, mmlu_header, [&](const std::string& text) { note(text); }});
    for (Index count = 0; limit_ == 0 || count < std::max(limit_, kRowsForCue); ++count) {
      const std::optional<DataRow> row = rows->next();
      if (!row) break;
      const Json query = row->value.is_object() ? row->value.value("query", Json()) : Json();
      if (count < kRowsForCue && query.is_string()) {
        ++queries_;
        unfinished_queries_ += stops_in_mid_sentence(query.get<std::string>()) ? 1 : 0;
      }
      if (limit_ == 0 || count < limit_) add(*row);
    }
    if (read_.questions.empty()) throw Error(path_, "it has no questions", kShapes);
    add_cue();
    note(file.encoding_note());
    if (ties_ > 0)
      note("in " + counted(ties_, "question") +
           " the right choice is there twice, and the first of the two is the one chosen");
    if (!unread_.empty()) note("fields not read: " + quoted_list({unread_.begin(), unread_.end()}));
    return std::move(read_);
  }

 private:
  void note(const std::string& text) {
    const std::string whole = printable(path_.string() + ": " + text + ".");
    if (!text.empty() && std::ranges::count(read_.notes, whole) == 0) read_.notes.push_back(whole);
  }

  void add(const DataRow& row) {
    const std::string where = path_.string() + ", " + row.place;
    if (!row.fault.empty()) throw Error(where, row.fault, "Mend the row, or remove it");
    if (!row.value.is_object()) throw Error(where, "it is not a JSON object", kShapes);
    for (const char* key : {"choices", "endings", "aliases"}) {
      const Json list = row.value.value(key, Json());
      if (list.is_string() && is_written_out(list.get<std::string>()))
        throw Error(where, quoted_list({key}) + " is a list that is written out as text",
                    "Save the task as JSON Lines or Parquet");
    }
    const JsonReader fields = JsonReader::of_row(row.value, where);
    const Question& added = read_.questions.emplace_back(question_in(fields));
    for (const std::string& key : fields.unread()) unread_.insert(key);
    if (!added.gold) return;
    const std::vector<std::string>& choices =
        added.endings.empty() ? added.continuations : added.endings;
    const Index same = std::ranges::count(choices, choices[*added.gold]);
    if (same == std::ssize(choices))
      throw Error(where, "it has no two choices that differ", "Mend the row, or remove it");
    ties_ += same > 1 ? 1 : 0;
  }

  Question question_in(const JsonReader& fields) {
    if (fields.mentions("query") && fields.mentions("choices")) {
      cued_.push_back(read_.questions.size());
      return choice_question(fields);
    }
    if (fields.mentions("context") &&
        (fields.mentions("continuation") || fields.mentions("answer")) &&
        !fields.mentions("choices"))
      return exact_question(fields);
    if (const auto found = benchmark_question(fields, path_, options_.wording)) {
      note(found->note);
      return found->question;
    }
    throw Error(fields.source(),
                "it is no kind of question: its fields are " + quoted_list(fields.keys()), kShapes);
  }

  void add_cue() {
    const bool many_unfinished = 3 * unfinished_queries_ > queries_;
    const std::string cue = options_.cue.value_or(many_unfinished ? "" : kUsualCue);
    bool has_added = false;
    for (const std::size_t place : cued_) {
      std::string& context = read_.questions[place].context;
      if (!trimmed(cue).empty() && trimmed(context).ends_with(trimmed(cue))) continue;
      context += cue;
      has_added = true;
    }
    if (options_.cue && cued_.empty())
      note(
          "the cue is not used: it follows only a field called query, and a benchmark's wording is "
          "fixed");
    if (options_.cue || !has_added) return;
    note(
        cue.empty()
            ? R"(many queries stop in mid-sentence, so the choices follow them directly. To add '\nAnswer:', set the cue (--cue '\nAnswer:'))"
            : R"('\nAnswer:' is put after each query. To add nothing, turn the cue off (--cue ''))");
  }

  const fs::path& path_;
  Index limit_;
  const TaskOptions& options_;
  TaskFile read_;
  std::vector<std::size_t> cued_;  // the questions that are queries
  Index queries_ = 0;              // in the first `kRowsForCue` rows
  Index unfinished_queries_ = 0;
  Index ties_ = 0;
  std::set<std::string> unread_;
};

}  // namespace

TaskFile read_questions(const fs::path& path, Index limit, const TaskOptions& options) {
  return TaskReader(path, limit, options).read();
}

std::vector<std::string> task_files(const std::vector<std::string>& paths,
                                    std::vector<std::string>& notes) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      files.push_back(path);
      continue;
    }
    const std::size_t before = files.size();
    std::vector<std::string> others;
    for (const std::string& name : list_folder(path)) {
      if (name.starts_with('.')) continue;
      if (name.ends_with(".jsonl") || name.ends_with(".parquet") || !mmlu_subject(name).empty()) {
        files.push_back(fs::path(path) / name);
      } else {
        others.push_back(name);
      }
    }
    if (files.size() == before)
      throw Error(path, "the folder has no .jsonl files, Parquet files or CSV files of MMLU",
                  "Name a file of tasks");
    if (!others.empty())
      notes.push_back(printable(path) + ": not read as tasks: " + quoted_list(others) + ".");
  }
  return files;
}

}  // namespace residua::train
