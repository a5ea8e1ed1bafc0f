#pragma once

#include <span>

#include <nlohmann/json.hpp>

#include "engine/circuits/head_circuit.h"
#include "engine/core/text_table.h"
#include "engine/paths/breakdown.h"

/// The pieces that several analyses' JSON is made of.
namespace residua {

/// The double with the same shortest digits as a float, so JSON shows 0.1 and not 0.10000000149.
double tidy(float value);
Json tidy(std::span<const float> values);
/// A matrix, row by row.
Json tidy_rows(std::span<const float> values, Index cols);

/// {id, text}
Json token_json(const Vocabulary& vocabulary, TokenId id);
/// Each is {id, text, value}.
Json tokens_json(const Vocabulary& vocabulary, const std::vector<TokenValue>& tokens);
/// The text of each.
Json texts_json(const Vocabulary& vocabulary, std::span<const TokenId> ids);
/// Each is {id, text, position, value}, for as many of `ids` as there are values.
Json positions_json(const Vocabulary& vocabulary, std::span<const TokenId> ids,
                    std::span<const float> values);
/// Each is {name, value}, with `before` if that is not null, and a mean's `standard_error`.
Json parts_json(const Breakdown& now, const Breakdown* before, bool are_means = false);

/// For a terminal, where "5.1" would look like a number: the result with its heads and neurons
/// written as L5H1 and L9N652. `space` is that of its units.
Json with_labelled_parts(Json result, const std::string& space = kNeuronSpace);

/// For a terminal: each of these lists is cut to its `top` values that are largest in size.
std::string to_ranked_tables(Json result, std::initializer_list<const char*> lists, Index top);

}  // namespace residua
