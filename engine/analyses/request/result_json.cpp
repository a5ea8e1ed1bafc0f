#include "engine/analyses/request/result_json.h"

#include <charconv>
#include <set>

#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua {

double tidy(float value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  double wide = value;
  std::from_chars(digits.data(), end, wide);
  return wide;
}

Json tidy(std::span<const float> values) {
  Json list = Json::array();
  for (const float value : values) list.push_back(tidy(value));
  return list;
}

Json tidy_rows(std::span<const float> values, Index cols) {
  Json rows = Json::array();
  for (Index first = 0; first < std::ssize(values); first += cols)
    rows.push_back(tidy(values.subspan(first, cols)));
  return rows;
}

Json token_json(const Vocabulary& vocabulary, TokenId id) {
  return {{"id", id}, {"text", escape_invalid_utf8(vocabulary.text_of(id))}};
}

Json tokens_json(const Vocabulary& vocabulary, const std::vector<TokenValue>& tokens) {
  Json list = Json::array();
  for (const auto [id, value] : tokens)
    list.emplace_back(token_json(vocabulary, id))["value"] = tidy(value);
  return list;
}

Json texts_json(const Vocabulary& vocabulary, std::span<const TokenId> ids) {
  Json list = Json::array();
  for (const TokenId id : ids) list.push_back(escape_invalid_utf8(vocabulary.text_of(id)));
  return list;
}

Json positions_json(const Vocabulary& vocabulary, std::span<const TokenId> ids,
                    std::span<const float> values) {
  Json list = Json::array();
  for (Index i = 0; i < std::ssize(values); ++i)
    list.emplace_back(token_json(vocabulary, ids[i]))
        .update({{"position", i}, {"value", tidy(values[i])}});
  return list;
}

Json parts_json(const Breakdown& now, const Breakdown* before, bool are_means) {
  Json list = Json::array();
  for (const Part& part : now.parts) {
    Json& entry =
        list.emplace_back(Json{{"name", part.component.name()}, {"value", tidy(part.value)}});
    if (are_means) entry["standard_error"] = tidy(part.error);
    if (before != nullptr) entry["before"] = tidy(before->parts.at(list.size() - 1).value);
  }
  return list;
}

Json with_labelled_parts(Json result, const std::string& space) {
  static const std::set<std::string> part_keys{"best_head", "from",       "head",    "key_side",
                                               "name",      "query_side", "through", "to"};
  if (!result.is_structured()) return result;
  for (const auto& [key, value] : result.items()) {
    if (!value.is_string()) {
      value = with_labelled_parts(std::move(value), space);
    } else if (part_keys.contains(key)) {
      value = with_labels(value.get<std::string>());
    } else if (key == "neuron" || key == "centre") {
      if (const auto unit = Unit::named(space, value.get<std::string>())) value = unit->label();
    }
  }
  return result;
}

std::string to_ranked_tables(Json result, std::initializer_list<const char*> lists, Index top) {
  for (const char* key : lists) {
    auto& list = result[key].get_ref<Json::array_t&>();
    std::ranges::stable_sort(list, std::greater(), [](const Json& entry) {
      return std::max(std::abs(entry.value("value", 0.0)), std::abs(entry.value("before", 0.0)));
    });
    list.resize(std::min(top, std::ssize(list)));
  }
  return to_tables(with_labelled_parts(std::move(result)));
}

}  // namespace residua
