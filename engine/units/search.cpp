#include "engine/units/search.h"

#include <algorithm>

#include <utf8proc.h>

#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"

namespace residua {
namespace {

// Nothing for a unit that is not found.
using Score = std::function<std::optional<float>(const UnitSummary&)>;

std::string lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    lower += next.valid ? to_utf8(utf8proc_tolower(static_cast<utf8proc_int32_t>(next.value)))
                        : std::string(1, text[0]);
    text.remove_prefix(next.length);
  }
  return lower;
}

Score by_name(const std::string& text, const std::string& space, const Labels& labels) {
  const std::string wanted = lower_case(trimmed(text));
  if (wanted.empty()) return [](const UnitSummary&) { return NAN; };
  // "9", "9." and "L9" each stand for a whole layer.
  std::string_view number = wanted;
  if (number.starts_with('l')) number.remove_prefix(1);
  if (number.ends_with('.') || number.ends_with('n') || number.ends_with('h') ||
      number.ends_with('f'))
    number.remove_suffix(1);
  return [wanted, layer = parse_index(number), named = Unit::named(space, wanted),
          base = base_of(space), &labels](const UnitSummary& unit) {
    const auto label = labels.find({base, unit.id.layer, unit.id.index});
    const bool found = unit.id == named || unit.id.layer == layer ||
                       (label != labels.end() &&
                        lower_case(label->second.label + "\n" + label->second.note).find(wanted) !=
                            std::string::npos);
    return found ? std::optional(NAN) : std::nullopt;
  };
}

Score by_peaks(const std::string& text, const NeuronIndex* index) {
  if (index == nullptr) throw Error("This search needs an index", "Scan a corpus");
  const auto plain = [](std::string_view token) {
    return lower_case(trimmed(token).empty() ? token : trimmed(token));
  };
  const std::string wanted = plain(text);
  std::vector<bool> matches(index->token_texts().size());
  for (std::size_t id = 0; id < matches.size(); ++id)
    matches[id] = plain(index->token_texts()[id]) == wanted;
  return [matches](const UnitSummary& unit) {
    const auto count = std::ranges::count_if(unit.peaks, [&](TokenId id) { return matches[id]; });
    return count > 0 && unit.max > 0 ? std::optional(static_cast<float>(count)) : std::nullopt;
  };
}

Score by_promotion(const std::string& text, const std::string& space, const FoldedModel* model,
                   const Task& task) {
  if (model == nullptr) throw Error("This search needs the index's model", "Open it");
  const TokenId token = single_token(model->model().vocabulary, text);
  return [weights = token_promotion(*model, space, token, task)](const UnitSummary& unit) {
    return std::optional(weights.at(unit.id.layer).at(unit.id.index));
  };
}

}  // namespace

std::vector<FoundUnit> find_units(std::span<const UnitSummary> units, const UnitSearch& search,
                                  const NeuronIndex* index, const FoldedModel* model,
                                  const Labels& labels, const Task& task) {
  if (units.empty()) return {};
  const std::string& space = units[0].id.space;
  const Score any = by_name("", space, labels);
  const Score named = by_name(search.name, space, labels);
  const Score fires = search.fires_on.empty() ? any : by_peaks(search.fires_on, index);
  const Score promotes =
      search.promotes.empty() ? any : by_promotion(search.promotes, space, model, task);
  std::vector<FoundUnit> found;
  for (const UnitSummary& unit : units) {
    const std::optional<float> peaks = fires(unit);
    const float weight = promotes(unit).value_or(NAN);
    if (!named(unit) || !peaks || (!search.fires_on.empty() && weight <= 0)) continue;
    found.push_back({&unit, search.promotes.empty() ? *peaks : weight, *peaks});
  }
  return found;
}

}  // namespace residua
