#include "engine/study/sample.h"

#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/arm_corpus.h"
#include "engine/study/attention_checks.h"
#include "engine/study/display_check.h"
#include "engine/study/item_maker.h"
#include "engine/study/plan_text.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

constexpr Index kEnoughTokens = 1'000'000;

struct Drawing {
  Item item;
  Secret secret;
  std::vector<Index> readers;
};

void check_indexes(const Plan& plan, const NeuronIndex& first) {
  bool lacks_space = true;
  for (const Arm& arm : plan.arms) {
    std::set<std::string> weights;
    for (Index seed = 0; seed < arm.seeds(); ++seed) {
      const NeuronIndex index(arm.index_of(seed));
      require_same_text(plan, arm, index, first);
      lacks_space = lacks_space && arm.space.empty() && index.info().find(plan.space) == nullptr &&
                    !(plan.space == kFeatureAlias && !index.info().feature_space().empty());
      if (!weights.insert(index.info().provenance.weights_hash).second) {
        throw Error(fmt::format("The arm '{}' has the same weights twice", arm.name),
                    "Each seed of an arm is another trained model");
      }
    }
  }
  if (const SpaceTraits traits = traits_of(plan.space); lacks_space) {
    throw Error(fmt::format("No arm has {}s{}", traits.noun, traits.qualifier),
                "Choose a space that was scanned");
  }
}

// Those of the index that the plan allows.
std::vector<Unit> units_to_draw(const Plan& plan, const Arm& arm, const IndexInfo& info) {
  const std::string key = arm.space.empty() || arm.space == kFeatureAlias
                              ? info.nearest_to(plan.space_of(arm))
                              : arm.space;
  const IndexedSpace* space = info.find(key);
  if (space == nullptr) {
    const SpaceTraits traits = traits_of(key);
    throw Error(fmt::format("The arm '{}' has no {}s{}", arm.name, traits.noun, traits.qualifier),
                "Its index has the spaces " + printable(join(info.space_keys(), ", ")));
  }
  std::vector<Unit> units;
  for (const Index layer : space->layers) {
    if (!plan.layers.empty() && std::ranges::count(plan.layers, layer) == 0) continue;
    for (Index i = 0; i < space->size; ++i) units.push_back({space->key, layer, i});
  }
  if (units.empty()) {
    throw Error(fmt::format("The index of the arm '{}' has none of the chosen layers", arm.name),
                fmt::format("It has {}", fmt::join(space->layers, ",")));
  }
  return units;
}

// Draws one seed's share of an arm's units.
void draw_seed(const Plan& plan, Index arm, Index seed, ArmRecord& record,
               std::vector<Drawing>& drawn, const Task& task) {
  const Arm& planned = plan.arms[arm];
  const NeuronIndex index(planned.index_of(seed));
  const IndexInfo& info = index.info();
  std::vector<Unit> units = units_to_draw(plan, planned, info);
  for (const Unit& unit : units) {
    if (std::ranges::count(record.layers, unit.layer) == 0) record.layers.push_back(unit.layer);
  }
  ModelRecord& model = seed == 0 ? record : record.other_seeds.emplace_back();
  model = {info.provenance.model, info.provenance.weights_hash};
  record.has_ln = base_of(units[0].space) == kNeuronSpace && info.find(kAfterLnSpace) != nullptr;
  record.tokens = info.tokens();
  if (const std::string& space = units[0].space; seed == 0 && is_feature_space(space)) {
    std::vector<std::string> names = info.dictionary.sources;
    std::ranges::transform(names, names.begin(), short_name);
    record.dictionary = fmt::format("the dictionary {} [{}], which has {} in a layer",
                                    in_a_list(names), space, grouped(info.space(space).size));
  }

  Random(mixed(plan.seed, arm + seed * (kMostArms + 1))).shuffle(units);
  const Index wanted = (plan.neurons + planned.seeds() - 1 - seed) / planned.seeds();
  Index kept = 0;
  for (const Unit& unit : units) {
    task.report({"Drawing neurons", std::ssize(drawn), plan.neurons * std::ssize(plan.arms)});
    MadeItem made = make_item(index, plan, unit);
    record.dead += made.verdict == MadeItem::Dead ? 1 : 0;
    record.too_few_examples += made.verdict == MadeItem::TooFewExamples ? 1 : 0;
    if (made.verdict != MadeItem::Kept) continue;
    made.secret.arm = arm;
    made.secret.seed = seed;
    // In turn, so that each rater has an even share of each arm.
    std::vector<Index> readers(plan.raters_per_neuron());
    for (Index i = 0; i < std::ssize(readers); ++i)
      readers[i] = (std::ssize(drawn) + i) % std::ssize(plan.raters);
    std::ranges::sort(readers);
    drawn.push_back({std::move(made.item), std::move(made.secret), std::move(readers)});
    if (++kept == wanted) return;
  }
  throw Error(
      fmt::format("The arm '{}' has {} to rate, not {}: {} are positive in fewer than {}, "
                  "and {} have too few examples",
                  planned.name, counted(kept, "neuron"), grouped(wanted), grouped(record.dead),
                  counted(plan.least_windows, "window"), grouped(record.too_few_examples)),
      "Sample fewer neurons, or scan more text");
}

