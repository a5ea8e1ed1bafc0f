#pragma once

#include "engine/checkpoint/open_request.h"
#include "engine/compute/device.h"
#include "engine/model/model.h"
#include "ui/state/jobs.h"

namespace residua::ui {

struct OpenModel {
  OpenRequest source;
  std::shared_ptr<const Model> model;
  Index parameters = 0;
  Index resident_bytes = 0;
  std::vector<std::string> notes;
  DeviceRequest device;
  std::string device_note;

  const Architecture& architecture() const { return model->architecture; }
};

using ModelPtr = std::shared_ptr<const OpenModel>;

/// A hub id whole, or the end of a path.
QString short_name(const OpenRequest& source);

/// The open models, and the one that the pages show. A failure to open leaves both as they were.
class ModelStore : public QObject {
  Q_OBJECT

 public:
  ModelStore(JobRunner& runner, const DeviceRequest& device);

  /// A local model that is open already is read again, since it may have been trained further.
  void open(OpenRequest request);
  void select(const ModelPtr& model);
  void close(const ModelPtr& model);
  void close_current() { close(current_); }
  /// For the current model, which is read again, and for those opened later. If that fails,
  /// nothing changes.
  void set_device(const DeviceRequest& device);

  const ModelPtr& current() const { return current_; }
  const std::vector<ModelPtr>& all() const { return all_; }
  const DeviceRequest& device() const { return devices_->request(); }
  const std::shared_ptr<Devices>& devices() const { return devices_; }
  Job& opening() { return opening_; }
  const OpenRequest& last_request() const { return last_request_; }

 signals:
  void current_changed();
  void opened();
  void closed(const residua::ui::ModelPtr& model);
  void device_changed();

 private:
  void load(const OpenRequest& request, const std::shared_ptr<Devices>& devices);
  void add(const ModelPtr& model);

  std::shared_ptr<Devices> devices_;
  std::vector<ModelPtr> all_;
  ModelPtr current_;
  OpenRequest last_request_;
  Job opening_;
};

}  // namespace residua::ui
