#include "engine/study/sample.h"

#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/item_maker.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

constexpr Index kEnoughTokens = 1'000'000;

std::string corpus_names(const IndexInfo& info) {
  std::set<std::string> names;
  for (const Coverage& corpus : info.corpora) {
    for (const fs::path path : corpus.request.paths)
      names.insert(
          printable((path.has_filename() ? path : path.parent_path()).filename().string()));
  }
  std::vector<std::string> listed(names.begin(), names.end());
  listed.resize(std::min<std::size_t>(listed.size(), 3));
  return join(listed, ", ") +
         (names.size() > 3 ? fmt::format(" and {} more", names.size() - 3) : "");
}

// Each index's windows, as "which of them, of which text".
auto windows_of(const IndexInfo& info) {
  std::set<std::pair<std::string, std::vector<bool>>> all;
  for (const Coverage& corpus : info.corpora) all.emplace(corpus.fingerprint, corpus.done);
  return all;
}

// Throws if the text alone would tell the two apart.
void check_match(const Plan& plan, const Arm& arm, const NeuronIndex& index,
                 const NeuronIndex& first) {
  const IndexInfo& a = first.info();
  const IndexInfo& b = index.info();
  const auto refuse = [&](const std::string& what, const std::string& remedy) {
    throw Error(fmt::format("The arms '{}' and '{}' {}, so a rater could tell them apart",
                            plan.arms[0].name, arm.name, what),
                remedy);
  };
  const std::string other_text =
      fmt::format("were scanned on different text ({} of {}, and {} of {})", a.summary(),
                  corpus_names(a), b.summary(), corpus_names(b));
  // Models pad their vocabularies to different sizes.
  const auto [ours, theirs] = std::ranges::mismatch(first.token_texts(), index.token_texts());
  const bool same_tokens = ours == first.token_texts().end() || theirs == index.token_texts().end();
  const bool same_cuts =
      a.window == b.window && a.provenance.start_token == b.provenance.start_token;
  if (same_tokens && same_cuts) {
    if (windows_of(a) == windows_of(b)) return;
    refuse(other_text,
           "Scan each model to the end of the same corpus, with the same limit on tokens");
  }
  if (!plan.whole_words) {
    refuse(same_tokens ? "differ in their windows or start tokens" : "have different tokenizers",
           "Scan them alike, or shade whole words (--whole-words), which the report records");
  }
  // Tokens cannot be compared here, so the files' names and their documents stand for the text.
  if (corpus_names(a) != corpus_names(b) || a.documents() != b.documents() || !a.is_complete() ||
      !b.is_complete()) {
    refuse(other_text, "Scan each model on the whole of the same corpus, with no limit on tokens");
  }
}

struct Drawing {
  Item item;
  Secret secret;
  std::vector<Index> readers;
};

ArmRecord draw_arm(const Plan& plan, Index arm, const NeuronIndex& index,
                   std::vector<Drawing>& drawn, const Task& task) {
  const IndexInfo& info = index.info();
  const std::string& name = plan.arms[arm].name;
  const IndexedSpace* space = info.find(info.nearest_to(plan.space));
  if (space == nullptr) {
    const SpaceTraits traits = traits_of(base_of(plan.space));
    throw Error(fmt::format("The arm '{}' has no {}s{}", name, traits.noun, traits.qualifier),
                "Its index has the spaces " + printable(join(info.space_keys(), ", ")));
  }
  ArmRecord record{info.provenance.model, info.provenance.weights_hash};
  record.has_ln = base_of(plan.space) == kNeuronSpace && info.find(kAfterLnSpace) != nullptr;
  record.tokens = info.tokens();
  std::vector<Unit> neurons;
  for (const Index layer : space->layers) {
    if (!plan.layers.empty() && std::ranges::count(plan.layers, layer) == 0) continue;
    record.layers.push_back(layer);
    for (Index i = 0; i < space->size; ++i) neurons.push_back({space->key, layer, i});
  }
  if (neurons.empty()) {
    throw Error(fmt::format("The index of the arm '{}' has none of the chosen layers", name),
                fmt::format("It has {}", fmt::join(space->layers, ",")));
  }
  Random(mixed(plan.seed, arm)).shuffle(neurons);
  Index kept = 0;
  for (const Unit& neuron : neurons) {
    task.report({"Drawing neurons", std::ssize(drawn), plan.neurons * std::ssize(plan.arms)});
    MadeItem made = make_item(index, plan, neuron);
    record.dead += made.verdict == MadeItem::Dead ? 1 : 0;
    record.too_few_examples += made.verdict == MadeItem::TooFewExamples ? 1 : 0;
    if (made.verdict != MadeItem::Kept) continue;
    made.secret.arm = arm;
    // In turn, so that each rater has an even share of each arm.
    std::vector<Index> readers(plan.raters_per_neuron());
    for (Index i = 0; i < std::ssize(readers); ++i)
      readers[i] = (std::ssize(drawn) + i) % std::ssize(plan.raters);
    std::ranges::sort(readers);
    drawn.push_back({std::move(made.item), std::move(made.secret), std::move(readers)});
    if (++kept == plan.neurons) return record;
  }
  throw Error(
      fmt::format("The arm '{}' has {} to rate, not {}: {} are positive in fewer than {}, "
                  "and {} have too few examples",
                  name, counted(kept, "neuron"), grouped(plan.neurons), grouped(record.dead),
                  counted(plan.least_windows, "window"), grouped(record.too_few_examples)),
      "Sample fewer neurons, or scan more text");
}

}  // namespace

