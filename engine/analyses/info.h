#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/core/csv.h"
#include "engine/core/strings.h"

namespace residua {

struct InfoAnalysis {
  static constexpr About about{"info", "Describe a model", kReadsModel, kWritesTable};
  using Facts = std::vector<std::pair<const char*, Json>>;

  void parameters(Parameters&) {}

  Facts run(Session& session) const {
    const Checkpoint& checkpoint = session.checkpoint();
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

  Provenance provenance(const Facts&, Session& session) const {
    const Checkpoint& checkpoint = session.checkpoint();
    const std::string hash = weights_hash(checkpoint.files, session.task);
    return {
        .model = checkpoint.name,
        .weights_hash = hash,
        .device = "cpu",
        .start_token = session.start_token() ? checkpoint.vocabulary.start_token : std::nullopt};
  }

  Json to_json(const Facts& facts, Session&) const {
    Json object;
    for (const auto& [key, value] : facts) object[key] = value;
    return object;
  }

  static TextTable table(const Facts& facts) {
    TextTable all;
    for (const auto& [key, value] : facts)
      all.rows.push_back({key, value.is_string() ? value.get<std::string>()
                               : value.is_null() ? "none"
                                                 : to_text(value)});
    return all;
  }

  std::string to_terminal(const Facts& facts, Session&) const { return to_text(table(facts)); }

  bool write(const Facts& facts, Session& session) const {
    CsvWriter csv(session.output);
    csv.row("key", "value");
    for (const auto& row : table(facts).rows) csv.row(row[0], row[1]);
    csv.commit();
    return true;
  }
};

}  // namespace residua
