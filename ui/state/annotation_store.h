#pragma once

#include <QObject>
#include <map>

#include "engine/analyses/request/request.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// By the figure that each belongs to.
using Annotations = std::map<std::string, Annotation>;

/// What the user has added to figures. An annotation belongs to one request on one model, so it is
/// out of sight while its panel shows another head or prompt, and comes back with its own.
class AnnotationStore : public QObject {
  Q_OBJECT

 public:
  Annotation of(const Figure& figure) const;
  void set(const Figure& figure, const Annotation& annotation);

  const Annotations& all() const { return all_; }
  /// For a figure that is opened again. This and `replace` do not emit `edited`.
  void restore(const std::string& key, const Annotation& annotation);
  void replace(Annotations annotations);

  /// It does not depend on the device, on where files are, or on how many rows a list has room for.
  static std::string key_of(Request request, const std::string& weights_hash);

 signals:
  void changed();
  /// By the user.
  void edited(const std::string& key, const residua::ui::Annotation& annotation);

 private:
  Annotations all_;
};

}  // namespace residua::ui
