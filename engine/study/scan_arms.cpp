#include "engine/study/scan_arms.h"

#include <set>

#include <fmt/format.h>

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/locate.h"
#include "engine/checkpoint/untrained.h"
#include "engine/units/features/fit_check.h"
#include "engine/units/index/index.h"
#include "engine/units/scan/scan.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {
namespace {

// One model, for all the arms that read it.
struct WantedScan {
  OpenRequest source;
  std::string weights_hash;  // That the model must have, if an index led to it.
  std::vector<Index> layers;
  Index first_arm = 0;
  std::vector<std::string> spaces;
  std::vector<std::string*> readers;  // Where the plan is to name the index.
};

// An arm that has no space of its own may fall back on the base of the plan's.
std::string required_space(const Plan& plan, const Arm& arm) {
  return arm.space.empty() ? base_of(plan.space) : arm.space;
}

void require_space(const Checkpoint& checkpoint, const UnitSpace& space) try {
  space.require_in(checkpoint.architecture());
} catch (const Error& error) {
  throw Error(checkpoint.name + " cannot be an arm. " + error.problem(),
              "Choose another model, or other units");
}

std::optional<WantedScan> scan_for(const Plan& plan, const Arm& arm, const std::string& source) {
  WantedScan wanted{.source = {source}, .layers = plan.layers};
  const bool untrained = arm.control == Control::Untrained;
  if (!needs_scan(source)) {
    const IndexInfo info = NeuronIndex(source).info();
    if (!untrained && (arm.space.empty() || info.find(arm.space) != nullptr ||
                       (arm.space == kFeatureAlias && !info.feature_space().empty())))
      return std::nullopt;
    wanted = {info.source, untrained ? "" : info.provenance.weights_hash, info.layers};
  }
  if (std::string& model = wanted.source.model; untrained) {
    if (is_file(model) || is_folder(model)) model = fs::absolute(model).lexically_normal();
    if (!model.starts_with(kUntrainedPrefix)) model.insert(0, kUntrainedPrefix);
  }
  return wanted;
}

std::vector<WantedScan> scans_for(Plan& plan) {
  std::vector<WantedScan> scans;
  for (Arm& arm : plan.arms) {
    for (Index seed = 0; seed < arm.seeds(); ++seed) {
      const std::optional<WantedScan> own = scan_for(plan, arm, arm.index_of(seed));
      if (!own) continue;
      auto shared = std::ranges::find_if(scans, [&](const WantedScan& each) {
        return each.source == own->source && each.layers == own->layers;
      });
      if (shared == scans.end()) {
        shared = scans.insert(shared, *own);
        shared->first_arm = &arm - plan.arms.data();
      }
      shared->spaces.push_back(required_space(plan, arm));
      shared->readers.push_back(&arm.index_of(seed));
    }
  }
  return scans;
}

// The usual spaces come along with any one of them, so that the index can be browsed as any other.
std::vector<std::string> spaces_to_scan(std::vector<std::string> keys, const Architecture& a) {
  const auto is_usual = [](const std::string& key) { return traits_of(key).scanned_by_default; };
  if (std::ranges::none_of(keys, is_usual)) return keys;
  for (const UnitSpace* space : spaces_in(a)) {
    if (is_usual(space->traits().key)) keys.push_back(space->traits().key);
  }
  return keys;
}

bool can_resume(const fs::path& path, const Model& model, const ScanRequest& request) {
  if (!NeuronIndex::is_index(path)) return false;
  const IndexInfo info = NeuronIndex(path).info();
  const CorpusRequest& read = info.corpora[0].request;
  const auto same_path = [](const fs::path& a, const fs::path& b) {
    return fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal();
  };
  const std::vector<std::string> has = info.space_keys();
  return info.provenance.weights_hash == model.weights_hash &&
         info.provenance.seed == request.seed &&
         std::set(has.begin(), has.end()) ==
             std::set(request.spaces.begin(), request.spaces.end()) &&
         (request.layers.empty() ? std::ssize(info.layers) == model.architecture.n_layers
                                 : info.layers == request.layers) &&
         read.max_tokens == request.corpus.max_tokens && read.column == request.corpus.column &&
         std::ranges::equal(read.paths, request.corpus.paths, same_path);
}

// "a.2.index", or "a.2-2.index" if that is another scan's.
fs::path index_beside(const fs::path& study, Index arm, const Model& model,
                      const ScanRequest& request) {
  for (Index copy = 1;; ++copy) {
    fs::path path = fs::path(study).replace_extension(
        fmt::format("{}{}.index", arm + 1, copy == 1 ? "" : fmt::format("-{}", copy)));
    if (!is_file(path) || can_resume(path, model, request)) return path;
  }
}

}  // namespace

