#include "engine/paths/tasks/pair_file.h"

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "engine/core/strings.h"
#include "engine/corpus/row_reader.h"

namespace residua {
namespace {

constexpr std::size_t kLongestMapping = 2000;

constexpr std::size_t kMostAnswers = 5000;
constexpr std::string_view kPositionPrefix = "position_";

// What a column may be for, and the names that it goes by, best first.
struct PairRole {
  std::string key;
  Fields names;

  bool holds_ids() const { return key.ends_with("_id"); }
  // The key without that ending.
  std::string part() const { return key.substr(0, key.find('_')); }
};

std::vector<PairRole> usual_roles() {
  return {{"clean", {"clean", "clean_prompt", "clean_text", "clean_prefix", "prompt"}},
          {"corrupt",
           {"corrupt", "corrupted", "corrupt_prompt", "corrupted_prompt", "corrupt_text",
            "patch_prefix"}},
          {"answer", {"answer", "correct", "correct_answer", "answers", "clean_answer"}},
          {"versus",
           {"versus", "wrong", "incorrect", "wrong_answer", "incorrect_answer", "wrong_answers",
            "patch_answer"}},
          {"answer_id", {"answer_id", "correct_idx"}},
          {"versus_id", {"versus_id", "incorrect_idx"}},
          {"template", {"template", "template_id", "template_idx"}}};
}

// pandas writes a column of ids as real numbers once it has had a gap.
Json without_point(const Json& cell) {
  const std::string text = cell.is_string() ? cell.get<std::string>() : to_text(cell);
  return text.ends_with(".0") ? Json(text.substr(0, text.size() - 2)) : cell;
}

// A number is a position. A text is a word of the prompt, and "John#2" its second occurrence.
PositionMark mark_in(const std::string& prompt, const std::string& name, const Json& cell) {
  if (!is_plain_name(name))
    throw Error("'" + excerpt(name) + "' cannot name a position",
                "Use letters, digits and underscores, and begin with a letter");
  const Json value = without_point(cell);
  std::string word(trimmed(value.is_string() ? value.get<std::string>() : to_text(value)));
  const bool is_negative = word.starts_with('-');
  if (const std::optional<Index> number = parse_index(word.substr(is_negative ? 1 : 0)))
    return {name, is_negative ? -*number : *number};
  const std::size_t hash = word.rfind('#');
  const auto nth = hash == word.npos ? std::nullopt : parse_index(word.substr(hash + 1));
  const std::string given = word;
  if (nth) word.resize(hash);
  const auto joins = [&](std::size_t at) {
    const auto is_letter = [&](std::size_t i) {
      return std::isalpha(static_cast<unsigned char>(prompt[i])) != 0;
    };
    return at > 0 && at < prompt.size() && is_letter(at - 1) && is_letter(at);
  };
  std::vector<ByteRange> found;
  for (std::size_t at = prompt.find(word); at != prompt.npos && !word.empty();
       at = prompt.find(word, at + 1)) {
    if (!joins(at) && !joins(at + word.size()))
      found.push_back(
          {static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(at + word.size())});
  }
  const bool is_unclear = !nth && found.size() > 1;
  const Index wanted = nth.value_or(1);
  if (!is_unclear && wanted >= 1 && wanted <= std::ssize(found))
    return {name, {}, found[wanted - 1]};
  throw Error(excerpt(name) + " is '" + excerpt(given) + "', which is " +
                  (is_unclear ? "more than once" : "not") + " in the clean prompt",
              "Give a position's number, a word, or a word and its occurrence, as in John#2");
}

class PairReader {
 public:
  PairReader(const fs::path& path, const std::vector<std::string>& columns) : path_(path) {
    // Several may be written together, with commas between them.
    static const std::regex between(R"(, *(?=(clean|corrupt|answer|versus|template)(_id)?=))");
    for (const std::string& each : columns) {
      const std::string brief = each.substr(0, kLongestMapping);
      for (std::sregex_token_iterator part(brief.begin(), brief.end(), between, -1), end;
           part != end; ++part)
        map_column(*part);
    }
  }

