#include "engine/study/item.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::study {
namespace {

constexpr std::size_t kLongestWords = 4000;
constexpr std::size_t kMostPassages = 100;

Json packed(const std::vector<Passage>& passages) {
  Json list = Json::array();
  for (const Passage& passage : passages) {
    Json texts = Json::array();
    std::string shades;
    for (const Span& span : passage.spans) {
      texts.push_back(span.text);
      shades += static_cast<char>('0' + span.shade);
    }
    list.push_back({{"texts", std::move(texts)},
                    {"shades", shades},
                    {"marked", passage.marked},
                    {"first", passage.first},
                    {"last", passage.last}});
  }
  return list;
}

bool unpack(const Json& list, std::vector<Passage>& passages) {
  for (const Json& stored : list) {
    Passage& passage = passages.emplace_back();
    const auto& shades = stored.at("shades").get_ref<const std::string&>();
    passage.spans.resize(shades.size());
    for (std::size_t i = 0; i < shades.size(); ++i) {
      passage.spans[i].text = stored.at("texts").at(i);
      passage.spans[i].shade = std::clamp(shades[i] - '0', 0, kFullShade);
    }
    passage.marked = stored.at("marked");
    passage.first = stored.at("first");
    passage.last = stored.at("last");
    if (passage.first < 0 || passage.first > passage.marked || passage.marked > passage.last ||
        passage.last >= std::ssize(shades))
      return false;
  }
  return passages.size() <= kMostPassages;
}

Json spelled_out(const std::vector<Passage>& passages) {
  Json list = Json::array();
  for (const Passage& passage : passages) {
    Json spans = Json::array();
    std::string text;
    for (Index i = passage.first; i <= passage.last; ++i) {
      spans.push_back({{"text", passage.spans[i].text}, {"shade", passage.spans[i].shade}});
      text += passage.spans[i].text;
    }
    list.push_back(
        {{"text", text}, {"spans", std::move(spans)}, {"marked", passage.marked - passage.first}});
  }
  return list;
}

}  // namespace

TaskKind task_named(const std::string& name) {
  if (const auto task = from_key<TaskKind>(name)) return *task;
  throw Error(fmt::format("There is no task '{}'", printable(excerpt(name))),
              "The tasks are " + join(keys_of<TaskKind>(), ", "));
}

Shading shading_named(const std::string& name) {
  if (const auto shading = from_key<Shading>(name)) return *shading;
  throw Error(fmt::format("There is no shading '{}'", printable(excerpt(name))),
              "Choose " + join(keys_of<Shading>(), " or "));
}

std::string first_instruction(TaskKind task) {
  if (task == TaskKind::Intruder) {
    return "Each item shows five snippets. In four, one neuron fires strongly on the marked token. "
           "In the fifth it is silent, and the shading is a decoy. Pick the one that does not "
           "belong. If you cannot tell, guess.";
  }
  const std::string rating =
      "Each item shows the text on which one neuron fires most strongly: the redder a token, the "
      "stronger the firing. Call the neuron interpretable if one rule, which you could put into "
      "words, explains at least 80% of the strongest firings. The rule may concern the marked "
      "token, its context, or both.";
  return task == TaskKind::Rating
             ? rating
             : rating +
                   " If there is a rule, state it. You are then shown more snippets, with no "
                   "shading: say of each whether its marked token fits your rule.";
}

std::string default_instruction(TaskKind task, Shading shading) {
  std::string text = first_instruction(task);
  if (shading == Shading::Peak) {
    text = replace_all(text, ": the redder a token, the stronger the firing",
                       ", with the token of each firing marked");
    text = replace_all(text, "the shading is a decoy", "the mark is a decoy");
    text = replace_all(text, ", with no shading:", ":");
  }
  text += " A token is often only a piece of a word, such as “urn” in “return”.";
  return task == TaskKind::Intruder ? text : text + " “Always this same token” counts as a rule.";
}

std::string guess_notice() {
  return "After each item you are asked to guess which group it is from. This measures whether the "
         "groups can be told apart, so “Don't know” is a good answer when you have no idea.";
}

std::string guess_question() { return "Which group do you think this item is from?"; }

std::string legible(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(' ', at), text.size());
    shown += token_label(text.substr(at, end - at));
    if (end < text.size()) shown += ' ';
    at = end + 1;
  }
  return shown;
}

std::string shaded_line(const Passage& passage, Shading shading) {
  std::string line;
  for (Index i = passage.first; i <= passage.last; ++i) {
    const Span& span = passage.spans[i];
    std::string text = legible(span.text);
    if (span.shade > 0 && shading == Shading::Graded) text += fmt::format("|{}", span.shade);
    line += i == passage.marked ? fmt::format("⟦{}⟧", text)
            : span.shade > 0    ? fmt::format("⟨{}⟩", text)
                                : text;
  }
  return line;
}

std::string printable_lines(std::string_view text) {
  const std::size_t end = text.find('\n');
  if (end == text.npos) return printable(text);
  return printable(text.substr(0, end)) + "\n" + printable_lines(text.substr(end + 1));
}

Json to_json(const Item& item) {
  return {
      {"id", item.id}, {"snippets", packed(item.snippets)}, {"examples", packed(item.examples)}};
}