// An id comes from what the rater sees, so even with the seed it says nothing more.
void give_id(Item& item, std::uint64_t seed, std::set<std::string>& taken) {
  std::string id = std::to_string(seed) + to_text(to_json(item));
  do {
    id = sha256(id).substr(0, 12);
    // Letters alone, so that no spreadsheet takes it for a number.
    for (char& c : id) c = c <= '9' ? "ghjkmnpqrs"[c - '0'] : c;
  } while (!taken.insert(id).second);
  item.id = id;
}

std::vector<std::string> warnings_for(const Plan& plan, const Sample& sample, Index tokens) {
  std::vector<std::string> warnings;
  if (tokens < kEnoughTokens) {
    warnings.push_back(fmt::format(
        "The corpus has only {}. Below a million, a neuron's 20 strongest examples include weak "
        "firings, which makes it look less interpretable.",
        counted(tokens, "token")));
  }
  const DisplayCheck check = check_display(sample.items, sample.key.items, std::ssize(plan.arms));
  if (check.fires()) {
    warnings.push_back(finding_of(check, plan) +
                       (check.is_of_shading ? " Shading only the peak would hide this." : ""));
  }
  return warnings;
}

}  // namespace

Sample draw_sample(const Plan& plan, const Task& task) {
  plan.validate();
  const NeuronIndex first(plan.arms[0].index);
  check_indexes(plan, first);

  Sample sample;
  std::vector<Drawing> drawn;
  sample.key.arms.resize(plan.arms.size());
  for (Index arm = 0; arm < std::ssize(plan.arms); ++arm) {
    for (Index seed = 0; seed < plan.arms[arm].seeds(); ++seed)
      draw_seed(plan, arm, seed, sample.key.arms[arm], drawn, task);
  }
  for (const Index layer : plan.layers) {
    if (std::ranges::none_of(sample.key.arms, [&](const ArmRecord& arm) {
          return std::ranges::count(arm.layers, layer) > 0;
        }))
      throw Error(fmt::format("No arm's index has layer {}", layer), "Leave it out");
  }

  std::set<std::string> ids;
  for (Drawing& each : drawn) give_id(each.item, plan.seed, ids);
  std::ranges::sort(drawn, {}, [](const Drawing& each) { return each.item.id; });
  for (Drawing& each : drawn) {
    sample.items.push_back(std::move(each.item));
    sample.readers.push_back(each.readers);
    sample.key.items.push_back(each.secret);
  }
  for (AttentionCheck& check : make_attention_checks(first, plan)) {
    give_id(check.item, plan.seed, ids);
    sample.items.push_back(std::move(check.item));
    std::vector<Index>& everyone = sample.readers.emplace_back(plan.raters.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    sample.key.checks.push_back(check.right);
  }
  sample.corpus = corpus_of(first.info());
  sample.warnings = warnings_for(plan, sample, first.info().tokens());
  return sample;
}

}  // namespace residua::study
