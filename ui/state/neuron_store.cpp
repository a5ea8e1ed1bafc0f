#include "ui/state/neuron_store.h"

#include <QSettings>

#include "engine/units/spaces/registry.h"

namespace residua::ui {

NeuronStore::NeuronStore(JobRunner& runner, ModelStore& models, CircuitStore& circuits,
                         DictionaryStore& dictionary, Navigator& navigator)
    : models_(models),
      circuits_(circuits),
      dictionary_(dictionary),
      navigator_(navigator),
      opening_(runner, Lane::Files),
      scanning_(runner, Lane::Scan),
      after_scan_(runner, Lane::Scan) {
  connect(&models, &ModelStore::current_changed, this, &NeuronStore::follow_model);
  connect(&dictionary, &DictionaryStore::changed, this, [this] {
    ++revision_;
    emit changed();
  });
  connect(&dictionary, &DictionaryStore::opened, this, [this] { set_space(dictionary_.key()); });
  // Whoever picks a unit, on any page, wants to see it.
  connect(&navigator, &Navigator::moved, this, [this, last = std::optional<Unit>()]() mutable {
    const std::optional<Unit>& now = navigator_.place().neuron;
    if (std::exchange(last, now) != now && now && base_of(wanted_space_) != now->space)
      set_space(now->space);
  });
  for (Job* job : {&opening_, &scanning_}) {
    connect(job, &Job::changed, this, [this, job] {
      if (job->error()) emit failed(*job->error());
    });
  }
  // The index is opened in the scan's own lane, so that a cancelled scan has saved it by then.
  connect(&scanning_, &Job::changed, this, [this] {
    if (scanning_.state() == Job::State::Running || scanned_.empty()) return;
    after_scan_.start("Saving the scan", [this, path = scanned_](const Task&) -> Job::Delivery {
      const IndexPtr index =
          NeuronIndex::is_index(path) ? std::make_shared<const NeuronIndex>(path) : nullptr;
      return [this, index] {
        if (index && (!scanning_.error() || !index->info().is_complete())) set_index(index);
      };
    });
  });
}

std::string NeuronStore::weights_hash() const {
  return index_              ? index_->info().provenance.weights_hash
         : models_.current() ? models_.current()->model->weights_hash
                             : "";
}

bool NeuronStore::has_its_model() const {
  return models_.current() && models_.current()->model->weights_hash == weights_hash();
}

// `features` is the key of a dictionary, or empty for an index that has none.
std::string NeuronStore::index_setting(const std::string& features) const {
  return "indexes/" + weights_hash() + (features.empty() ? "" : "-" + features);
}

void NeuronStore::follow_model() {
  if (models_.current() && !(index_ && has_its_model())) return recall_index("");
  set_index(index_);
}

void NeuronStore::open_its_dictionary() {
  const std::string key = index_ && has_its_model() ? index_->info().feature_space() : "";
  if (!key.empty() && key != dictionary_.key() &&
      dictionary_.opening().state() != Job::State::Running)
    dictionary_.reopen(index_->info().dictionary);
}

void NeuronStore::recall_index(const std::string& features) {
  set_index(nullptr);
  const fs::path last = QSettings().value(qt(index_setting(features))).toString().toStdString();
  if (last.empty()) return;
  opening_.start("Opening the index", [this, last](const Task&) -> Job::Delivery {
    const IndexPtr index =
        NeuronIndex::is_index(last) ? std::make_shared<const NeuronIndex>(last) : nullptr;
    return [this, index] {
      if (index && !index_ && index->info().provenance.weights_hash == weights_hash())
        set_index(index);
    };
  });
}

void NeuronStore::set_index(IndexPtr index) {
  index_ = std::move(index);
  if (index_ && index_->path() != temporary_)
    QSettings().setValue(qt(index_setting(index_->info().feature_space())),
                         qt(fs::absolute(index_->path()).string()));
  open_its_dictionary();
  reload_labels();
  ++revision_;
  emit changed();
}

void NeuronStore::reload_labels() {
  labels_.clear();
  try {
    labels_ = read_labels(weights_hash());
  } catch (const Error& error) {
    emit failed(error);
  }
  emit labels_changed();
}

void NeuronStore::open(const fs::path& path, bool shows_page) {
  opening_.start("Opening the index", [this, path, shows_page](const Task&) -> Job::Delivery {
    return [this, shows_page, index = std::make_shared<const NeuronIndex>(path)] {
      set_index(index);
      if (shows_page) navigator_.go_to(Page::Neurons);
      emit opened();
    };
  });
}

void NeuronStore::open_at(const fs::path& path, const std::string& weights_hash, const Unit& unit) {
  opening_.start("Opening the index", [=, this](const Task&) -> Job::Delivery {
    const auto index = std::make_shared<const NeuronIndex>(path);
    if (index->info().provenance.weights_hash != weights_hash)
      throw Error(path, "it is now an index of other weights", "Scan the model to it again");
    return [this, index, unit] {
      wanted_space_ = unit.space;
      set_index(index);
      Place place = navigator_.place();
      place.page = Page::Neurons;
      place.select_unit(unit);
      navigator_.go(place);
    };
  });
}

void NeuronStore::close() {
  QSettings().remove(qt(index_setting(index_ ? index_->info().feature_space() : "")));
  set_index(nullptr);
}

void NeuronStore::open_other(const fs::path& path) {
  opening_.start("Opening the index", [this, path](const Task&) -> Job::Delivery {
    return [this, index = std::make_shared<const NeuronIndex>(path)] {
      other_ = index;
      set_index(index_);
    };
  });
}

void NeuronStore::scan(ScanRequest request) {
  request.source = models_.current()->source;
  scanned_ = request.index;
  notes_.clear();
  scanning_.start("Scan",
                  [this, request, model = circuits_.weights()](const Task& task) -> Job::Delivery {
                    return [this, notes = residua::scan(*model, request, task).report.notes] {
                      if (scanned_ != temporary_) notes_ = notes;
                    };
                  });
}

void NeuronStore::scan_temporarily(ScanRequest request) {
  temporary_ = request.index;
  scan(std::move(request));
}

void NeuronStore::drop_temporary_scan() {
  if (temporary_.empty()) return;
  if (scanned_ == temporary_) {
    scanned_.clear();
    scanning_.drop();
    after_scan_.drop();
  }
  if (index_ && index_->path() == temporary_) set_index(nullptr);
}

void NeuronStore::resume() {
  const IndexInfo& info = index_->info();
  scan({.corpus = info.corpora[0].request,
        .index = index_->path(),
        .window = info.window,
        .layers = info.layers,
        .spaces = info.space_keys(),
        .start_token = info.provenance.start_token.has_value(),
        .seed = *info.provenance.seed});
}

std::vector<std::string> NeuronStore::spaces() const {
  std::vector<std::string> keys = index_ ? index_->info().space_keys() : std::vector<std::string>();
  if (index_ && !has_its_model()) return keys;
  const ModelPtr& open = models_.current();
  if (index_ && keys.size() == 1 && is_feature_space(keys[0]) &&
      space_named(kNeuronSpace).is_in(open->architecture()))
    keys.insert(keys.begin(), kNeuronSpace);
  if (open && !index_) {
    for (const UnitSpace* each : spaces_in(open->architecture())) {
      const SpaceTraits& traits = each->traits();
      if (traits.base.empty() && !traits.is_length) keys.push_back(traits.key);
    }
  }
  if (dictionary_.current() && std::ranges::count(keys, dictionary_.key()) == 0)
    keys.push_back(dictionary_.key());
  // Heads can at least be listed, and ablated.
  if (keys.empty()) keys.emplace_back(kHeadSpace);
  return keys;
}

std::string NeuronStore::space() const {
  const std::vector<std::string> keys = index_ ? index_->info().space_keys() : spaces();
  for (const std::string& key : {wanted_space_, base_of(wanted_space_)}) {
    const auto found = std::ranges::find(keys, key);
    if (found != keys.end()) return *found;
  }
  return keys[0];
}

void NeuronStore::set_space(const std::string& key) {
  const bool is_elsewhere =
      (index_ ? index_->info().find(key) == nullptr : is_feature_space(key)) &&
      std::ranges::count(spaces(), key) > 0;
  const bool is_new = std::exchange(wanted_space_, key) != key;
  if (is_elsewhere && opening_.state() != Job::State::Running)
    return recall_index(is_feature_space(key) ? key : "");
  if (!is_new) return;
  ++revision_;
  emit changed();
}

std::optional<Unit> NeuronStore::selected() const { return navigator_.place().unit_in(space()); }

void NeuronStore::set_label(const Unit& unit, const Label& label) {
  labels_[base_of(unit)] = label;
  if (label.is_empty()) labels_.erase(base_of(unit));
  try {
    save_label(weights_hash(), unit, label);
  } catch (const Error& error) {
    emit failed({"The label is not saved. " + error.problem(), error.remedy()});
  }
  emit labels_changed();
}

}  // namespace residua::ui
