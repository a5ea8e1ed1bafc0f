#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/core/strings.h"

namespace residua::app {
namespace {

using Facts = std::vector<std::pair<const char*, Json>>;

Facts facts_of(const Checkpoint& checkpoint) {
  const Architecture& a = checkpoint.architecture();
  const auto& start = checkpoint.vocabulary.start_token;
  const auto path = [](const fs::path& file) {
    return file.empty() ? Json() : Json(printable(file.string()));
  };
  return {{"family", a.family},
          {"architecture", describe(a)},
          {"n_layers", a.n_layers},
          {"n_heads", a.n_heads},
          {"n_kv_heads", a.n_kv_heads},
          {"d_model", a.d_model},
          {"d_head", a.d_head},
          {"d_mlp", a.d_mlp},
          {"d_vocab", a.d_vocab},
          {"n_ctx", a.n_ctx},
          {"parameters", checkpoint.parameters},
          {"memory_bytes", checkpoint.resident_bytes},
          {"start_token", start ? Json(*start) : Json()},
          {"weights", path(checkpoint.files.path)},
          {"tokenizer", path(checkpoint.tokenizer_path)}};
}

std::string plain(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "none" : to_text(value);
}

void run(Context& context) {
  const Checkpoint checkpoint = context.open();
  const Facts facts = facts_of(checkpoint);
  if (context.writes()) {
    CsvWriter csv(context.arguments().output);
    csv.row("key", "value");
    for (const auto& [key, value] : facts) csv.row(key, plain(value));
    csv.commit();
  }
  const Provenance provenance{
      .model = checkpoint.name,
      .weights_hash =
          context.arguments().json ? weights_hash(checkpoint.files, context.task()) : "",
      .device = context.cpu().name(),
      .start_token = context.arguments().no_bos ? std::nullopt : checkpoint.vocabulary.start_token};
  const auto json = [&] {
    Json object;
    for (const auto& [key, value] : facts) object[key] = value;
    return object;
  };
  const auto text = [&] {
    std::string out;
    for (const auto& [key, value] : facts) out += fmt::format("{:<14}{}\n", key, plain(value));
    return out;
  };
  context.print(provenance, json, text);
}

}  // namespace

Command info_command() {
  return {.name = "info", .summary = "Describe a model", .outputs = {"csv"}, .run = run};
}

}  // namespace residua::app
