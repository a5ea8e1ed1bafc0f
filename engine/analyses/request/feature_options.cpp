#include "engine/analyses/request/feature_options.h"

#include "engine/core/strings.h"
#include "engine/model/spelling.h"
#include "engine/units/features/dictionary.h"
#include "engine/units/index/index.h"

namespace residua {
namespace {

constexpr const char* kByFeature = "by-feature";

// The one value of a parameter; empty if there is no such parameter, or it is a list.
std::string text_given(const Parameters& all, const char* key) {
  const Parameter* own = all.find(key);
  return own != nullptr && own->get().is_string() ? own->get().get<std::string>() : "";
}

bool has_feature_among(const Parameter& parameter) {
  return std::ranges::any_of(parameter.values(), [](const Json& value) {
    return names_a_feature(value.get<std::string>());
  });
}

const NeuronIndex* index_among(const Parameters& all, Session& session) {
  for (const char* key : {"index", "model"}) {
    const std::string path = text_given(all, key);
    if (!path.empty() && is_file(path) && NeuronIndex::is_index(path)) return &session.index(path);
  }
  return nullptr;
}

void use_key(const Parameters& all, const std::string& key) {
  if (const std::string space = text_given(all, "space"); space == kFeatureAlias) {
    all.find("space")->write(key);
  } else if (is_feature_space(space) && space != key) {
    throw Error("The space " + excerpt(space) + " is of another dictionary than this one, " + key,
                "Name the dictionary that it came from, with the same settings, or give --space "
                "feature to use this one");
  }
  for (const Parameter& each : all) {
    if (!each.names_parts || each.key == "neuron" || !has_feature_among(each)) continue;
    Json value = each.get();
    for (Json& item : value) item = with_feature_space(item.get<std::string>(), key);
    each.write(value);
  }
}

}  // namespace

void list_by_feature(Parameters& p, bool& by_feature) {
  p(kByFeature, by_feature, "Split it by the features of --dictionary");
}

bool asks_for_features(const Parameters& all) {
  return std::ranges::any_of(all, [](const Parameter& each) {
    if (each.key == kByFeature) return each.get().get<bool>();
    if (each.key == "space")
      return each.get().is_string() && is_feature_space(each.get().get<std::string>());
    return (each.names_parts || each.key == "neuron") && has_feature_among(each);
  });
}

bool resolve_features(const Parameters& all, const Reads& reads, Session& session) {
  const bool is_given = session.inputs.dictionary.is_given();
  const NeuronIndex* index = index_among(all, session);
  const std::string indexed = index != nullptr ? index->info().feature_space() : "";
  const bool asks = reads.dictionary || asks_for_features(all);
  if (text_given(all, "space") == kNeuronSpace) {
    const Parameter* unit = all.find("neuron");
    if ((unit != nullptr && has_feature_among(*unit)) || (is_given && !asks) ||
        (!indexed.empty() && index->info().spaces.size() == 1))
      all.find("space")->write(kFeatureAlias);
  } else if (const Parameter* split = all.find(kByFeature); split != nullptr && is_given && !asks) {
    split->write(true);
  }
  if (!reads.dictionary && !asks_for_features(all)) {
    if (!is_given) return false;
    // A misspelt feature is better reported as that.
    if (reads.interventions) session.interventions();

    throw UsageError(
        "--dictionary is given, but nothing here asks for its features. Name one, as in "
        "--intervene zero:L8F123, or leave it out");
  }
  const bool reads_model =
      reads.model && !(index != nullptr && index->path() == text_given(all, "model"));
  if (reads_model) {
    if (!is_given && !indexed.empty()) session.inputs.dictionary = dictionary_named_by(*index);
    use_key(all, session.dictionary()->key());
  } else if (!indexed.empty()) {
    use_key(all, indexed);
  }
  return true;
}

DictionaryRequest dictionary_named_by(const NeuronIndex& index) {
  for (const std::string& source : index.info().dictionary.sources) {
    if (source.starts_with('/') && !is_folder(source) && !is_file(source))
      throw Error(index.path(), "its dictionary is no longer at " + printable(source),
                  "Say where it is now with --dictionary");
  }
  return index.info().dictionary;
}

Json dictionary_json(const Dictionary& dictionary) {
  const CoderFile& first = dictionary.files().first();
  Json sites = Json::array();
  for (const Site site : dictionary.sites()) sites.push_back(site.name());
  return {{"key", dictionary.key()},
          {"format", first.format},
          {"architecture", key_of(first.sparsity)},
          {"transcoder", first.is_transcoder()},
          {"features", first.features()},
          {"k", first.k > 0 ? Json(first.k) : Json()},
          {"sites", sites},
          {"centred", first.output.centred}};
}

}  // namespace residua