std::optional<Item> item_from(const Json& json) {
  Item item;
  item.id = json.at("id");
  if (!unpack(json.at("snippets"), item.snippets) || !unpack(json.at("examples"), item.examples) ||
      item.snippets.empty())
    return std::nullopt;
  return item;
}

Json readable_json(const Item& item) {
  Json json{{"id", item.id}, {"snippets", spelled_out(item.snippets)}};
  if (!item.examples.empty()) json["examples"] = spelled_out(item.examples);
  return json;
}

bool Answer::says_the_same_as(const Answer& other) const {
  const auto content = [](const Answer& a) {
    return std::tie(a.id, a.interpretable, a.rule, a.fits, a.intruder, a.skipped, a.guess, a.by);
  };
  return content(*this) == content(other);
}

Json to_json(const Answer& answer) {
  Json json{{"id", answer.id}, {"time", answer.time}};
  if (answer.interpretable) json["interpretable"] = *answer.interpretable;
  if (!answer.rule.empty()) json["rule"] = answer.rule;
  if (!answer.fits.empty()) json["fits"] = answer.fits;
  if (answer.intruder) json["intruder"] = *answer.intruder;
  if (answer.skipped) json["skip"] = *answer.skipped;
  if (answer.guess) json["guess"] = *answer.guess;
  if (!answer.by.empty()) json["by"] = answer.by;
  if (std::isfinite(answer.seconds)) json["seconds"] = answer.seconds;
  return json;
}

Answer answer_from(const Json& json, const std::string& source) {
  constexpr const char* kShape = R"(An answer is like {"id": "…", "interpretable": true})";
  if (!json.is_object()) throw Error(source, "it is not a JSON object", kShape);
  const auto read = [&]<class T>(const char* key, bool (Json::*is)() const, const char* kind,
                                 T& into) {
    const auto found = json.find(key);
    if (found == json.end() || found->is_null()) return;
    try {
      if (((*found).*is)()) {
        if constexpr (requires { into.has_value(); }) {
          into = found->get<typename T::value_type>();
        } else {
          found->get_to(into);
        }
        return;
      }
    } catch (const Json::type_error&) {
      throw Error(source, fmt::format("'{}' must be {}", key, kind), kShape);
    }
    throw Error(source, fmt::format("'{}' must be {}", key, kind), kShape);
  };
  Answer answer;
  read("id", &Json::is_string, "text", answer.id);
  read("interpretable", &Json::is_boolean, "true or false", answer.interpretable);
  read("rule", &Json::is_string, "text", answer.rule);
  read("fits", &Json::is_array, "a list of true and false", answer.fits);
  read("intruder", &Json::is_number_integer, "a whole number", answer.intruder);
  read("skip", &Json::is_string, "the reason, as text", answer.skipped);
  read("guess", &Json::is_string, "text", answer.guess);
  read("by", &Json::is_string, "text", answer.by);
  read("seconds", &Json::is_number, "a number", answer.seconds);
  read("time", &Json::is_string, "text", answer.time);
  if (answer.id.empty()) throw Error(source, "it has no 'id'", kShape);
  return answer;
}

std::vector<std::string> keys_not_in_answers(const Json& json) {
  constexpr std::array kKeys{"id",   "interpretable", "rule", "fits",    "intruder",
                             "skip", "guess",         "by",   "seconds", "time"};
  std::vector<std::string> others;
  for (const auto& item : json.items()) {
    if (std::ranges::count(kKeys, item.key()) == 0) others.push_back(item.key());
  }
  return others;
}

std::string fault_in(const Answer& answer, const Item& item, TaskKind task,
                     const std::vector<std::string>& guesses) {
  if (std::max({answer.rule.size(), answer.skipped.value_or("").size(), answer.by.size()}) >
      kLongestWords)
    return fmt::format("its words are past the limit of {} bytes", grouped(kLongestWords));
  if (answer.seconds < 0) return "its 'seconds' are negative";
  if (answer.guess && !answer.guess->empty() && std::ranges::count(guesses, *answer.guess) == 0) {
    return guesses.empty() ? "this study asks for no 'guess'"
                           : "its 'guess' must be one of " + join(guesses, ", ") + ", or empty";
  }
  if (answer.skipped) {
    if (answer.interpretable || answer.intruder || !answer.fits.empty())
      return "it both skips and answers";
    return trimmed(*answer.skipped).empty() ? "a skip needs a reason" : "";
  }
  if (task == TaskKind::Intruder) {
    const Index choice = answer.intruder.value_or(-1);
    return choice >= 0 && choice < std::ssize(item.snippets) && !answer.interpretable
               ? ""
               : fmt::format("this task needs only 'intruder', from 0 to {}",
                             item.snippets.size() - 1);
  }
  if (!answer.interpretable || answer.intruder)
    return "this task needs 'interpretable', true or false";
  const std::size_t marks = *answer.interpretable ? item.examples.size() : 0;
  if (answer.fits.size() != marks) {
    return marks == 0 ? "'fits' goes only with a rule, in the spectrum task"
                      : fmt::format("'fits' needs true or false for each of {} examples", marks);
  }
  return marks > 0 && trimmed(answer.rule).empty() ? "this task needs the 'rule' in words" : "";
}

}  // namespace residua::study
