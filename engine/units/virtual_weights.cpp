#include "engine/units/virtual_weights.h"

#include <numeric>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Kind = Component::Kind;
constexpr Index kLargestShown = 256;

// Where it meets the stream: twice the layer for attention, and one more for an MLP after it.
Index depth_of(const Component& part, const Architecture& a) {
  if (part.kind == Kind::Embed || part.kind == Kind::Positions) return -1;
  if (part.kind == Kind::Unembed) return 2 * a.n_layers;
  const bool after_attention = part.unit ? space_named(part.unit->space).site(a, part.layer) >
                                               Site{SiteKind::AttnOut, part.layer}
                                         : part.kind == Kind::Mlp;
  return 2 * part.layer + (after_attention && !a.parallel ? 1 : 0);
}

Matrix directions_of(const FoldedModel& model, const Component& part, bool as_writer,
                     const Task& task) {
  const HeadId head{part.layer, part.index};
  switch (part.kind) {
    case Kind::Embed:
      return model.token_vectors(Embedding::Raw, task);
    case Kind::Positions:
      return model.positions();
    case Kind::HeadOutput:
      return model.ov(head).right.transposed();
    case Kind::Query:
      return model.qk(head).left.transposed();
    case Kind::Key:
      return model.qk(head).right.transposed();
    case Kind::Value:
      return model.ov(head).left.transposed();
    case Kind::Unembed:
      return model.unembedding(0, model.architecture().d_vocab_out);
    case Kind::OneUnit: {
      const UnitSpace& space = space_named(part.unit->space);
      return as_writer ? space.output_of(model, *part.unit) : space.input_of(model, *part.unit);
    }
    default:
      return as_writer ? model.neuron_outputs(part.layer) : model.neuron_inputs(part.layer);
  }
}

double norm_of(const Matrix& x) {
  const std::vector<float> lengths = lengths_of(x);
  return std::sqrt(std::inner_product(lengths.begin(), lengths.end(), lengths.begin(), 0.0));
}

}  // namespace

VirtualWeights virtual_weights(const FoldedModel& model, const Component& writer,
                               const Component& reader, Index top, const Task& task) {
  if (depth_of(writer, model.architecture()) >= depth_of(reader, model.architecture())) {
    throw Error(fmt::format("{} does not come after {}, and so cannot read it", reader.label(),
                            writer.label()),
                "Choose a later reader");
  }
  const LowRank product{directions_of(model, writer, true, task),
                        directions_of(model, reader, false, task)};
  VirtualWeights result{writer, reader, product.left.rows, product.right.rows, product.norm()};
  result.score = result.norm / (norm_of(product.left) * norm_of(product.right));
  if (std::max(result.rows, result.cols) <= kLargestShown)
    result.matrix = (product.left * product.right.transposed()).values();
  if (top == 0) return result;
  result.highest = largest(product.largest_in_rows(top, task), top);
  Backend& backend = *model.model().backend;
  const Tensor minus = backend.upload(std::vector<float>(product.left.cols, -1), product.left.cols);
  result.lowest = largest(
      LowRank{product.left.scaled_by(minus), product.right}.largest_in_rows(top, task), top);
  for (Entry& entry : result.lowest) entry.value = -entry.value;

  return result;
}

}  // namespace residua
