#include "engine/units/scan/scanner.h"

#include "engine/model/forward.h"
#include "engine/units/index/index_format.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr Index kHostBatch = 1024;

}  // namespace

Scanner::Candidates::Candidates(Backend& on, const WindowBatch& batch, Index units)
    : backend(&on),
      windows(std::ssize(batch.windows)),
      copies(on.allocate(4 * batch.rows() * units, Backend::Lifetime::Scratch)),
      list(on.allocate(8 * (1 + windows * units), Backend::Lifetime::Scratch)) {
  const Index none = 0;
  on.copy_in(&none, list.get(), sizeof none);
}

void Scanner::Candidates::take(ops::Survey survey, Index first_unit) const {
  survey.copies = static_cast<float*>(copies.get());
  survey.copied = static_cast<Index*>(list.get());
  survey.places = survey.copied + 1 + first_unit * windows;
  backend->run(survey);
}

Scanner::Scanner(const FoldedModel& model, IndexInfo info, fs::path path, bool resumes)
    : model_(model),
      backend_(*model.model().backend),
      info_(std::move(info)),
      path_(std::move(path)),
      token_texts_(info_.d_vocab),
      bars_(info_.units() * levels::kBars),
      device_bars_(backend_.tensor(info_.units(), levels::kBars)) {
  if (resumes) {
    saved_ = std::make_unique<NeuronIndex>(path_);
    info_.corpora[0].done = saved_->info().corpora[0].done;
    info_.ones = saved_->info().ones;
  }
  for (TokenId id = 0; id < info_.d_vocab; ++id)
    token_texts_[id] = model.model().vocabulary.text_of(id);
  Index first = 0;
  for (const Group& group : info_.groups()) {
    const UnitSpace& space = space_named(group.space);
    const IndexedSpace& indexed = info_.space(group.space);
    std::vector<UnitRecord> records(indexed.size, UnitRecord(info_.window));
    if (saved_) saved_->offer_examples(group, records);
    GroupScanner scanner(
        backend_, std::move(records), index_format::first_salt_of(group, indexed.size),
        indexed.is_signed               ? ValueRange::Signed
        : is_feature_space(group.space) ? ValueRange::Sparse
                                        : ValueRange::Positive,
        std::span(bars_).subspan(first * levels::kBars, indexed.size * levels::kBars),
        device_bars_.row_range(first, indexed.size));
    groups_.emplace(group, Watched{space.site(model.architecture(), group.layer),
                                   space.encoder(model, group.layer), first, std::move(scanner)});
    first += indexed.size;
  }
  upload_bars();
}

// A GPU wants large batches, but must have room to copy out all of a batch's activations.
Index Scanner::largest_batch(Index units) {
  return std::clamp<Index>((Index{1} << 28) / std::max<Index>(units, 1), kHostBatch,
                           8 * kHostBatch);
}

// Early in a scan most windows are wanted, and all of those must come back from a GPU.
Index Scanner::usual_batch() const {
  return backend_.is_host() ? kHostBatch
                            : std::clamp(info_.tokens() / 8, kHostBatch, largest_batch(units()));
}

void Scanner::add(std::vector<CutWindow> windows, const Task& task) {
  WindowBatch batch(std::move(windows), *info_.provenance.seed);
  batch.add_ones(info_.ones);
  for (std::size_t i = 0; i < batch.windows.size(); ++i) {
    const CutWindow& window = batch.windows[i];
    info_.corpora[0].done[window.ordinal] = true;
    unsaved_tokens_ += std::ssize(window.places);
    unsaved_.try_emplace(batch.ids[i], static_cast<const Window&>(window));
  }
  backend_.is_host() ? add_on_host(batch, task) : add_on_gpu(std::move(batch), task);
}

void Scanner::run(const WindowBatch& batch, const Task& task,
                  const std::function<void(Watched&, const ops::Survey&)>& take) {
  std::vector<RowPlan> plans;
  plans.reserve(batch.windows.size());
  for (const CutWindow& window : batch.windows) plans.push_back({.ids = window.ids});
  std::vector<Keep> keeps;
  keeps.reserve(groups_.size());
  for (auto& entry : groups_) {
    Watched& group = entry.second;
    keeps.push_back({group.site, [&](const ConstMatrixRef& x) {
                       const Matrix activations = group.encode(Matrix::of(backend_, Weight{x}));
                       take(group, group.scanner.survey_of(activations, batch));
                     }});
  }
  forward(model_.model(), plans, {.yield = task.yield}, {.keep = std::move(keeps)});
}

