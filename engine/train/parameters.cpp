#include "engine/train/parameters.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"

namespace residua::train {
namespace {

using Kind = Parameter::Kind;
constexpr float kEmbeddingSpread = 1;
// Queries and keys read positions in the same directions as normed tokens, and must tell them
// apart.
constexpr float kSinusoidHeight = 2;

bool is_by_head(const Parameter& p) { return p.shape.size() == 3 && !p.name.ends_with("W_O"); }

// Where the i-th saved value lies in the matrix.
Index place_of(const Parameter& p, Index i) {
  if (!is_by_head(p)) return i;
  const Index d_head = p.shape[2];
  return i / d_head % p.rows * p.cols + i / (d_head * p.rows) * d_head + i % d_head;
}

}  // namespace

Json config_of(const ModelRecipe& m, const Vocabulary& vocabulary) {
  Json config{{"residua_format", 1},
              {"n_layers", m.n_layers},
              {"d_model", m.d_model},
              {"n_heads", m.n_heads},
              {"d_head", m.d_head},
              {"n_ctx", m.n_ctx},
              {"d_vocab", vocabulary.size},
              {"normalization_type", "LN"},
              {"positional_embedding_type", m.positions == "learned" ? "standard" : m.positions},
              {"attn_only", m.d_mlp == 0}};
  if (m.positions == "rotary") config["rotary_dim"] = m.d_head;
  if (m.d_mlp > 0) config.update({{"d_mlp", m.d_mlp}, {"act_fn", m.activation}});
  if (m.solu_blocks > 1) config["solu_blocks"] = m.solu_blocks;
  return config;
}

std::vector<float> Parameter::saved_from(std::span<const float> block) const {
  std::vector<float> saved(size());
  for (Index i = 0; i < size(); ++i) saved[i] = block[offset + place_of(*this, i)];
  return saved;
}

void Parameter::place(std::span<const float> saved, std::span<float> block) const {
  for (Index i = 0; i < size(); ++i) block[offset + place_of(*this, i)] = saved[i];
}

Parameters::Parameters(const ModelRecipe& recipe, const Vocabulary& vocabulary,
                       std::shared_ptr<Backend> backend)
    : sinusoids_(recipe.sinusoids) {
  // The model that is trained is the one that its saved config will describe.
  const Json config = config_of(recipe, vocabulary);
  JsonReader settings(config, "The recipe's model");
  model_.architecture = families::transformer_lens().read(settings).architecture;
  model_.vocabulary = vocabulary;
  model_.backend = std::move(backend);
  const Architecture& a = model_.architecture;
  Weights& w = model_.weights;
  declare(w.embed, "embed.W_E", {a.d_vocab, a.d_model}, Kind::Decayed);
  if (a.positions != Positions::Rotary)
    declare(w.pos_embed, "pos_embed.W_pos", {a.n_ctx, a.d_model},
            sinusoids_ ? Kind::Fixed : Kind::Decayed);
  w.layers.resize(a.n_layers);
  for (Index layer = 0; layer < a.n_layers; ++layer)
    declare_layer(w.layers[layer], fmt::format("blocks.{}.", layer));
  declare(w.ln_final.gain, "ln_final.w", {a.d_model}, Kind::Plain);
  declare(w.ln_final.bias, "ln_final.b", {a.d_model}, Kind::Plain);
  declare(w.unembed.matrix, "unembed.W_U", {a.d_model, a.d_vocab}, Kind::Decayed);
  declare(w.unembed.bias, "unembed.b_U", {a.d_vocab}, Kind::Plain);

  for (const Kind kind : {Kind::Decayed, Kind::Plain, Kind::Fixed}) {
    Index end = first_rows_.at(static_cast<int>(kind)) * kBlockCols;
    for (Parameter& each : list_) {
      // Each starts on a cache line.
      if (each.kind == kind) each.offset = std::exchange(end, end + ceil_div(each.size(), 16) * 16);
    }
    first_rows_.at(static_cast<int>(kind) + 1) = ceil_div(end, kBlockCols);
  }
  const Index needed = first_rows_.back() * kBlockCols * 4 * 4;
  if (const Index free = model_.backend->free_memory(); needed > free) {
    throw Error(fmt::format("Training {} needs more than {} of memory, and {} is free",
                            counted(count(), "parameter"), byte_size(needed), byte_size(free)),
                "Make the model smaller, or use another device");
  }
  weights_ = make_block();
  for (std::size_t i = 0; i < list_.size(); ++i) {
    const Parameter& p = list_[i];
    *declared_[i] = {MatrixRef{weights_.data + p.offset, p.rows, p.cols, p.cols}, weights_.buffer};
  }
  declared_.clear();
}

void Parameters::declare(Weight& weight, const std::string& name, const std::vector<Index>& shape,
                         Kind kind) {
  Parameter& p = list_.emplace_back(Parameter{name, kind, shape});
  Index size = 1;
  for (const Index side : shape) size *= side;
  p.rows = kind == Kind::Plain ? 1 : is_by_head(p) ? shape[1] : size / shape.back();
  p.cols = size / p.rows;
  declared_.push_back(&weight);
}

void Parameters::declare_layer(LayerWeights& w, const std::string& block) {
  const Architecture& a = model_.architecture;
  const auto norm = [&](Norm& own, const std::string& name, Index size) {
    declare(own.gain, block + name + ".w", {size}, Kind::Plain);
    declare(own.bias, block + name + ".b", {size}, Kind::Plain);
  };
  const auto linear = [&](Linear& own, const char* part, const char* name,
                          const std::vector<Index>& matrix, const std::vector<Index>& bias) {
    declare(own.matrix, fmt::format("{}{}.W_{}", block, part, name), matrix, Kind::Decayed);
    declare(own.bias, fmt::format("{}{}.b_{}", block, part, name), bias, Kind::Plain);
  };
  norm(w.ln1, "ln1", a.d_model);
  for (const auto& [own, name] : {std::pair(&w.q, "Q"), {&w.k, "K"}, {&w.v, "V"}})
    linear(*own, "attn", name, {a.n_heads, a.d_model, a.d_head}, {a.n_heads, a.d_head});
  linear(w.o, "attn", "O", {a.n_heads, a.d_head, a.d_model}, {a.d_model});
  if (a.mlp == MlpKind::None) return;
  norm(w.ln2, "ln2", a.d_model);
  linear(w.mlp_in, "mlp", "in", {a.d_model, a.d_mlp}, {a.d_mlp});
  if (a.mlp_norm) norm(w.mlp_ln, "mlp.ln", a.d_mlp);
  linear(w.mlp_out, "mlp", "out", {a.d_mlp, a.d_model}, {a.d_model});
}

Tensor Parameters::make_block() const {
  return model_.backend->zeros(first_rows_.back(), kBlockCols);
}

MatrixRef Parameters::rows_of(const MatrixRef& block, Kind kind) const {
  const Index first = first_rows_.at(static_cast<int>(kind));
  return block.row_range(first, first_rows_.at(static_cast<int>(kind) + 1) - first);
}

MatrixRef Parameters::beside(const ConstMatrixRef& weight, const MatrixRef& block) const {
  return {block.data + (weight.row(0) - weights_.data), weight.rows, weight.cols, weight.cols};
}

Index Parameters::count() const {
  Index all = 0;
  for (const Parameter& each : list_) all += each.kind == Kind::Fixed ? 0 : each.size();
  return all;
}

void Parameters::initialize(std::uint64_t seed) const {
  const Architecture& a = model_.architecture;
  std::vector<float> values(weights_.rows * weights_.cols);
  for (const Parameter& p : list_) {
    Random random(
        std::stoull(sha256(fmt::format("{} {}", seed, p.name)).substr(0, 15), nullptr, 16));
    // Embeddings start large, or what the layers write soon drowns the tokens in the stream.
    const bool embeds = p.name.ends_with("W_E") || p.name.ends_with("W_pos");
    const bool writes = p.name.ends_with("W_O") || p.name.ends_with("W_out");
    const auto spread = static_cast<float>(
        embeds ? kEmbeddingSpread : 0.6 / std::sqrt(p.rows * (writes ? a.n_layers : 1)));
    for (Index i = 0; i < p.size(); ++i) {
      float& value = values[p.offset + i];
      if (p.kind == Kind::Decayed) value = spread * random.normal();
      if (p.name.ends_with(".w")) value = 1;
      if (p.kind != Kind::Fixed) continue;
      const Index position = i / p.cols;
      const Index col = i % p.cols;
      const double angle =
          static_cast<double>(position) *
          std::pow(1e4, -static_cast<double>(col - col % 2) / static_cast<double>(p.cols));

      value = static_cast<float>(col % 2 == 0 ? std::sin(angle) : std::cos(angle)) *
              (a.positions == Positions::Learned ? spread : kSinusoidHeight);
    }
  }
  // The unembedding starts as the embedding with its axes shifted by one. No path copies at first,
  // but a head can learn to for all tokens at once, and not one token at a time.
  const Index embed = list_.front().offset;
  const Index unembed = std::ranges::find(list_, "unembed.W_U", &Parameter::name)->offset;
  const auto factor = static_cast<float>(1 / std::sqrt(a.d_model) / kEmbeddingSpread);
  for (Index token = 0; token < a.d_vocab; ++token) {
    for (Index axis = 0; axis < a.d_model; ++axis)
      values[unembed + (axis + 1) % a.d_model * a.d_vocab + token] =
          factor * values[embed + token * a.d_model + axis];
  }
  load(values, weights_);
}

void Parameters::load(std::span<const float> values, const MatrixRef& block) const {
  expect(std::ssize(values) == block.rows * block.cols, "a block is loaded whole");
  model_.backend->copy_in(values.data(), block.data, std::ssize(values) * 4);
}

}  // namespace residua::train
