#include "engine/units/scan/scanner.h"

#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/units/index/index_writer.h"

namespace residua {
namespace {

// From a layer's z to the length of each head's output. |z W_O| is |z R| for a square R, so the
// outputs are never made.
std::function<Tensor(const ConstMatrixRef&)> head_lengths(const FoldedModel& folded, Index layer) {
  const Model& model = folded.model();
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  std::vector<Matrix> each(a.n_heads);
  for (Index head = 0; head < a.n_heads; ++head) {
    const Matrix output = folded.ov({layer, head}).right;
    each[head] =
        Matrix::of(backend, gram_root((output.transposed() * output).small()).transposed());
  }
  const Matrix constant =
      Matrix::of(backend, folded.folded() ? mixed_constant(model, layer)
                                          : backend.zeros(1, a.n_heads * a.d_head));
  return [&backend, &a, constant, roots = side_by_side(each)](const ConstMatrixRef& z) {
    const Matrix own = Matrix::of(backend, Weight{z}) - constant;
    const Tensor turned = backend.tensor(z.rows, z.cols);
    backend.run(ops::Product{.a = own.col_range(0, a.d_head),
                             .b = roots.col_range(0, a.d_head),
                             .out = turned.col_range(0, a.d_head),
                             .batch = a.n_heads,
                             .a_step = a.d_head,
                             .b_step = a.d_head,
                             .out_step = a.d_head});
    Tensor lengths = backend.tensor(z.rows, a.n_heads);
    backend.run(ops::BlockNorms{turned, lengths});
    return lengths;
  };
}

}  // namespace

Scanner::Scanner(const FoldedModel& model, IndexInfo info, fs::path path, bool resumes)
    : model_(model), info_(std::move(info)), path_(std::move(path)), token_texts_(info_.d_vocab) {
  if (resumes) {
    saved_ = std::make_unique<NeuronIndex>(path_);
    info_.corpora[0].done = saved_->info().corpora[0].done;
    info_.ones = saved_->info().ones;
  }
  for (TokenId id = 0; id < info_.d_vocab; ++id)
    token_texts_[id] = model.model().vocabulary.text_of(id);
  for (const Group group : info_.groups()) {
    groups_.try_emplace(group, *model.model().backend, group, info_.size_of(group.kind),
                        info_.is_signed, saved_ ? saved_->record(group) : GroupRecord{});
  }
  for (const Index layer : info_.layers) head_lengths_[layer] = head_lengths(model, layer);
}

void Scanner::add(std::vector<CutWindow> windows, const Task& task) {
  std::vector<KeyedWindow> keyed;
  keyed.reserve(windows.size());
  std::vector<RowPlan> plans;
  for (CutWindow& window : windows) {
    const KeyedWindow& own = keyed.emplace_back(std::move(window), *info_.provenance.seed);
    RowPlan& plan = plans.emplace_back(RowPlan{.ids = own.window.ids});
    for (auto& entry : groups_) {
      const auto [kind, layer] = entry.first;
      const Site site = kind == UnitKind::Neuron
                            ? neuron_site(model_.architecture(), layer)
                            : Site{kind == UnitKind::Head ? SiteKind::Z : SiteKind::MlpPost, layer};
      plan.keep.push_back(
          {site, [this, &entry, &own](const ConstMatrixRef& x) {
             entry.second.add(
                 entry.first.kind == UnitKind::Head ? head_lengths_[entry.first.layer](x) : x, own);
           }});
    }
  }
  forward(model_.model(), plans, {.yield = task.yield});
  for (const KeyedWindow& each : keyed) {
    for (const std::int32_t bucket : each.buckets)
      info_.ones[bucket < 0 ? ~bucket : bucket] += bucket < 0 ? -1 : 1;
    info_.corpora[0].done[each.window.ordinal] = true;
    unsaved_tokens_ += std::ssize(each.keys);
    unsaved_.try_emplace(each.id, static_cast<const Window&>(each.window));
  }
}

void Scanner::save() {
  const auto window = [&](Index id) {
    std::optional<Window> found = saved_ ? saved_->window(id) : std::nullopt;
    const auto fresh = unsaved_.find(id);
    if (!found && fresh != unsaved_.end()) found = fresh->second;
    return found;
  };
  write_index(path_, {info_, token_texts_,
                      [&](Group group) -> const GroupRecord& { return groups_.at(group).record(); },
                      window});
  saved_ = std::make_unique<NeuronIndex>(path_);
  unsaved_.clear();
  unsaved_tokens_ = 0;
}

}  // namespace residua
