#include "engine/units/scan/scanner.h"

#include "engine/model/forward.h"
#include "engine/units/index/index_format.h"
#include "engine/units/index/index_writer.h"
#include "engine/units/spaces/registry.h"

namespace residua {

Scanner::Scanner(const FoldedModel& model, IndexInfo info, fs::path path, bool resumes)
    : model_(model), info_(std::move(info)), path_(std::move(path)), token_texts_(info_.d_vocab) {
  if (resumes) {
    saved_ = std::make_unique<NeuronIndex>(path_);
    info_.corpora[0].done = saved_->info().corpora[0].done;
    info_.ones = saved_->info().ones;
  }
  for (TokenId id = 0; id < info_.d_vocab; ++id)
    token_texts_[id] = model.model().vocabulary.text_of(id);
  for (const Group& group : info_.groups()) {
    const UnitSpace& space = space_named(group.space);
    const IndexedSpace& indexed = info_.space(group.space);
    GroupScanner scanner(*model.model().backend, index_format::first_salt_of(group, indexed.size),
                         indexed.size, indexed.is_signed,
                         saved_ ? saved_->record(group) : GroupRecord{});
    groups_.emplace(group, Watched{space.site(model.architecture(), group.layer),
                                   space.encoder(model, group.layer), std::move(scanner)});
  }
}

Index Scanner::units() const {
  Index count = 0;
  for (const IndexedSpace& space : info_.spaces) count += space.units();
  return count;
}

void Scanner::add(std::vector<CutWindow> windows, const Task& task) {
  std::vector<KeyedWindow> keyed;
  keyed.reserve(windows.size());
  std::vector<RowPlan> plans;
  Backend& backend = *model_.model().backend;
  for (CutWindow& window : windows) {
    const KeyedWindow& own = keyed.emplace_back(std::move(window), *info_.provenance.seed);
    RowPlan& plan = plans.emplace_back(RowPlan{.ids = own.window.ids});
    for (auto& entry : groups_) {
      Watched& group = entry.second;
      plan.keep.push_back({group.site, [&backend, &group, &own](const ConstMatrixRef& x) {
                             group.scanner.add(group.encode(Matrix::of(backend, Weight{x})), own);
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
                      [&](const Group& group) -> const GroupRecord& {
                        return groups_.at(group).scanner.record();
                      },
                      window});
  saved_ = std::make_unique<NeuronIndex>(path_);
  unsaved_.clear();
  unsaved_tokens_ = 0;
}

}  // namespace residua
