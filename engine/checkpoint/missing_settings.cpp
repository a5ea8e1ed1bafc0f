#include "engine/checkpoint/missing_settings.h"

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

std::string keys_of(const std::vector<Question>& questions) {
  std::vector<std::string> keys;
  keys.reserve(questions.size());
  for (const Question& question : questions) keys.push_back(question.key);
  return join(keys, ", ");
}

std::string template_for(const std::vector<Question>& questions) {
  std::vector<std::string> entries;
  for (const Question& question : questions) {
    const std::string value = !question.choices.empty() ? join(question.choices, " | ")
                              : question.usual.empty()  ? "NUMBER"
                                                        : question.usual;
    entries.push_back(fmt::format(R"("{}": {})", question.key, value));
  }
  return "{" + join(entries, ", ") + "}";
}

}  // namespace

MissingSettings::MissingSettings(const std::string& source, std::string settled,
                                 std::vector<Question> questions)
    : Error(source,
            fmt::format("no config gives {}, which the tensors do not show (they show {})",
                        keys_of(questions), settled),
            fmt::format(
                "Name the model's config.json with --config, or answer in place: --config '{}'",
                template_for(questions))),
      settled_(std::move(settled)),
      questions_(std::move(questions)) {}

}  // namespace residua
