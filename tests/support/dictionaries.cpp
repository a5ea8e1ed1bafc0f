#include "tests/support/dictionaries.h"

#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/random.h"

namespace residua::test {

fs::path RandomDictionary::write(Sandbox& sandbox, const Architecture& a) const {
  constexpr Index kFeatures = 24;
  fs::path top = sandbox.folder();
  Random random(7);
  const auto drawn = [&](const std::vector<Index>& shape, float size) {
    Array array{shape, std::vector<float>(shape[0] * (shape.size() > 1 ? shape[1] : 1))};
    for (float& value : array.values) value = size * random.normal();
    return array;
  };
  for (const Index layer : layers) {
    const std::string block = "blocks." + std::to_string(layer) + ".";
    const Index reads = tap_named(block + site, a, "").width(a);
    const Index writes = output_site.empty() ? reads : a.d_model;
    Json config{{"architecture", k > 0 ? "topk" : "standard"},
                {"metadata", {{"hook_name", block + site}}}};
    if (k > 0) config["k"] = k;
    Arrays arrays;
    arrays["W_enc"] = drawn({reads, kFeatures}, 0.3F);
    arrays["W_dec"] = drawn({kFeatures, writes}, 0.3F);
    arrays["b_enc"] = drawn({kFeatures}, has_biases ? 0.3F : 0);
    arrays["b_dec"] = drawn({writes}, has_biases ? 0.3F : 0);
    if (!output_site.empty()) {
      config["architecture"] = "topk_skip_transcoder";
      config["metadata"]["hook_name_out"] = block + output_site;
      arrays["W_skip"] = drawn({writes, reads}, 0.1F);
    }
    config.merge_patch(Json::parse(settings));
    const fs::path folder = top / (block + site);
    fs::create_directory(folder);
    write_atomically(folder / "cfg.json", to_text(config));
    write_arrays(folder / "sae_weights.safetensors", arrays);
  }
  return top;
}

}  // namespace residua::test
