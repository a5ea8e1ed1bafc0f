#include "engine/units/features/dictionary.h"

namespace residua {

FeatureLayer::Reading FeatureLayer::read(const ConstMatrixRef& input_rows,
                                         const ConstMatrixRef& output_rows) const {
  Reading made{input.read(input_rows), output.read(output_rows)};
  made.code = coder->encode(made.input);
  made.reconstruction = coder->decode(made.code, made.input);
  return made;
}

std::vector<Index> Dictionary::layers() const {
  std::vector<Index> all;
  all.reserve(files_->layers.size());
  for (const auto& [layer, file] : files_->layers) all.push_back(layer);
  return all;
}

std::vector<Site> Dictionary::sites() const {
  std::vector<Site> all;
  for (const auto& [layer, file] : files_->layers) {
    all.push_back(file.input.site);
    if (file.is_transcoder()) all.push_back(file.output.site);
  }
  return all;
}

FeatureLayer Dictionary::on(const Model& model, Index layer) const {
  const CoderFile& file = files_->layers.at(layer);
  const std::lock_guard lock(mutex_);
  if (backend_ != model.backend) coders_.clear();
  backend_ = model.backend;
  std::shared_ptr<const Coder>& coder = coders_[layer];
  if (!coder) coder = std::make_shared<const Coder>(file, backend_);
  return {coder, {file.input, model}, {file.output, model}};
}

}  // namespace residua
