#include "engine/circuits/head_circuit.h"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

LowRank earlier_ov(const FoldedModel& model, HeadId earlier, HeadId head) {
  if (earlier.layer < head.layer) return model.ov(earlier);
  throw Error(fmt::format("Head {} cannot read head {}, which is not in an earlier layer",
                          head.name(), earlier.name()),
              head.layer == 0
                  ? "Choose a head after the first layer"
                  : fmt::format("Read through a head of layers 0 to {}", head.layer - 1));
}

}  // namespace

LowRank HeadCircuit::qk(const FoldedModel& model) const {
  const LowRank own = model.qk(head, distance);
  return keys_through ? earlier_ov(model, *keys_through, head).then(own.transposed()).transposed()
                      : own;
}

LowRank HeadCircuit::ov(const FoldedModel& model) const {
  std::vector<Matrix> values;
  std::vector<Matrix> outputs;
  for (Index i = -1; i < std::ssize(summed); ++i) {
    const HeadId id = i < 0 ? head : summed[i];
    const LowRank each =
        values_through ? earlier_ov(model, *values_through, id).then(model.ov(id)) : model.ov(id);
    values.push_back(each.left);
    outputs.push_back(each.right);
  }
  return {side_by_side(values), side_by_side(outputs)};
}

std::string HeadCircuit::cache_key(const FoldedModel& model) const {
  const auto name = [](const std::optional<HeadId>& id) { return id ? id->name() : "-"; };
  std::string key =
      fmt::format("{} | {} {} {} {} {}", model.cache_key(), head.name(), key_of(embedding),
                  distance, name(keys_through), name(values_through));
  for (const HeadId id : summed) key += " " + id.name();
  return key;
}

std::vector<TokenValue> top_tokens(const Matrix& row, const Vocabulary& vocabulary, Index count,
                                   bool smallest) {
  const Index known =
      vocabulary.tokenizer ? std::min(vocabulary.tokenizer->size(), row.cols) : row.cols;
  const float sign = smallest ? -1 : 1;
  const Tensor ordered = row.backend->tensor(1, known);
  row.backend->run(ops::Combine{row.col_range(0, known), ordered, sign});
  std::vector<std::int32_t> ids(std::min(count, known));
  std::vector<float> values(ids.size());
  row.backend->run(ops::TopK{ordered, std::ssize(ids), ids, values});
  std::vector<TokenValue> top(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) top[i] = {ids[i], sign * values[i]};
  return top;
}

TokenId single_token(const Vocabulary& vocabulary, const std::string& text, bool as_id) {
  // A SentencePiece tokenizer would put a space before the text, so the spelling comes first.
  const auto spelled = as_id ? std::nullopt : vocabulary.id_of(text);
  const Prompt split = vocabulary.encode({.text = text,
                                          .as_ids = as_id || !vocabulary.tokenizer,
                                          .start_token = false,
                                          .limit = 12,
                                          .truncate = true});
  if (split.ids.size() == 1 && (!spelled || vocabulary.text_of(split.ids[0]) == text))
    return split.ids[0];
  if (spelled) return *spelled;
  std::vector<std::string> parts(split.ids.size());
  std::ranges::transform(split.ids, parts.begin(),
                         [&](TokenId id) { return "'" + vocabulary.text_of(id) + "'"; });
  throw Error(fmt::format("'{}' is {}: {}{}", excerpt(text),
                          counted(std::ssize(parts) + split.cut, "token"), join(parts, " "),
                          split.cut > 0 ? " …" : ""),
              "Give one of them. Most words are one token only with their leading space");
}

std::vector<TokenId> distinct(std::span<const TokenId> ids) {
  std::unordered_set<TokenId> seen;
  std::vector<TokenId> kept;
  std::ranges::copy_if(ids, std::back_inserter(kept),
                       [&](TokenId id) { return seen.insert(id).second; });
  return kept;
}

void require_one_vocabulary(const Architecture& a) {
  if (a.d_vocab == a.d_vocab_out) return;
  throw Error(fmt::format("This model reads {} and predicts {}, so no output is a copy of an input",
                          counted(a.d_vocab, "token"), grouped(a.d_vocab_out)),
              "Look at the OV matrix itself, or at skip-trigrams");
}

}  // namespace residua