// The names of these fields are their keys in a study's file.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArmRecord, model, weights_hash, layers, has_ln, tokens, dead,
                                   too_few_examples)

Json to_json(const Key& key) {
  Json json{{"arms", key.arms}, {"items", Json::array()}};
  for (const Secret& item : key.items) {
    Json examples = Json::array();
    for (const Drawn& each : item.examples) examples.push_back({each.after_ln, each.share});
    json["items"].push_back({{"arm", item.arm},
                             {"space", item.unit.space},
                             {"layer", item.unit.layer},
                             {"index", item.unit.index},
                             {"intruder", item.intruder},
                             {"examples", examples}});
  }
  return json;
}

Key key_from(const Json& json) {
  Key key;
  json.at("arms").get_to(key.arms);
  for (const Json& stored : json.at("items")) {
    Secret& item = key.items.emplace_back();
    item.arm = stored.at("arm");
    item.unit.space = stored.value("space", kNeuronSpace);  // Format 1 names none.
    item.unit.layer = stored.at("layer");
    item.unit.index = stored.at("index");
    item.intruder = stored.at("intruder");
    for (const Json& each : stored.at("examples"))
      item.examples.push_back({each.at(0), each.at(1)});
  }
  return key;
}

Sample draw_sample(const Plan& plan, const Task& task) {
  plan.validate();
  const NeuronIndex first(plan.arms[0].index);
  bool has_space = false;
  for (const Arm& arm : plan.arms) {
    const NeuronIndex index(arm.index);
    check_match(plan, arm, index, first);
    has_space = has_space || index.info().find(plan.space) != nullptr;
  }
  if (const SpaceTraits traits = traits_of(plan.space); !has_space) {
    throw Error(fmt::format("No arm has {}s{}", traits.noun, traits.qualifier),
                "Choose a space that was scanned");
  }

  Sample sample;
  std::vector<Drawing> drawn;
  for (Index arm = 0; arm < std::ssize(plan.arms); ++arm)
    sample.key.arms.push_back(draw_arm(plan, arm, NeuronIndex(plan.arms[arm].index), drawn, task));

  // An id comes from what the rater sees, so even with the seed it says nothing more.
  std::map<std::string, Drawing*> by_id;
  for (Drawing& each : drawn) {
    std::string id = std::to_string(plan.seed) + to_text(to_json(each.item));
    do {
      id = sha256(id).substr(0, 12);
      // Letters alone, so that no spreadsheet takes it for a number.
      for (char& c : id) c = c <= '9' ? "ghjkmnpqrs"[c - '0'] : c;
    } while (!by_id.emplace(id, &each).second);
    each.item.id = id;
  }
  for (const auto& [id, each] : by_id) {
    sample.items.push_back(std::move(each->item));
    sample.readers.push_back(each->readers);
    sample.key.items.push_back(each->secret);
  }

  const IndexInfo& info = first.info();
  sample.corpus = fmt::format("{} ({}, read in windows of {})", corpus_names(info), info.summary(),
                              info.window);
  if (info.tokens() < kEnoughTokens) {
    sample.warnings.push_back(fmt::format(
        "The corpus has only {}. Below a million, a neuron's 20 strongest examples include weak "
        "firings, which makes it look less interpretable.",
        counted(info.tokens(), "token")));
  }
  for (const Index layer : plan.layers) {
    if (std::ranges::none_of(sample.key.arms, [&](const ArmRecord& arm) {
          return std::ranges::count(arm.layers, layer) > 0;
        }))
      throw Error(fmt::format("No arm's index has layer {}", layer), "Leave it out");
  }
  return sample;
}

}  // namespace residua::study
