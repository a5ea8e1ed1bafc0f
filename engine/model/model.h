#pragma once

#include <memory>
#include <string>

#include "engine/compute/backend.h"
#include "engine/core/provenance.h"
#include "engine/model/architecture.h"
#include "engine/model/weights.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// An open model. Analyses only read it, so any number may share it.
struct Model {
  std::string name;
  std::string weights_hash;
  Architecture architecture;
  Vocabulary vocabulary;
  std::shared_ptr<Backend> backend;
  Weights weights;

  Provenance provenance(bool with_start_token) const {
    return {.model = name,
            .weights_hash = weights_hash,
            .device = backend->name(),
            .precision = key_of(backend->precision()),
            .start_token = with_start_token ? vocabulary.start_token : std::nullopt};
  }
};

}  // namespace residua