bool needs_scan(const std::string& source) {
  // A missing or damaged index is then reported as one, and not looked for on the hub.
  return !source.ends_with(".index") && !NeuronIndex::is_index(source);
}

void require_units(const std::string& source, const std::string& space) {
  if (is_feature_space(space)) return;
  if (needs_scan(source)) {
    if (find_locally(source)) require_space(open_checkpoint({source}), space_named(space));
  } else if (const SpaceTraits traits = traits_of(space);
             traits.scanned_by_default && NeuronIndex(source).info().find(space) == nullptr) {
    throw Error(source, fmt::format("it has no {}s{}", traits.noun, traits.qualifier),
                "Choose other units, or another index");
  }
}

void scan_arms(Plan& plan, const fs::path& study, const CorpusRequest& corpus, Devices& devices,
               const Task& task, const DictionaryRequest& dictionary,
               const std::function<void(const std::string&)>& note) {
  plan.validate();
  for (Arm& arm : plan.arms) {
    if (arm.control || !arm.space.empty() || needs_scan(arm.index)) continue;
    const IndexInfo info = NeuronIndex::info_of(arm.index);
    if (info.spaces.size() == 1 && !info.feature_space().empty()) arm.space = kFeatureAlias;
  }
  std::vector<WantedScan> scans = scans_for(plan);
  if (scans.empty()) return;
  ScanRequest request{.corpus = corpus, .seed = plan.seed};
  if (const auto other = std::ranges::find_if_not(plan.arms, needs_scan, &Arm::index);
      other != plan.arms.end()) {
    const IndexInfo info = NeuronIndex(other->index).info();
    if (corpus.paths.empty()) request.corpus = info.corpora[0].request;
    request.window = info.window;
    request.start_token = info.provenance.start_token.has_value();
  }
  if (request.corpus.paths.empty()) {
    throw Error(scans[0].source.model, "it is not a neuron index",
                "If it is a model, give text to scan it on");
  }
  // Every model is checked before any is scanned.
  for (WantedScan& wanted : scans) {
    const Checkpoint checkpoint = open_checkpoint(wanted.source, task);
    for (std::string& space : wanted.spaces) {
      if (space == kFeatureAlias && dictionary.is_given())
        space = open_dictionary(dictionary, checkpoint.architecture(), task)->key();
      require_space(checkpoint, space_named(space));
    }
  }
  for (const WantedScan& wanted : scans) {
    const Checkpoint checkpoint = open_checkpoint(wanted.source, task);
    request.source = wanted.source;
    request.spaces = spaces_to_scan(wanted.spaces, checkpoint.architecture());
    request.layers = wanted.layers;
    std::erase_if(request.layers,
                  [&](Index layer) { return layer >= checkpoint.architecture().n_layers; });
    const Workload workload =
        scan_workload(checkpoint.architecture(), checkpoint.resident_bytes, request);
    const FoldedModel model(load_model(checkpoint, devices.choose(workload).backend, task));
    if (!wanted.weights_hash.empty() && wanted.weights_hash != model.model().weights_hash) {
      throw Error(wanted.source.model, "its weights have changed since the arm's index was made",
                  "Scan it again, or name the model as the arm");
    }
    for (const std::string& space : wanted.spaces) {
      if (const DictionaryPtr own = note ? dictionary_of(space) : nullptr)
        std::ranges::for_each(
            notes_on_fit(*own, check_fit(model.model(), *own, request.start_token, task)), note);
    }
    request.index = index_beside(study, wanted.first_arm, model.model(), request);
    scan(model, request, task);
    for (std::string* reader : wanted.readers) *reader = request.index;
  }
}

}  // namespace residua::study