  PairFile read() {
    DataFile file(path_);
    const auto knows = [&](const Fields& names) {
      return column_for(roles_[0], names).has_value();
    };
    const auto note = [&](const std::string& text) {
      if (!text.empty()) read_.notes.push_back(printable(path_.string() + ": " + text + "."));
    };
    const auto rows = file.rows({.knows_names = knows, .note = note});
    while (const std::optional<DataRow> row = rows->next()) {
      if (std::ssize(read_.pairs) == kMaxPairs)
        throw Error(path_, "it has more than " + counted(kMaxPairs, "pair"),
                    "Use a sample of them");
      read_.pairs.push_back(pair_in(*row));
    }
    if (read_.pairs.empty())
      throw Error(path_, "it has no pairs",
                  "Give it the columns clean, corrupt, answer and versus, and a row for each pair");
    for (const std::string& name : mapped_) {
      if (std::ranges::count(seen_, name, plain_name) == 0)
        throw Error(path_, "it has no column " + quoted_list({name}),
                    "Its columns are " + excerpt(join({seen_.begin(), seen_.end()}, ", ")));
    }
    note(file.encoding_note());
    Fields guessed;
    for (const auto& [name, role] : used_) {
      seen_.erase(name);
      if (plain_name(name) != role && !mapped_.contains(plain_name(name)))
        guessed.push_back(quoted_list({name}) + " as " + role);
    }
    if (!guessed.empty()) note("it is read with " + join(guessed, ", "));
    if (!numbers_under_.empty())
      note("the numbers under " + quoted_list({numbers_under_}) +
           " are read as text. If they are token ids, map the columns (--columns "
           "answer_id=NAME,versus_id=NAME)");
    if (!seen_.empty())
      note("columns not read: " + quoted_list({seen_.begin(), seen_.end()}) +
           ". To use one, map it to a role, as in answer=NAME (--columns)");
    return std::move(read_);
  }

 private:
  void map_column(const std::string& mapping) {
    const std::size_t equals = mapping.find('=');
    const auto role =
        std::ranges::find(roles_, plain_name(mapping.substr(0, equals)), &PairRole::key);
    if (equals == mapping.npos || role == roles_.end()) {
      throw Error(quoted_list({mapping}) + " does not say what a column is for",
                  "Write ROLE=NAME, where ROLE is clean, corrupt, answer, versus, answer_id, "
                  "versus_id or template");
    }
    const std::string name = *mapped_.insert(plain_name(mapping.substr(equals + 1))).first;
    for (PairRole& other : roles_) {
      if (other.part() == role->part()) other.names.clear();
    }
    role->names = {name};
  }

  std::optional<std::string> column_for(const PairRole& role, const Fields& names) const {
    for (const std::string& name : role.names) {
      // A column that the user has given to one role is not guessed for another.
      if (role.names.size() > 1 && mapped_.contains(name)) continue;
      // Alone, EAP-IG's correct_idx may be a year, as in its greater-than task.
      if (name == "correct_idx" && !mapped_.contains(name) &&
          std::ranges::count(names, "incorrect_idx", plain_name) == 0)
        continue;
      if (const auto found = std::ranges::find(names, name, plain_name); found != names.end())
        return *found;
    }
    return std::nullopt;
  }

