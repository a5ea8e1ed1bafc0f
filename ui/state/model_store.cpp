#include "ui/state/model_store.h"

#include "engine/checkpoint/checkpoint.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "ui/charts/theme.h"
#include "ui/state/recent_models.h"

namespace residua::ui {
namespace {

// Paths are made absolute, so that a recent entry or a copied command works from any folder.
bool make_absolute(std::string& name) {
  const fs::path path = name.starts_with('~') ? expand_path(name) : fs::path(name);
  if (!is_file(path) && !is_folder(path)) return false;
  name = fs::absolute(path).lexically_normal();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return true;
}

}  // namespace

QString short_name(const OpenRequest& source) {
  QString name = qt(printable(source.model));
  if (!name.startsWith('/')) return name;
  return name.section('/', is_file(source.model) ? -2 : -1, -1, QString::SectionSkipEmpty);
}

ModelStore::ModelStore(JobRunner& runner, const DeviceRequest& device)
    : devices_(std::make_shared<Devices>(device)), opening_(runner, Lane::Files) {}

void ModelStore::open(OpenRequest request) {
  const bool local = make_absolute(request.model);
  make_absolute(request.config);
  make_absolute(request.tokenizer);

  const auto same = std::ranges::find(all_, request, &OpenModel::source);
  if (same != all_.end() && !local) {
    last_request_ = request;
    opening_.drop();
    select(*same);
    emit opened();
    return;
  }
  load(request, devices_);
}

void ModelStore::set_device(const DeviceRequest& device) {
  const auto devices = device == devices_->request() ? devices_ : std::make_shared<Devices>(device);
  if (opening_.state() == Job::State::Running || current_) {
    load(opening_.state() == Job::State::Running ? OpenRequest(last_request_) : current_->source,
         devices);
    return;
  }
  devices_ = devices;
  emit device_changed();
}

void ModelStore::load(const OpenRequest& request, const std::shared_ptr<Devices>& devices) {
  last_request_ = request;
  opening_.start("Opening " + short_name(request), [this, request, devices](const Task& task) {
    const Checkpoint checkpoint = open_checkpoint(request, task);
    const DeviceChoice choice = devices->choose(checkpoint.workload());
    const auto model = std::make_shared<const OpenModel>(
        OpenModel{request, load_model(checkpoint, choice.backend, task), checkpoint.parameters,
                  checkpoint.resident_bytes, checkpoint.notes, devices->request(), choice.note});
    return [this, model, devices] {
      devices_ = devices;
      add(model);
    };
  });
}

void ModelStore::add(const ModelPtr& model) {
  std::erase_if(all_,
                [&](const ModelPtr& old) { return old->source.model == model->source.model; });
  all_.push_back(model);
  remember_model(model->source);
  select(model);
  emit opened();
}

void ModelStore::select(const ModelPtr& model) {
  if (model == current_) return;
  current_ = model;
  emit current_changed();
}

void ModelStore::close(const ModelPtr& model) {
  // The argument may be one of the pointers that are about to change.
  const ModelPtr closing = model;  // NOLINT(performance-unnecessary-copy-initialization)
  if (closing) emit closed(closing);
  std::erase(all_, closing);
  if (closing == current_) select(all_.empty() ? nullptr : all_.back());
}

}  // namespace residua::ui
