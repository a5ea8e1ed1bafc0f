#include "engine/model/workload.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {

Index pass_bytes(const Architecture& a, Index tokens) {
  // A backend cuts attention's scores, and a weight that it must widen, into pieces of this size.
  constexpr Index kLargestPiece = 64 << 20;
  const Index activations = tokens * (4 * a.d_model + 8 * a.n_heads * a.d_head + 3 * a.d_mlp);
  const Index scores = 2 * a.n_heads * tokens * std::min<Index>(tokens, 256);
  const Index widened = a.d_model * std::max(a.d_vocab_out, 2 * a.d_mlp);
  return 4 * (activations + std::min(scores, kLargestPiece) + std::min(widened, kLargestPiece));
}

void require_memory(const Backend& backend, Index bytes, const std::string& work,
                    const std::string& remedy) {
  const Index free = backend.free_memory();
  if (bytes <= free) return;
  throw OutOfMemory(work + " needs about " + byte_size(bytes) + " of memory, and only " +
                        byte_size(free) + " is free",
                    remedy);
}

Workload prompt_workload(const Architecture& a, Index weight_bytes) {
  const Index tokens = std::min<Index>(a.n_ctx, 1024);
  const Index kept = a.n_layers * 2 * ((a.n_heads + a.n_kv_heads) * a.d_head + a.d_model);
  const Index logits = std::min<Index>(tokens * a.d_vocab_out, 16 << 20);
  return {weight_bytes, pass_bytes(a, tokens) + 4 * (tokens * kept + logits)};
}

}  // namespace residua
