#include "tests/support/studies.h"

#include <nlohmann/json.hpp>

#include "engine/core/random.h"

namespace residua::test {

std::string word_corpus(Index documents, std::uint64_t seed) {
  constexpr std::array kWords{"the", "cat",  "sat",   "on",  "a",   "mat,", "naïve",
                              "🦙",  "<b>",  "=sum",  "and", "ran", "off.", "one\n",
                              "two", "head", "token", "of",  "it",  "is"};
  Random random(seed);
  std::string lines;
  for (Index document = 0; document < documents; ++document) {
    std::string text = "So";
    for (Index left = 4 + random.below(12); left > 0; --left)
      text += std::string(" ") + kWords.at(random.below(std::ssize(kWords)));
    lines += Json{{"text", text}}.dump() + "\n";
  }
  return lines;
}

fs::path relu_model(Sandbox& sandbox, float scale) {
  fs::path model = sandbox.text_model();
  patch_json(model / "config.json", R"({"activation_function": "relu"})");
  Arrays arrays = read_arrays(model / "model.safetensors");
  for (auto& [name, array] : arrays) {
    const bool reads = name.find("mlp.c_fc") != name.npos;
    if (!reads && !name.ends_with("mlp.c_proj.weight")) continue;
    for (float& value : array.values) value *= reads ? scale : 1 / scale;
  }
  write_arrays(model / "model.safetensors", arrays);
  return model;
}

study::Key peek_at_key(const fs::path& study) {
  const std::string bytes = bytes_of(study);
  const std::size_t start = bytes.rfind('\n', bytes.find(R"("event":"key")")) + 1;
  return study::key_from(
      Json::parse(bytes.substr(start, bytes.find('\n', start) - start))["entry"]["key"]);
}

fs::path answer_all(const fs::path& study, Index rater, const fs::path& folder,
                    const std::function<study::Answer(const study::Item&)>& answer) {
  fs::path path = study::Study(study).write_packet(folder, rater);
  study::Packet packet(path, study::Journal::Access::Append);
  std::vector<study::Answer> answers;
  for (const study::Item& item : packet.items()) answers.emplace_back(answer(item)).id = item.id;
  packet.record(answers);
  return path;
}

}  // namespace residua::test
