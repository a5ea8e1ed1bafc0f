#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/core/strings.h"

namespace residua::app {
namespace {

void run(Context& context) {
  const Vocabulary vocabulary = open_vocabulary(context.arguments().open, context.task());
  const Prompt prompt = context.encode(vocabulary, 0);
  const Index count = std::ssize(prompt.ids);
  if (context.writes()) {
    CsvWriter csv(context.arguments().output);
    csv.row("position", "id", "token", "begin", "end");
    for (Index i = 0; i < count; ++i) {
      csv.row(i, Index{prompt.ids[i]}, vocabulary.text_of(prompt.ids[i]),
              Index{prompt.ranges[i].begin}, Index{prompt.ranges[i].end});
    }
    csv.commit();
  }
  const auto json = [&] {
    Json tokens = Json::array();
    Json offsets = Json::array();
    for (Index i = 0; i < count; ++i) {
      tokens.push_back(escape_invalid_utf8(vocabulary.text_of(prompt.ids[i])));
      offsets.push_back({prompt.ranges[i].begin, prompt.ranges[i].end});
    }
    return Json{
        {"ids", prompt.ids}, {"tokens", std::move(tokens)}, {"offsets", std::move(offsets)}};
  };
  const auto text = [&] {
    std::string out = "position       id  token\n";
    for (Index i = 0; i < count; ++i) {
      out += fmt::format("{:8} {:8}  {}\n", i, prompt.ids[i],
                         token_label(vocabulary.text_of(prompt.ids[i])));
    }
    return out;
  };
  context.print({.model = context.arguments().open.model,
                 .device = context.cpu().name(),
                 .start_token = prompt.has_start_token ? vocabulary.start_token : std::nullopt},
                json, text);
}

}  // namespace

Command tokenize_command() {
  return {.name = "tokenize",
          .summary = "Split a text into tokens",
          .reads_text = true,
          .outputs = {"csv"},
          .run = run};
}

}  // namespace residua::app
