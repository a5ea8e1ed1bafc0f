#include "ui/state/annotation_store.h"

#include <QCryptographicHash>

#include "ui/saved/exported_figure.h"

namespace residua::ui {
namespace {

std::string key_for(const Figure& figure) {
  const std::optional<Request> request = request_of(figure);
  return request ? AnnotationStore::key_of(*request, figure.caption().provenance.weights_hash)
                 : figure.caption().file_stem.toStdString();
}

}  // namespace

std::string AnnotationStore::key_of(Request request, const std::string& weights_hash) {
  request.parameters().change_paths([](std::string& path) { path = fs::path(path).filename(); });
  Json json = request.to_json();
  for (const char* key : {"device", "precision", "top"}) json["parameters"].erase(key);
  // A diagram's nodes stay where they were dragged, however many are shown, grouped or noted.
  if (request.about().writes == kWritesFigureOrJson) {
    for (const char* key : {"curve", "shown", "group", "note"}) json["parameters"].erase(key);
  }
  if (!weights_hash.empty()) json["parameters"]["model"] = weights_hash;
  return QCryptographicHash::hash(QByteArray::fromStdString(to_text(json)),
                                  QCryptographicHash::Sha256)
      .toHex()
      .left(16)
      .toStdString();
}

Annotation AnnotationStore::of(const Figure& figure) const {
  const auto found = all_.empty() ? all_.end() : all_.find(key_for(figure));
  return found == all_.end() ? Annotation{} : found->second;
}

void AnnotationStore::set(const Figure& figure, const Annotation& annotation) {
  if (annotation == of(figure)) return;
  const std::string key = key_for(figure);
  restore(key, annotation);
  emit edited(key, annotation);
}

void AnnotationStore::restore(const std::string& key, const Annotation& annotation) {
  all_[key] = annotation;
  if (annotation == Annotation{}) all_.erase(key);
  emit changed();
}

void AnnotationStore::replace(Annotations annotations) {
  all_ = std::move(annotations);
  emit changed();
}

}  // namespace residua::ui
