#include "ui/state/neuron_store.h"

#include <QSettings>

namespace residua::ui {
namespace {

QString setting_for(const std::string& weights_hash) { return "indexes/" + qt(weights_hash); }

}  // namespace

NeuronStore::NeuronStore(JobRunner& runner, ModelStore& models, CircuitStore& circuits,
                         Navigator& navigator)
    : models_(models),
      circuits_(circuits),
      navigator_(navigator),
      opening_(runner, Lane::Files),
      scanning_(runner, Lane::Scan),
      after_scan_(runner, Lane::Scan) {
  connect(&models, &ModelStore::current_changed, this, &NeuronStore::follow_model);
  // Whoever picks a neuron, on any page, wants to see it.
  connect(&navigator, &Navigator::moved, this, [this, last = std::optional<Unit>()]() mutable {
    const std::optional<Unit>& now = navigator_.place().neuron;
    if (std::exchange(last, now) != now && now && kind() == UnitKind::Head)
      set_kind(UnitKind::Neuron);
  });
  for (Job* job : {&opening_, &scanning_}) {
    connect(job, &Job::changed, this, [this, job] {
      if (job->error()) emit failed(*job->error());
    });
  }
  // In the scan's own lane, so that a cancelled scan has saved by then.
  connect(&scanning_, &Job::changed, this, [this] {
    if (scanning_.state() == Job::State::Running) return;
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

void NeuronStore::follow_model() {
  if (!models_.current() || (index_ && has_its_model())) return set_index(index_);
  set_index(nullptr);
  const fs::path last = QSettings().value(setting_for(weights_hash())).toString().toStdString();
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
  if (index_)
    QSettings().setValue(setting_for(weights_hash()), qt(fs::absolute(index_->path()).string()));
  labels_.clear();
  try {
    labels_ = read_labels(weights_hash());
  } catch (const Error& error) {
    emit failed(error);
  }
  ++revision_;
  emit changed();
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

void NeuronStore::open_at(const fs::path& path, const std::string& weights_hash, Unit neuron) {
  opening_.start("Opening the index", [=, this](const Task&) -> Job::Delivery {
    const auto index = std::make_shared<const NeuronIndex>(path);
    if (index->info().provenance.weights_hash != weights_hash)
      throw Error(path, "it is now an index of other weights", "Scan the model to it again");
    return [this, index, neuron] {
      wanted_kind_ = UnitKind::Neuron;
      set_index(index);
      Place place = navigator_.place();
      place.page = Page::Neurons;
      place.neuron = neuron;
      navigator_.go(place);
    };
  });
}

void NeuronStore::close() {
  QSettings().remove(setting_for(weights_hash()));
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
  request.source = circuits_.source().opened_as;
  scanned_ = request.index;
  notes_.clear();
  scanning_.start(
      "Scan", [this, request, model = circuits_.source().model](const Task& task) -> Job::Delivery {
        return
            [this, notes = residua::scan(*model, request, task).report.notes] { notes_ = notes; };
      });
}

void NeuronStore::resume() {
  const IndexInfo& info = index_->info();
  scan({.corpus = info.corpora[0].request,
        .index = index_->path(),
        .window = info.window,
        .layers = info.layers,
        .start_token = info.provenance.start_token.has_value(),
        .seed = *info.provenance.seed});
}

UnitKind NeuronStore::kind() const {
  if (!index_) {
    const ModelPtr& open = models_.current();
    return open && open->architecture().mlp != MlpKind::None ? UnitKind::Neuron : UnitKind::Head;
  }
  if (index_->info().d_mlp == 0) return UnitKind::Head;
  return wanted_kind_ == UnitKind::AfterLn && !index_->info().has_ln ? UnitKind::Neuron
                                                                     : wanted_kind_;
}

void NeuronStore::set_kind(UnitKind kind) {
  if (std::exchange(wanted_kind_, kind) == kind) return;
  ++revision_;
  emit changed();
}

std::optional<UnitId> NeuronStore::selected() const {
  const Place& place = navigator_.place();
  if (kind() == UnitKind::Head)
    return place.head ? std::optional(UnitId{{kind(), place.head->layer}, place.head->head})
                      : std::nullopt;
  return place.neuron ? std::optional(UnitId{{kind(), place.neuron->layer}, place.neuron->index})
                      : std::nullopt;
}

void NeuronStore::set_label(Unit neuron, const Label& label) {
  labels_[neuron] = label;
  if (label == Label{}) labels_.erase(neuron);
  try {
    save_label(weights_hash(), neuron, label);
  } catch (const Error& error) {
    emit failed({"The label is not saved. " + error.problem(), error.remedy()});
  }
  emit labels_changed();
}

}  // namespace residua::ui
