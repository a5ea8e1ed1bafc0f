#include "engine/train/task_layouts.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua::train {
namespace {

std::vector<std::string> letters() { return {"A", "B", "C", "D"}; }

// The place of the row's answer among `labels`. It may be written as a number or as a text.
Index place_of_answer(const JsonReader& row, const char* key,
                      const std::vector<std::string>& labels) {
  const Json* given = row.find(key);
  const std::string written = given == nullptr     ? ""
                              : given->is_string() ? given->get<std::string>()
                                                   : to_text(*given);
  const std::string label(trimmed(written));
  if (label.empty())
    throw Error(row.source(),
                fmt::format("it has no '{}', as in a test set whose answers are withheld", key),
                "Use the validation set");
  const auto found = std::ranges::find(labels, label);
  if (found == labels.end()) throw row.invalid(key, "one of " + excerpt(join(labels, ", ")));
  return found - labels.begin();
}

std::vector<std::string> numbers_below(std::size_t count) {
  std::vector<std::string> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = std::to_string(i);
  return numbers;
}

// OpenBookQA's ids are like 7-980 or 1129, and ARC's like Mercury_7175875.
Wording guess_wording(const JsonReader& row, const fs::path& path) {
  if (ascii_lower(path.filename().string()).starts_with("arc")) return Wording::Arc;
  const std::string name = ascii_lower(path.string());
  const bool has_its_name = name.find("openbook") != name.npos || name.find("obqa") != name.npos;
  const Json id = row.json().value("id", Json());
  const bool has_its_id =
      id.is_string() && id.get<std::string>().find_first_not_of("0123456789-") == std::string::npos;
  return has_its_id || row.mentions("fact1") || has_its_name ? Wording::OpenBookQa : Wording::Arc;
}

BenchmarkQuestion science_question(const JsonReader& row, const fs::path& path,
                                   std::optional<Wording> asked) {
  Question question;
  std::vector<std::string> labels;
  const bool is_of_authors = row.json().value("question", Json()).is_object();
  Wording wording = row.mentions("question_stem") ? Wording::OpenBookQa : Wording::Arc;
  if (is_of_authors) {
    const JsonReader inner = row.section_or_empty("question");
    question.context = inner.text("stem");
    for (const JsonReader& choice : inner.sections("choices")) {
      question.continuations.push_back(choice.text("text"));
      labels.push_back(choice.text("label"));
    }
    wording = guess_wording(row, path);
  } else {
    question.context = row.text(wording == Wording::Arc ? "question" : "question_stem");
    question.continuations = row.section_or_empty("choices").texts("text");
    labels = row.section_or_empty("choices").texts("label");
    if (labels.empty() || labels.size() != question.continuations.size())
      throw row.invalid("choices", "an object with a list 'text' and as long a list 'label'");
  }
  question.gold = place_of_answer(row, "answerKey", labels);
  const bool is_arc = asked.value_or(wording) == Wording::Arc;
  if (is_arc) question.context = "Question: " + question.context + "\nAnswer:";
  return {question,
          std::string(is_arc ? "ARC" : "OpenBookQA") +
              (is_of_authors && !asked
                   ? fmt::format(", by a guess. If it is {}, choose that wording (--wording {})",
                                 is_arc ? "OpenBookQA" : "ARC", is_arc ? "openbookqa" : "arc")
                   : "")};
}

// Takes out WikiHow's marks, such as [header] and [step].
std::string without_marks(const std::string& marked) {
  std::string text = replace_all(trimmed(marked), " [title]", ". ");
  for (std::size_t open = text.find('['); open != text.npos; open = text.find('[', open)) {
    const std::size_t close = text.find_first_of("]\n", open);
    if (close == text.npos) break;
    if (text[close] == ']') {
      text.erase(open, close + 1 - open);
    } else {
      open = close;
    }
  }
  return replace_all(text, "  ", " ");
}

Question hellaswag_question(const JsonReader& row) {
  Question question{without_marks(row.text("activity_label") + ": " + row.text("ctx_a") + " " +
                                  capitalized(row.text("ctx_b")))};
  for (const std::string& ending : row.texts("endings"))
    question.continuations.push_back(without_marks(ending));
  question.gold = place_of_answer(row, "label", numbers_below(question.continuations.size()));
  return question;
}

// The choice fills the blank, and what is scored is the rest of the sentence.
Question winogrande_question(const JsonReader& row) {
  const std::string sentence = row.text("sentence");
  const std::size_t blank = sentence.find('_');
  if (blank == sentence.npos) throw row.invalid("sentence", "a sentence with _ for its blank");
  const std::string rest(trimmed(std::string_view(sentence).substr(blank + 1)));
  return {sentence.substr(0, blank),
          {rest, rest},
          place_of_answer(row, "answer", {"1", "2"}),
          {row.text("option1"), row.text("option2")}};
}

BenchmarkQuestion mmlu_question(const JsonReader& row, const fs::path& path) {
  std::vector<std::string> choices = row.texts("choices");
  if (!row.mentions("choices")) {
    for (const std::string& letter : letters()) choices.push_back(row.text(letter));
  }
  if (choices.size() != letters().size())
    throw row.invalid("choices", "a list of four texts, as in MMLU");
  const std::string subject = row.text("subject", mmlu_subject(path));
  Question question{.continuations = letters()};
  if (!subject.empty()) {
    question.context = "The following are multiple choice questions (with answers) about " +
                       replace_all(subject, "_", " ") + ".\n\n";
  }
  question.context += trimmed(row.text("question"));
  for (std::size_t i = 0; i < choices.size(); ++i)
    question.context += fmt::format("\n{}. {}", question.continuations[i], choices[i]);
  question.context += "\nAnswer:";
  question.gold = place_of_answer(
      row, "answer", row.json().value("answer", Json()).is_number() ? numbers_below(4) : letters());
  return {question,
          subject.empty()
              ? "MMLU, but for the line that names the subject, which the file does not give"
              : "MMLU"};
}

}  // namespace

std::optional<BenchmarkQuestion> benchmark_question(const JsonReader& row, const fs::path& path,
                                                    std::optional<Wording> wording) {
  std::optional<BenchmarkQuestion> found;
  if (row.mentions("answerKey") || row.mentions("question_stem")) {
    found = science_question(row, path, wording);
  } else if (row.mentions("endings")) {
    found = {hellaswag_question(row), "HellaSwag"};
  } else if (row.mentions("option1")) {
    found = {winogrande_question(row), "WinoGrande"};
  } else if (row.mentions("question") && (row.mentions("choices") || row.mentions("D"))) {
    found = mmlu_question(row, path);
  } else {
    return std::nullopt;
  }
  found->question.keeps_spaces = true;
  found->note = "it is worded as lm-evaluation-harness words " + found->note;
  return found;
}

std::vector<std::string> mmlu_header(const std::vector<std::string>& first_row) {
  if (first_row.size() != 6 || std::ranges::count(letters(), trimmed(first_row[5])) == 0) return {};
  return {"question", "A", "B", "C", "D", "answer"};
}

std::string mmlu_subject(const fs::path& path) {
  const std::string name = path.filename();
  for (const std::string_view ending : {"_test.csv", "_val.csv", "_dev.csv"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return {};
}

}  // namespace residua::train
