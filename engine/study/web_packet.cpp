#include "engine/study/web_packet.h"

#include <fstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/digest.h"
#include "engine/core/json_reader.h"
#include "engine/core/strings.h"
#include "engine/core/text_decoder.h"
#include "engine/study/practice.h"
#include "engine/study/web_page_sources.h"

namespace residua::study {
namespace {

constexpr Index kWebAnswersVersion = 1;
constexpr std::string_view kWebPageMark = R"(<meta name="generator" content="Residua rating page")";

Json item_on_page(Item item) {
  for (std::vector<Passage>* passages : {&item.snippets, &item.examples}) {
    for (Passage& passage : *passages) {
      for (Span& span : passage.spans) span.text = legible(span.text);
    }
  }
  return to_json(item);
}

// How a Content-Security-Policy names the one script or style sheet that it allows.
std::string policy_hash(std::string_view source) {
  constexpr std::string_view kBase64 =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  // Three hexadecimal digits make two of base 64. The last of those is only padding.
  const std::string hex = sha256(source) + "00";
  std::string digits;
  for (std::size_t at = 0; at < hex.size(); at += 3) {
    const int bits = std::stoi(hex.substr(at, 3), nullptr, 16);
    digits += kBase64[bits / 64];
    digits += kBase64[bits % 64];
  }
  digits.back() = '=';
  return "sha256-" + digits;
}

// The first bytes of a file, and its last. Zero bytes are dropped, so that UTF-16 reads as ASCII.
std::pair<std::string, std::string> both_ends_of(const fs::path& path) {
  constexpr std::streamoff kBytes = 2048;
  if (!is_file(path)) return {};
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size <= 0) return {};
  const auto read_from = [&](std::streamoff start) {
    std::string bytes(std::min(size, kBytes), '\0');
    file.seekg(start).read(bytes.data(), std::ssize(bytes));
    std::erase(bytes, '\0');
    return bytes;
  };
  return {read_from(0), read_from(size - std::min(size, kBytes))};
}

}  // namespace

std::string web_page(const PacketCover& cover, const std::vector<const Item*>& items,
                     const std::vector<Answer>& given) {
  Json packet{{"study", cover.study},
              {"key_hash", cover.key_hash},
              {"rater", cover.rater},
              {"task", name_of(cover.task)},
              {"guide_seconds", cover.guide_seconds},
              {"guesses", cover.guesses},
              {"instruction", instruction_of(cover)},
              {"guess_notice", guess_notice()},
              {"guess_question", guess_question()},
              {"items", Json::array()},
              {"practice", Json::array()},
              {"given", Json::array()}};
  for (const Item* item : items) packet["items"].push_back(item_on_page(*item));
  for (const Answer& answer : given) packet["given"].push_back(to_json(answer));
  for (const Practice& practice : practice_for(cover.task, cover.shading)) {
    packet["practice"].push_back({{"item", item_on_page(practice.item)},
                                  {"expected", to_json(practice.expected)},
                                  {"lesson", practice.lesson}});
  }
  // In ASCII with no "<", nothing in the data can end its element or start a comment.
  const std::string data =
      replace_all(packet.dump(-1, ' ', true, Json::error_handler_t::replace), "<", "\\u003c");

  // The data goes in last, so that no text in it is taken for a placeholder.
  std::string page(web_page_markup());
  page = replace_all(page, "{{style_hash}}", policy_hash(web_page_style()));
  page = replace_all(page, "{{script_hash}}", policy_hash(web_page_script()));
  page = replace_all(page, "{{style}}", web_page_style());
  page = replace_all(page, "{{script}}", web_page_script());
  return replace_all(page, "{{packet}}", data);
}

bool is_web_page(const fs::path& path) {
  return both_ends_of(path).first.find(kWebPageMark) != std::string::npos;
}

bool is_web_answers(const fs::path& path) {
  // The page writes this key first. A program that sorts the keys moves it near the end.
  const auto [start, end] = both_ends_of(path);
  std::string text = start + end;
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return text.find(R"("residua":"answers")") != std::string::npos;
}

WebAnswers read_web_answers(const fs::path& path) {
  constexpr const char* kAskForAnswers =
      "Ask the rater to press \"Download answers\" on the page, and to send that file";
  if (is_web_page(path))
    throw Error(path, "it is the rating page itself, which holds no new answers", kAskForAnswers);
  const std::string text = read_text_file(path, kMaxJsonBytes);
  Json json;
  try {
    json = parse_json(text, path);
  } catch (const Error& error) {
    throw Error(error.problem(), kAskForAnswers);
  }
  if (!json.is_object() || json.value("residua", Json()) != "answers")
    throw Error(path, "it is not a file of answers from a rating page", kAskForAnswers);

  const JsonReader reader = JsonReader::of_row(json, path);
  if (const Index version = reader.integer_in("format_version", 1, 1'000'000);
      version > kWebAnswersVersion) {
    throw Error(path,
                fmt::format("its answers are of format {}, and this Residua reads format {}",
                            version, kWebAnswersVersion),
                "Use a newer Residua");
  }
  WebAnswers read{reader.text("study"), reader.text("key_hash"), reader.text("rater")};
  const Json& answers = reader.at("answers");
  if (!answers.is_array()) throw reader.invalid("answers", "a list");
  read.answers.reserve(answers.size());
  for (const Json& each : answers) {
    const std::string source = fmt::format("{}, answer {}", path.string(), read.answers.size() + 1);
    read.answers.push_back(answer_from(each, source));
    if (const auto others = keys_not_in_answers(each); !others.empty()) {
      throw Error(source,
                  fmt::format("it has the key '{}', which the page does not write",
                              printable(excerpt(others.front()))),
                  kAskForAnswers);
    }
  }
  return read;
}

}  // namespace residua::study
