#include "engine/study/key.h"

#include <nlohmann/json.hpp>

namespace residua::study {

// The names of these fields are their keys in a study's file.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, model, weights_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArmRecord, model, weights_hash, layers, has_ln, tokens, dead,
                                   too_few_examples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckAnswer, interpretable, intruder)

Json to_json(const Key& key) {
  Json json{{"arms", key.arms}, {"items", Json::array()}, {"checks", key.checks}};
  for (std::size_t i = 0; i < key.arms.size(); ++i) {
    json["arms"][i]["other_seeds"] = key.arms[i].other_seeds;
    if (!key.arms[i].dictionary.empty()) json["arms"][i]["dictionary"] = key.arms[i].dictionary;
  }
  for (const Secret& item : key.items) {
    Json examples = Json::array();
    for (const Drawn& each : item.examples)
      examples.push_back({each.after_ln, each.share, each.rank});
    json["items"].push_back({{"arm", item.arm},
                             {"seed", item.seed},
                             {"space", item.unit.space},
                             {"layer", item.unit.layer},
                             {"index", item.unit.index},
                             {"intruder", item.intruder},
                             {"one_token", item.one_token.value_or(false)},
                             {"examples", examples}});
  }
  return json;
}

// Format 1 names no spaces. Seeds, ranks, checks and `one_token` came with format 3.
Key key_from(const Json& json) {
  Key key;
  for (const Json& stored : json.at("arms")) {
    ArmRecord& arm = key.arms.emplace_back(stored.get<ArmRecord>());
    stored.value("other_seeds", Json::array()).get_to(arm.other_seeds);
    arm.dictionary = stored.value("dictionary", "");
  }
  for (const Json& stored : json.at("items")) {
    Secret& item = key.items.emplace_back();
    item.arm = stored.at("arm");
    item.seed = stored.value("seed", Index{0});
    item.unit.space = stored.value("space", kNeuronSpace);
    item.unit.layer = stored.at("layer");
    item.unit.index = stored.at("index");
    item.intruder = stored.at("intruder");
    if (stored.contains("one_token")) item.one_token = stored.at("one_token").get<bool>();
    for (const Json& each : stored.at("examples"))
      item.examples.push_back(
          {each.at(0), each.at(1), each.size() > 2 ? each[2].get<double>() : NAN});
  }
  json.value("checks", Json::array()).get_to(key.checks);
  return key;
}

}  // namespace residua::study
