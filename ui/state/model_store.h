#pragma once

#include "engine/checkpoint/open_request.h"
#include "engine/model/model.h"
#include "ui/state/jobs.h"

namespace residua::ui {

struct OpenModel {
  OpenRequest source;
  std::shared_ptr<const Model> model;
  Index parameters = 0;
  Index resident_bytes = 0;
  std::vector<std::string> notes;

  const Architecture& architecture() const { return model->architecture; }
};

using ModelPtr = std::shared_ptr<const OpenModel>;

/// A hub id whole, or the end of a path.
QString short_name(const OpenRequest& source);

/// The open models, and the one that the pages show. A failure to open leaves both as they were.
class ModelStore : public QObject {
  Q_OBJECT

 public:
  ModelStore(JobRunner& runner, std::shared_ptr<Backend> backend);

  /// A local model that is open already is read again, since it may have been trained further.
  void open(OpenRequest request);
  void select(const ModelPtr& model);
  void close_current();

  const ModelPtr& current() const { return current_; }
  const std::vector<ModelPtr>& all() const { return all_; }
  const Backend& backend() const { return *backend_; }
  Job& opening() { return opening_; }
  const OpenRequest& last_request() const { return last_request_; }

 signals:
  void current_changed();
  void opened();

 private:
  void add(const ModelPtr& model);

  std::shared_ptr<Backend> backend_;
  std::vector<ModelPtr> all_;
  ModelPtr current_;
  OpenRequest last_request_;
  Job opening_;
};

}  // namespace residua::ui
