#pragma once

#include "engine/model/head_reader.h"
#include "engine/paths/feature_terms.h"

namespace residua {

/// The query, or a weighted sum of keys, as a linear function of the stream.
class ScoreSide {
 public:
  using Kind = Component::Kind;

  ScoreSide(const Trace& trace, HeadId head, HeadInput input, Span span,
            const std::vector<float>& weights)
      : trace_(trace.seen_by(head, input)),
        a_(trace.model().architecture),
        backend_(*trace.model().backend),
        head_(head),
        span_(span),
        positions_(span.positions()),
        reader_(trace.model(), head, input),
        weights_(Matrix::of(backend_, backend_.upload(weights, span.count))) {
    const Matrix stream = trace_.residual(head.layer, span);
    scale_ = trace_.scale_of(stream, a_.norm);
    own_scale_ = reader_.has_own_norm
                     ? trace_.scale_of(Matrix::of(backend_, reader_.own_norm_input(reader_.prepared(
                                                                stream, positions_))),
                                       NormKind::Rms)
                     : Matrix::of(backend_, backend_.upload(std::vector<float>(span.count, 1), 1));
    columns_ = Matrix::of(backend_, reader_.projection.matrix).scaled_by(reader_.own_norm.gain);
    directions_ = through_norm(columns_.transposed(), reader_.norm, a_.norm);
  }

  // As the forward pass computed it.
  Matrix actual() const {
    const AttentionInputs& in = trace_.run().attention[head_.layer];
    const MatrixRef all = in.of(reader_.input, head_.head, a_.d_head);
    return Matrix::of(backend_, Tensor{all.row_range(span_.first, span_.count)});
  }
  Matrix sum() const { return weights_ * actual(); }

  // [positions, d_head]: what one earlier head adds.
  Matrix of(HeadId writer) const {
    return finished(divided(trace_.output(writer, span_) * directions_.transposed(), scale_));
  }

  // Each component with its vector, a row each.
  std::pair<std::vector<Component>, SmallMatrix> terms(const Dictionary* dictionary) const {
    std::vector<Component> components;
    SmallMatrix vectors{0, a_.d_head};
    const auto add = [&](Component component, const Matrix& parts) {
      const std::vector<float> sums = (weights_ * finished(parts)).values();
      vectors.values.insert(vectors.values.end(), sums.begin(), sums.end());
      for (Index i = 0; i < parts.cols / a_.d_head; ++i, ++component.index)
        components.push_back(component);
    };
    if (dictionary != nullptr) {
      add_features(*dictionary, components, vectors.values);
    } else {
      trace_.project(directions_, head_.layer, span_,
                     [&](const Component& component, const Matrix& parts) {
                       add(component, divided(parts, scale_));
                     });
    }
    if (reader_.adds_positions) add({Kind::Positions}, position_term());
    add({reader_.input == HeadInput::Q ? Kind::QueryBias : Kind::KeyBias}, bias_term());
    vectors.rows = std::ssize(components);
    return {components, vectors};
  }

  // This side's product with `other`, one row of d_head, by source token.
  TokenShares by_source(const Matrix& other, const Task& task) const {
    // Turning `other` back is turning this side forwards.
    const Tensor turned = backend_.clone(weights_.transposed() * other);
    reader_.rotate_back(turned, positions_);
    const Matrix wanted = divided(Matrix::of(backend_, turned), own_scale_);
    const Matrix scaled = divided(wanted, scale_);

    std::vector<double> shares(span_.end());
    double biases = 0;
    const auto credit = [&](const std::vector<double>& products, bool to_tokens) {
      for (Index i = 0; i < span_.count; ++i)
        (to_tokens ? shares[span_.first + i] : biases) += products[i];
    };
    trace_.project(directions_, head_.layer, span_,
                   [&](const Component& component, const Matrix& parts) {
                     if (!component.is_head())
                       credit(row_products(parts, scaled), component.kind != Kind::AttentionBias);
                   });
    if (reader_.adds_positions) credit(row_products(position_term(), wanted), true);
    credit(row_products(bias_term(), wanted), false);
    for (Index layer = 0; layer < head_.layer; ++layer) {
      task.report({"Following the score to its sources", layer, head_.layer});
      const Matrix through = scaled * trace_.through_output(layer, directions_);
      for (Index head = 0; head < a_.n_heads; ++head)
        trace_.add_by_source({layer, head}, through.col_range(head * a_.d_head, a_.d_head), span_,
                             shares);
    }
    return {.shares = {shares.begin(), shares.end()}, .biases = static_cast<float>(biases)};
  }

 private:
  // A feature that is active at several positions is one term.
  void add_features(const Dictionary& dictionary, std::vector<Component>& components,
                    std::vector<double>& vectors) const {
    const std::vector<StreamTerms> all = feature_terms(trace_, dictionary, head_.layer, span_);
    const std::vector<float> factors =
        divided(divided(weights_.transposed(), scale_), own_scale_).values();
    std::map<std::string, Index> places;
    for (Index at = 0; at < span_.count; ++at) {
      if (factors[at] == 0) continue;
      const Tensor own = backend_.clone(all[at].vectors * directions_.transposed());
      reader_.rotate(own, std::vector(own.rows, positions_[at]));
      const std::vector<float> values = backend_.download(own);
      for (Index term = 0; term < own.rows; ++term) {
        const Component& component = all[at].components[term];
        const auto [place, is_new] = places.try_emplace(component.name(), components.size());
        if (is_new) components.push_back(component);
        vectors.resize(components.size() * a_.d_head);
        for (Index i = 0; i < a_.d_head; ++i)
          vectors[place->second * a_.d_head + i] +=
              double{factors[at]} * values[term * a_.d_head + i];
      }
    }
  }

  Matrix position_term() const { return trace_.site({SiteKind::PosEmbed}, span_) * columns_; }

  Matrix bias_term() const {
    Matrix bias = Matrix::of(backend_, backend_.zeros(span_.count, a_.d_head));
    if (reader_.norm.bias) bias = bias + Matrix::of(backend_, reader_.norm.bias) * columns_;
    if (const Weight& own = reader_.projection.bias)
      bias = bias + Matrix::of(backend_, own).scaled_by(reader_.own_norm.gain);
    return bias;
  }

  // Through the head's own norm and its rotation.
  Matrix finished(const Matrix& parts) const {
    const Tensor out = backend_.clone(divided(parts, own_scale_));
    reader_.rotate(out, positions_);
    return Matrix::of(backend_, out);
  }

  Trace trace_;
  const Architecture& a_;
  Backend& backend_;
  HeadId head_;
  Span span_;
  std::vector<std::int32_t> positions_;
  HeadReader reader_;
  Matrix weights_;  // one row
  Matrix scale_;
  Matrix own_scale_;
  Matrix columns_;
  Matrix directions_;
};

}  // namespace residua