// Each group's copies are used at once, while they are in the cache.
void Scanner::add_on_host(const WindowBatch& batch, const Task& task) {
  run(batch, task, [&](Watched& group, const ops::Survey& survey) {
    const Candidates candidates(backend_, batch, survey.x.cols);
    candidates.take(survey, 0);
    group.scanner.select(batch, static_cast<const Index*>(candidates.list.get()) + 1,
                         static_cast<const float*>(candidates.copies.get()));
  });
  upload_bars();
}

// The card's bars are then a batch behind. They only ever rise, so nothing that is wanted is
// missed.
void Scanner::add_on_gpu(WindowBatch batch, const Task& task) {
  if (unselected_) start_download(*unselected_);
  const Candidates candidates(backend_, batch, units());
  run(batch, task, [&](const Watched& group, const ops::Survey& survey) {
    candidates.take(survey, group.first_unit);
  });
  Download list =
      backend_.start_download(candidates.list.get(), 8 * (1 + candidates.windows * units()));
  if (unselected_) select(*unselected_);
  unselected_ = {std::move(batch), candidates.copies, std::move(list)};
}

void Scanner::start_download(Unselected& unselected) const {
  const Index copied = *static_cast<const Index*>(unselected.list());
  unselected.downloaded = backend_.start_download(unselected.copies.get(), 4 * copied);
  unselected.copies.reset();
}

void Scanner::select(const Unselected& unselected) {
  const Index* const places = static_cast<const Index*>(unselected.list()) + 1;
  const auto* const copies = static_cast<const float*>(unselected.downloaded());
  for (auto& [key, group] : groups_) {
    group.scanner.select(unselected.batch,
                         places + group.first_unit * std::ssize(unselected.batch.windows), copies);
  }
  upload_bars();
}

void Scanner::upload_bars() const {
  backend_.copy_in(bars_.data(), device_bars_.data, std::ssize(bars_) * 4);
}

void Scanner::catch_up() {
  if (!unselected_) return;
  start_download(*unselected_);
  select(*unselected_);
  unselected_.reset();
}

void Scanner::save() {
  catch_up();
  Index examples = 0;
  Index in_index = 0;
  for (auto& [key, group] : groups_) {
    for (const UnitRecord& unit : group.scanner.units()) {
      for (const auto* some : {&unit.strongest(), &unit.samples()}) {
        examples += std::ssize(*some);
        in_index += std::ranges::count(*some, true, &Example::is_saved);
      }
    }
  }
  const fs::path update = index_format::update_path_of(path_);
  const bool name_is_taken =
      fs::exists(update) && !Database::is_of(update, index_format::kUpdateFormat);
  write(name_is_taken || !saved_ || saved_->identity().empty() || 3 * in_index < examples);
}

void Scanner::finish() {
  catch_up();
  if (unsaved_tokens_ > 0 || has_update_) write(true);
}

void Scanner::write(bool whole) {
  backend_.release_host_memory();
  const auto contents_of = [&](const Group& group) {
    GroupScanner& scanner = groups_.at(group).scanner;
    GroupContents contents{scanner.units(), scanner.sums()};
    if (saved_) contents.sums.add(saved_->sums(group));
    return contents;
  };
  const auto window = [&](Index id) {
    std::optional<Window> found = saved_ ? saved_->window(id) : std::nullopt;
    const auto fresh = unsaved_.find(id);
    if (!found && fresh != unsaved_.end()) found = fresh->second;
    return found;
  };
  const IndexContents contents{info_, token_texts_, contents_of, window, backend_.threads()};
  whole ? write_index(path_, contents) : write_update(*saved_, contents);
  saved_ = std::make_unique<NeuronIndex>(path_);
  // The sums now go on from the files', which must therefore hold all that was done.
  if (saved_->info().ones != info_.ones)
    throw Error(path_, "another program changed it during the scan",
                "Run the scan again to resume it");
  for (auto& [key, group] : groups_) {
    group.scanner.clear_sums();
    if (whole) std::ranges::for_each(group.scanner.units(), &UnitRecord::mark_saved);
  }
  unsaved_.clear();
  unsaved_tokens_ = 0;
  has_update_ = !whole;
  backend_.release_host_memory();
}

}  // namespace residua
