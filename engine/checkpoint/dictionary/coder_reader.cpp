#include "engine/checkpoint/dictionary/coder_reader.h"

#include <fmt/format.h>

#include "engine/checkpoint/dictionary/npz.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

struct CoderFormat {
  const char* name;
  const char* weights;
  void (*read)(CoderReader&);
};

constexpr std::array kCoderFormats{
    CoderFormat{"SAELens", "sae_weights.safetensors", read_sae_lens},
    CoderFormat{"sparsify", "sae.safetensors", read_sparsify},
    CoderFormat{"Gemma Scope", "params.npz", read_gemma_scope},
    CoderFormat{"Gemma Scope 2", "params.safetensors", read_gemma_scope_2}};

const CoderFormat* format_in(const fs::path& folder) {
  const auto* found = std::ranges::find_if(
      kCoderFormats, [&](const CoderFormat& each) { return is_file(folder / each.weights); });
  return found == kCoderFormats.end() ? nullptr : found;
}

}  // namespace

std::string CoderFile::kind() const {
  return std::string(label_of(sparsity)) + (skip ? " skip" : "") +
         (is_transcoder() ? " transcoder" : " autoencoder");
}

bool is_coder_folder(const fs::path& folder) { return format_in(folder) != nullptr; }

CoderFile read_coder(const fs::path& folder, const DictionaryRequest& request,
                     const Architecture& architecture) {
  const CoderFormat* format = format_in(folder);
  if (format == nullptr) throw Error(folder, "it holds no dictionary", "Check the path");
  CoderReader reader(folder, request, architecture);
  reader.file.format = format->name;
  reader.open(format->weights);
  format->read(reader);
  return reader.finish();
}

void CoderReader::open(const char* name) {
  const fs::path path = folder_ / name;
  file.weights = path.extension() == ".npz" ? open_npz(path) : open_weight_files(path);
}

CoderFile::Part CoderReader::take_if_there(const std::string& name, int axes) {
  const auto node = file.weights.tensors.extract(name);
  if (node.empty()) return std::nullopt;
  const StoredTensor& tensor = node.mapped();
  const std::string& type = tensor.dtype;
  if ((type != "F32" && type != "F16" && type != "BF16" && type != "F64") ||
      !tensor.needs.empty()) {
    throw Error(tensor.source, fmt::format("'{}' has the type {}", name, excerpt(type)),
                "Save it as float32, float16 or bfloat16");
  }
  if (std::ssize(tensor.shape) != axes || tensor.size() == 0) {
    throw Error(
        tensor.source,
        fmt::format("'{}' has the shape {}, and should be a {}", name, to_text(tensor.shape),
                    axes == 2   ? "matrix"
                    : axes == 1 ? "vector"
                                : "single number"),
        "Check that the file is a dictionary of one layer");
  }
  return tensor;
}

StoredTensor CoderReader::take(const std::string& name, int axes) {
  if (CoderFile::Part tensor = take_if_there(name, axes)) return *tensor;
  throw Error(file.weights.path, fmt::format("the tensor '{}' is missing", name),
              "Check that the weights and the config come from one save");
}

void CoderReader::set_sites(const std::string& input, const std::string& output) {
  const std::string& name = request_.site.empty() ? input : request_.site;
  if (name.empty()) {
    throw Error(folder_, "its files do not say which site of the model it reads",
                "Name the site with --dictionary-site, as in blocks.0.hook_resid_post");
  }
  file.input = tap_named(name, architecture_, folder_);
  file.output = output.empty() ? file.input : tap_named(output, architecture_, folder_);
  if (output.empty()) return;
  if (file.input.site.layer != file.output.site.layer || file.input.site >= file.output.site) {
    throw other_kind(fmt::format("a transcoder from {} to {}, and not within one layer",
                                 file.input.name(), file.output.name()));
  }
}

Error CoderReader::other_kind(const std::string& kind) const {
  return {folder_, "it is " + kind + ", which Residua does not read",
          "Use a standard, gated, TopK or JumpReLU autoencoder, or a transcoder of one layer"};
}

void CoderReader::check_shapes() const {
  const Index reads = file.encoder.shape[0];
  const Index count = file.features();
  const Index writes = file.decoder.shape[1];
  const auto require = [&](const CoderFile::Part& tensor, const Shape& shape) {
    if (!tensor || tensor->shape == shape || tensor->shape.empty()) return;
    throw Error(tensor->source,
                fmt::format("'{}' does not fit an encoder of {} from a width of {}", tensor->name,
                            counted(count, "feature"), grouped(reads)),
                "Check that the tensors come from one save");
  };
  require(file.decoder, {count, writes});
  require(file.decoder_bias, {file.subtracts_bias ? reads : writes});
  require(file.decoder_bias, {writes});
  require(file.skip, {reads, writes});
  for (const CoderFile::Part* each : {&file.encoder_bias, &file.threshold, &file.gate_bias,
                                      &file.magnitude_bias, &file.magnitude_log_gain})
    require(*each, {count});
  if (count > kMaxFeatures) {
    throw Error(folder_, "it has more than the limit of " + counted(kMaxFeatures, "feature"),
                "Use a smaller dictionary");
  }
  if (file.k > count || (file.sparsity == Sparsity::GroupMax && count % file.k != 0)) {
    throw Error(folder_,
                fmt::format("k is {}, which does not fit {}", file.k, counted(count, "feature")),
                "Check that the weights and the config come from one save");
  }
  for (const auto& [tap, width] : {std::pair(file.input, reads), {file.output, writes}}) {
    if (tap.width(architecture_) == width) continue;
    throw Error(folder_,
                fmt::format("its vectors have a width of {}, and those of this model's {} have {}",
                            grouped(width), tap.description(), grouped(tap.width(architecture_))),
                file.model_name.empty() ? "Open the model that it was trained on"
                                        : "It was trained on " + excerpt(file.model_name));
  }
}

CoderFile CoderReader::finish() {
  if (!file.weights.tensors.empty()) {
    throw Error(file.weights.path,
                fmt::format("it has a tensor '{}' that a {} does not use, and that could change "
                            "the result",
                            excerpt(file.weights.tensors.begin()->first), file.kind()),
                "Check that the config names the right architecture");
  }
  if (request_.centred) {
    for (Tap* tap : {&file.input, &file.output})
      tap->centred = *request_.centred && is_in_stream_basis(tap->site.kind);
    if (*request_.centred && !file.input.centred && !file.output.centred) {
      throw Error(folder_, file.input.name() + " is not a site that centring changes",
                  "Leave out --dictionary-centred");
    }
  }
  if (request_.scale && file.is_transcoder())
    throw Error(folder_, "a transcoder takes no factor on its input",
                "Leave out --dictionary-scale");
  file.input_factor = static_cast<float>(request_.scale.value_or(1));
  check_shapes();
  return std::move(file);
}

}  // namespace residua