  // The texts of a cell: one, several if it is a list, or none if it is blank.
  static Fields texts_in(const Json& cell, const std::string& column, const PairRole& role) {
    const bool takes_several = role.part() == "answer" || role.part() == "versus";
    if (cell.is_array() && (cell.empty() || cell.size() > (takes_several ? kMostAnswers : 1)))
      throw Error(quoted_list({column}) +
                      (cell.empty() ? " is an empty list"
                                    : " is a list of " + counted(std::ssize(cell), "value")),
                  takes_several ? "List from 1 to " + counted(kMostAnswers, "answer")
                                : "Give one text there");
    Fields texts;
    for (const Json& item : cell.is_array() ? cell : Json::array({cell})) {
      const Json value = role.holds_ids() ? without_point(item) : item;
      if (value.is_null() || value == Json("")) continue;
      if (!value.is_string() && !value.is_number_integer())
        throw Error(quoted_list({column}) + " is " + excerpt(to_text(value)) + ", and not text",
                    "Mend it, or map another column to that role, as in answer=NAME (--columns)");
      texts.push_back(value.is_string() ? value.get<std::string>() : to_text(value));
    }
    if (!takes_several || cell.is_array() || texts.empty()) return texts;
    if (is_written_out(texts[0]) && !texts[0].starts_with("[\""))
      throw Error(
          quoted_list({column}) + " is a list that is written out as text",
          R"(Write it as JSON, as in ["13", "14"], or save the file as JSON Lines or Parquet)");
    return answers_in(texts[0]);
  }

  void read_role(const Json& row, const PairRole& role, PairText& pair) {
    const Fields names = keys_in(row);
    const std::optional<std::string> column = column_for(role, names);
    const bool is_answer = role.part() == "answer";
    Fields& answers = is_answer ? pair.answer : pair.versus;
    if (role.holds_ids() && !answers.empty()) return;
    if (column) used_[*column] = role.key;
    if (role.key == "template") {
      if (column) pair.template_name = to_text(row[*column]);
      return;
    }
    const Fields texts = column ? texts_in(row[*column], *column, role) : Fields();
    if (is_answer || role.part() == "versus") {
      answers = texts;
      (is_answer ? pair.answer_is_id : pair.versus_is_id) = role.holds_ids() && !texts.empty();
      if (role.key == "answer" && texts.size() == 1 && parse_index(texts[0]))
        numbers_under_ = *column;
    } else if (!texts.empty()) {
      (role.key == "clean" ? pair.clean : pair.corrupt) = texts[0];
    } else {
      throw Error("it has nothing under " + quoted_list({column.value_or(role.names[0])}),
                  column ? "Fill it in, or remove the row"
                         : "Its columns are " + excerpt(join(names, ", ")) +
                               ". Map the one to use, as in " + role.key + "=NAME (--columns)");
    }
  }

  // They are an object under "positions", or columns such as position_IO.
  void read_positions(const Json& row, PairText& pair) {
    for (const auto& [column, cell] : row.items()) {
      const std::string plain = plain_name(column);
      Json named;
      if (plain == "positions" && cell.is_object()) named = cell;
      if (plain.starts_with(kPositionPrefix) && !cell.is_structured())
        named[std::string(trimmed(column)).substr(kPositionPrefix.size())] = cell;
      if (!named.is_null()) used_[column] = plain;
      for (const auto& [name, value] : named.items()) {
        if (!value.is_null() && value != Json(""))
          pair.marks.push_back(mark_in(pair.clean, name, value));
      }
    }
  }

  PairText pair_in(const DataRow& row) {
    PairText pair{.origin = path_.string() + ", " + row.place};
    if (!row.fault.empty() || !row.value.is_object())
      throw Error(pair.origin, row.fault.empty() ? "it is not a JSON object" : row.fault,
                  "Mend the row, or remove it");
    const Fields names = keys_in(row.value);
    seen_.insert(names.begin(), names.end());
    try {
      for (const PairRole& role : roles_) read_role(row.value, role, pair);
      read_positions(row.value, pair);
    } catch (const Error& error) {
      throw Error(pair.origin, error.problem(), error.remedy());
    }
    return pair;
  }

  const fs::path& path_;
  std::vector<PairRole> roles_ = usual_roles();
  std::set<std::string> mapped_;
  std::set<std::string> seen_;
  std::map<std::string, std::string> used_;  // the role of each column
  std::string numbers_under_;                // the column of answers, if some are numbers
  PairFile read_;
};

}  // namespace

PairFile read_pairs(const fs::path& path, const std::vector<std::string>& columns) {
  return PairReader(path, columns).read();
}

}  // namespace residua
