#include "engine/paths/pair_file.h"

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "engine/core/strings.h"
#include "engine/corpus/row_reader.h"

namespace residua {
namespace {

constexpr std::size_t kLongestMapping = 2000;

// What a column may be for, and the names that it goes by, best first.
struct PairRole {
  std::string key;
  std::string PairText::* member;
  Fields names;
  bool PairText::* marks_id = nullptr;
};

std::vector<PairRole> usual_roles() {
  return {
      {"clean",
       &PairText::clean,
       {"clean", "clean_prompt", "clean_text", "clean_prefix", "prompt"}},
      {"corrupt",
       &PairText::corrupt,
       {"corrupt", "corrupted", "corrupt_prompt", "corrupted_prompt", "corrupt_text",
        "patch_prefix"}},
      {"answer",
       &PairText::answer,
       {"answer", "correct", "correct_answer", "answers", "clean_answer"}},
      {"versus",
       &PairText::versus,
       {"versus", "wrong", "incorrect", "wrong_answer", "incorrect_answer", "wrong_answers",
        "patch_answer"}},
      {"answer_id", &PairText::answer, {"answer_id", "correct_idx"}, &PairText::answer_is_id},
      {"versus_id", &PairText::versus, {"versus_id", "incorrect_idx"}, &PairText::versus_is_id}};
}

// pandas writes a column of ids as real numbers once it has had a gap.
Json without_point(const Json& cell) {
  const std::string text = cell.is_string() ? cell.get<std::string>() : to_text(cell);
  return text.ends_with(".0") ? Json(text.substr(0, text.size() - 2)) : cell;
}

class PairReader {
 public:
  PairReader(const fs::path& path, const std::vector<std::string>& columns) : path_(path) {
    // Several may be written together, with commas between them.
    static const std::regex between(R"(, *(?=(clean|corrupt|answer|versus)(_id)?=))");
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
      throw Error(
          quoted_list({mapping}) + " does not say what a column is for",
          "Write ROLE=NAME, where ROLE is clean, corrupt, answer, versus, answer_id or versus_id");
    }
    const std::string name = *mapped_.insert(plain_name(mapping.substr(equals + 1))).first;
    for (PairRole& other : roles_) {
      if (other.member == role->member) other.names.clear();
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

  static std::string text_of(const Json& cell, const std::string& column,
                             const std::string& origin) {
    const Json& value = cell.is_array() && cell.size() == 1 ? cell[0] : cell;
    if (value.is_string()) return value;
    if (value.is_number_integer()) return to_text(value);
    if (value.is_null() || (value.is_array() && value.empty())) return {};
    throw Error(origin,
                quoted_list({column}) +
                    (value.is_array() ? " is a list of " + counted(std::ssize(value), "value")
                                      : " is " + excerpt(to_text(value))) +
                    ", and a pair takes one text there",
                "Keep one, or map another column to that role, as in answer=NAME (--columns)");
  }

  PairText pair_in(const DataRow& row) {
    PairText pair{.origin = path_.string() + ", " + row.place};
    if (!row.fault.empty() || !row.value.is_object())
      throw Error(pair.origin, row.fault.empty() ? "it is not a JSON object" : row.fault,
                  "Mend the row, or remove it");
    const Fields names = keys_in(row.value);
    seen_.insert(names.begin(), names.end());
    for (const PairRole& role : roles_) {
      const std::optional<std::string> column = column_for(role, names);
      std::string& text = pair.*role.member;
      const bool is_prompt = role.key == "clean" || role.key == "corrupt";
      if (column && text.empty()) {
        const Json& cell = row.value[*column];
        text = text_of(role.marks_id != nullptr ? without_point(cell) : cell, *column, pair.origin);
        if (!is_prompt && is_written_out(text)) {
          throw Error(pair.origin,
                      quoted_list({*column}) + " is a list that is written out as text",
                      "Write its one item alone, or save the pairs as JSON Lines or Parquet");
        }
        if (role.key == "answer" && parse_index(text) && !text.starts_with(' '))
          numbers_under_ = *column;
        used_[*column] = role.key;
        if (role.marks_id != nullptr) pair.*role.marks_id = !text.empty();
      }
      if (!text.empty() || !is_prompt) continue;
      throw Error(pair.origin,
                  "it has nothing under " + quoted_list({column.value_or(role.names[0])}),
                  column ? "Fill it in, or remove the row"
                         : "Its columns are " + excerpt(join(names, ", ")) +
                               ". Map the one to use, as in " + role.key + "=NAME (--columns)");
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
