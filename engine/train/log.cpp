#include "engine/train/log.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/json.h"
#include "engine/corpus/json_rows.h"

namespace residua::train {

Log read_log(const fs::path& folder) {
  const fs::path path = folder / "log.jsonl";
  if (!is_file(path)) throw Error(folder, "it has no log.jsonl, so it is not a training run", "");
  const auto damaged = [&](const DataRow& row) {
    return Error(path, row.place + " is not an entry of a training log", "");
  };
  const auto number = [](const Json& value) { return value.is_null() ? NAN : value.get<double>(); };
  Log log;
  LineReader lines(path);
  const std::unique_ptr<RowReader> rows =
      read_json_rows(lines, {.knows_names = [](const Fields&) { return true; }});
  while (const std::optional<DataRow> each = rows->next()) {
    const Json& row = each->value;
    try {
      LogEntry& entry = log.emplace_back();
      entry.step = row.at("step");
      entry.tokens = row.at("tokens");
      entry.loss = number(row.at("loss"));
      entry.held_out_loss = number(row.at("held_out_loss"));
      entry.learning_rate = number(row.at("learning_rate"));
      entry.gradient_length = number(row.at("gradient_length"));
      entry.n_heads = row.at("n_heads");
      for (const HeadScore score : kHeadScores) {
        for (const Json& value : row.at(key_of(score)))
          entry.head_scores.at(static_cast<int>(score))
              .push_back(static_cast<float>(number(value)));
      }
      for (const NeuronMeasure measure : values_of<NeuronMeasure>()) {
        if (!row.contains("neurons")) break;
        for (const Json& value : row["neurons"].at(key_of(measure)))
          entry.neurons.at(static_cast<int>(measure)).push_back(static_cast<float>(number(value)));
      }
      if (entry.n_heads < 1) throw damaged(*each);
    } catch (const Json::exception&) {
      throw damaged(*each);
    }
  }
  if (log.empty()) throw Error(path, "the log is empty", "");
  return log;
}

void write_log(const fs::path& folder, const Log& log) {
  AtomicFile file(folder / "log.jsonl");
  for (const LogEntry& entry : log) {
    Json row{{"step", entry.step},
             {"tokens", entry.tokens},
             {"loss", entry.loss},
             {"held_out_loss", entry.held_out_loss},
             {"learning_rate", entry.learning_rate},
             {"gradient_length", entry.gradient_length},
             {"n_heads", entry.n_heads}};
    for (const HeadScore score : kHeadScores) {
      Json& values = row[key_of(score)] = Json::array();
      for (const double value : entry.head_scores.at(static_cast<int>(score)))
        values.push_back(std::round(value * 1e4) / 1e4);
    }
    for (const NeuronMeasure measure : values_of<NeuronMeasure>()) {
      for (const double value : entry.neurons.at(static_cast<int>(measure)))
        row["neurons"][key_of(measure)].push_back(std::round(value * 1e4) / 1e4);
    }
    file.write(to_text(row) + "\n");
  }
  file.commit();
}

}  // namespace residua::train
