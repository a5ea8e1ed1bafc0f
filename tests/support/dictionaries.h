#pragma once

#include "engine/units/features/dictionary.h"
#include "tests/support/fixtures.h"

namespace residua::test {

/// A seeded dictionary of 24 features, to be written in SAELens's format.
struct RandomDictionary {
  std::string site;         ///< Without "blocks.N.", as is the next.
  std::string output_site;  ///< For a transcoder, which then has a skip connection.
  std::vector<Index> layers{0, 1};
  Index k = 4;  ///< Zero for a standard autoencoder.
  bool has_biases = true;
  std::string settings = "{}";  ///< JSON to lay over its config.

  /// Returns the folder above those of its layers.
  fs::path write(Sandbox& sandbox, const Architecture& architecture) const;
  DictionaryPtr open(Sandbox& sandbox, const Architecture& architecture) const {
    return open_dictionary({{write(sandbox, architecture)}}, architecture);
  }
};

}  // namespace residua::test
