// A dictionary's features, as a unit space.

#include "engine/units/features/dictionary.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

// A space stays for as long as the program runs, so it does not keep the weights in memory.
class FeatureSpace final : public UnitSpace {
 public:
  explicit FeatureSpace(const std::string& key) : UnitSpace(traits_of(key)) {}

  // One that is open already is shared, unless it was opened from somewhere else.
  DictionaryPtr adopt(DictionaryFiles files) const {
    const std::lock_guard lock(mutex_);
    if (DictionaryPtr open = open_.lock(); open && files_->request == files.request) return open;
    files_ = std::make_shared<const DictionaryFiles>(std::move(files));
    auto opened = std::make_shared<const Dictionary>(files_);
    open_ = opened;
    return opened;
  }

  DictionaryPtr dictionary() const {
    const std::lock_guard lock(mutex_);
    DictionaryPtr open = open_.lock();
    if (!open) open_ = open = std::make_shared<const Dictionary>(files_);
    return open;
  }

  Index size(const Architecture& a) const override {
    const DictionaryPtr open = dictionary();
    for (const auto& [layer, file] : open->files().layers) {
      for (const auto& [tap, width] :
           {std::pair(file.input, file.encoder.shape[0]), {file.output, file.decoder.shape[1]}}) {
        if (!has_site(a, tap.site) || tap.width(a) != width) return 0;
      }
    }
    return open->files().first().features();
  }
  std::vector<Index> layers(const Architecture&) const override { return dictionary()->layers(); }
  Site site(const Architecture&, Index layer) const override {
    return dictionary()->files().layers.at(layer).input.site;
  }
  Site output_site(const Architecture&, Index layer) const override {
    return dictionary()->files().layers.at(layer).output.site;
  }

  Encoder encoder(const FoldedModel& model, Index layer) const override {
    return [own = on(model, layer)](const Matrix& x) { return own.encode(x).features; };
  }
  Matrix inputs(const FoldedModel& model, Index layer) const override {
    return inputs(model, layer, 0, size(model.architecture()));
  }
  Matrix outputs(const FoldedModel& model, Index layer) const override {
    return outputs(model, layer, 0, size(model.architecture()));
  }
  Matrix input_of(const FoldedModel& model, const Unit& unit) const override {
    return inputs(model, unit.layer, unit.index, 1);
  }
  Matrix output_of(const FoldedModel& model, const Unit& unit) const override {
    return outputs(model, unit.layer, unit.index, 1);
  }

  Encoder gradient_encoder(const FoldedModel& model, Index layer) const override {
    return [own = on(model, layer)](const Matrix& d) {
      return own.coder->along_outputs(own.output.gradient_from_site(d));
    };
  }
  Matrix site_gradient(const FoldedModel& model, const Unit& unit) const override {
    const FeatureLayer own = on(model, unit.layer);
    return own.input.gradient_at_site(own.coder->inputs(unit.index, 1));
  }

  // The reconstruction's error stays as it was, and so does every other feature's part.
  Handle handle(const FoldedModel& model, const Unit& unit) const override {
    const FeatureLayer own = on(model, unit.layer);
    Backend& backend = *model.model().backend;
    const Index index = unit.index;
    return {
        .site = own.input.site(),
        .read = [own, index](
                    const Matrix& rows) { return own.encode(rows).features.col_range(index, 1); },
        .write =
            [own, index, &backend](const MatrixRef& rows, const Matrix& source,
                                   const ConstMatrixRef& values) {
              const Code now = own.encode(source);
              const Matrix change =
                  Matrix::of(backend, Weight{values}) - now.features.col_range(index, 1);
              backend.run(ops::Product{.a = change.rows_times(now.output_scales),
                                       .b = own.output.change_at_site(own.coder->outputs(index, 1)),
                                       .out = rows,
                                       .accumulate = true});
            },
        .zero = Matrix::of(backend, backend.zeros(1, 1)),
        .output = own.output.site()};
  }

 private:
  FeatureLayer on(const FoldedModel& model, Index layer) const {
    return dictionary()->on(model.model(), layer);
  }

  Matrix inputs(const FoldedModel& model, Index layer, Index first, Index count) const {
    const FeatureLayer own = on(model, layer);
    return read_into(own.input.site(), own.input.gradient_at_site(own.coder->inputs(first, count)),
                     model);
  }

  Matrix outputs(const FoldedModel& model, Index layer, Index first, Index count) const {
    const FeatureLayer own = on(model, layer);
    return written_from(own.output.site(),
                        own.output.change_at_site(own.coder->outputs(first, count)), model);
  }

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const DictionaryFiles> files_;
  mutable std::weak_ptr<const Dictionary> open_;
};

}  // namespace

DictionaryPtr open_dictionary(const DictionaryRequest& request, const Architecture& architecture,
                              const Task& task) {
  DictionaryFiles files = open_dictionary_files(request, architecture, task);
  static std::mutex registering;
  const std::lock_guard lock(registering);
  if (const auto* known = dynamic_cast<const FeatureSpace*>(find_space(files.key)))
    return known->adopt(std::move(files));
  auto space = std::make_unique<const FeatureSpace>(files.key);
  DictionaryPtr opened = space->adopt(std::move(files));
  register_space(std::move(space));
  return opened;
}

DictionaryPtr dictionary_of(const std::string& space) {
  if (!is_feature_space(space)) return nullptr;
  return dynamic_cast<const FeatureSpace&>(space_named(space)).dictionary();
}

}  // namespace residua
