// Attention whose two products are cuBLAS's. The rows of a group are packed into padded arrays of
// the precision's own type, with an item for each key head of each row. Their queries then go a
// block at a time, which skips most of the masked half, and keeps memory in step with the length.

#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"
#include "engine/compute/cuda/products.h"

namespace residua::cuda {
namespace {

constexpr Index kQueriesABlock = 256;
// Tensor cores want every side to be a multiple of this.
constexpr Index kPadding = 8;

Index padded(Index size) { return ceil_div(size, kPadding) * kPadding; }
Index keys_of(const ops::AttentionRow& row) { return row.prefix_k.rows + row.q.rows; }

// An item's queries are packed query by query, each with all the heads that share its keys.
struct Packing {
  const ops::AttentionRow* rows;  // on the device
  Index n_rows;
  Index kv_heads;
  Index sharing;  // query heads to a key head
  Index queries;  // of the row that has most
  Index keys;     // the same, padded
  Index d_head;
  Index width;  // `d_head`, padded
};

// Some of the queries, and the keys that any of them may see.
struct QueryBlock {
  Index first_query;
  Index queries;
  Index first_key;
  Index keys;
  float scale;
  float cap;
  Index window;
};

__global__ void pack_kernel(Packing p, Destination q, Destination k, Destination v) {
  const Index query_lines = p.queries * p.sharing;
  const Index lines = query_lines + p.keys;
  for_each_cell(p.n_rows * p.kv_heads * lines, p.width, [&](Index job, Index d) {
    const Index item = job / lines;
    const Index line = job - item * lines;
    const ops::AttentionRow& row = p.rows[item / p.kv_heads];
    const Index kv_head = item % p.kv_heads;
    if (line < query_lines) {
      const Index query = line / p.sharing;
      const Index col = (kv_head * p.sharing + line % p.sharing) * p.d_head + d;
      const bool exists = query < row.q.rows && d < p.d_head;
      store(q, item * query_lines + line, d, exists ? row_of(row.q, query)[col] : 0);
      return;
    }
    const Index key = line - query_lines;
    const Index start = row.prefix_k.rows;
    const auto entry = [&](const ConstMatrixRef& prefix, const ConstMatrixRef& own) {
      if (key >= start + row.q.rows || d >= p.d_head) return 0.0F;
      return (key < start ? row_of(prefix, key) : row_of(own, key - start))[kv_head * p.d_head + d];
    };
    store(k, item * p.keys + key, d, entry(row.prefix_k, row.k));
    store(v, item * p.keys + key, d, entry(row.prefix_v, row.v));
  });
}

// A warp to a query of one head. It also writes any scores and pattern that its row wants.
__global__ void weigh_kernel(Packing p, QueryBlock block, const float* products,
                             Destination weights) {
  const Index lane = threadIdx.x % kWarp;
  const Index lines = block.queries * p.sharing;
  for (Index job = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp;
       job < p.n_rows * p.kv_heads * lines; job += Index{gridDim.x} * kWarps) {
    const Index item = job / lines;
    const ops::AttentionRow& row = p.rows[item / p.kv_heads];
    const Index query = block.first_query + job % lines / p.sharing;
    const Index end = query < row.q.rows ? row.prefix_k.rows + query + 1 : 0;
    const Index first = block.window > 0 && end > block.window ? end - block.window : 0;
    const auto score = [&](Index key) {
      const float raw = block.scale * products[job * block.keys + key - block.first_key];
      return block.cap > 0 ? block.cap * tanhf(raw / block.cap) : raw;
    };
    float largest = -INFINITY;
    for (Index key = first + lane; key < end; key += kWarp) largest = fmaxf(largest, score(key));
    largest = warp_reduce(largest, Max());
    float total = 0;
    for (Index key = first + lane; key < end; key += kWarp) total += expf(score(key) - largest);
    const float factor = 1 / warp_reduce(total, Sum());
    const auto is_seen = [&](Index key) { return key >= first && key < end; };
    const auto weight = [&](Index key) {
      return is_seen(key) ? expf(score(key) - largest) * factor : 0;
    };
    for (Index i = lane; i < block.keys; i += kWarp)
      store(weights, job, i, weight(block.first_key + i));

    if (end == 0) continue;
    const Index stacked = (item % p.kv_heads * p.sharing + job % p.sharing) * row.q.rows + query;
    for (Index key = lane; row.scores.data != nullptr && key < row.scores.cols; key += kWarp)
      row_of(row.scores, stacked)[key] = is_seen(key) ? score(key) : -INFINITY;
    for (Index key = lane; row.pattern.data != nullptr && key < row.pattern.cols; key += kWarp)
      row_of(row.pattern, stacked)[key] = weight(key);
  }
}

__global__ void unpack_kernel(Packing p, const float* mixed) {
  const Index lines = p.queries * p.sharing;
  for_each_cell(p.n_rows * p.kv_heads * lines, p.d_head, [&](Index job, Index d) {
    const Index item = job / lines;
    const Index line = job - item * lines;
    const MatrixRef& z = p.rows[item / p.kv_heads].z;
    const Index head = item % p.kv_heads * p.sharing + line % p.sharing;
    if (line / p.sharing < z.rows)
      row_of(z, line / p.sharing)[head * p.d_head + d] = mixed[job * p.width + d];
  });
}

// A contiguous working matrix of any precision.
struct Packed : ConstMatrixRef {
  Packed(const Stream& stream, DType of_type, Index n_rows, Index n_cols)
      : ConstMatrixRef{nullptr, of_type, n_rows, n_cols, n_cols},
        buffer(stream.scratch(n_rows * n_cols * width_of(of_type))) {
    data = buffer.get();
  }

  Destination destination() const { return {buffer.get(), type, cols}; }

  Buffer buffer;
};

// The first row has the most keys, and all have the same heads.
void run_group(const ops::Attention& op, Products& products, const Stream& stream) {
  const ops::AttentionRow& longest = op.rows.front();
  const DeviceArray<ops::AttentionRow> rows(stream, op.rows);
  Packing p{rows.data(),
            static_cast<Index>(op.rows.size()),
            longest.k.cols / op.d_head,
            longest.q.cols / longest.k.cols,
            0,
            padded(keys_of(longest)),
            op.d_head,
            padded(op.d_head)};
  Index least_start = p.keys;
  Index most_start = 0;
  for (const ops::AttentionRow& row : op.rows) {
    p.queries = std::max(p.queries, row.q.rows);
    least_start = std::min(least_start, row.prefix_k.rows);
    most_start = std::max(most_start, row.prefix_k.rows);
  }
  const DType type = stored_type_of(products.precision());
  const Index items = p.n_rows * p.kv_heads;
  const Index lines = p.queries * p.sharing;
  const Packed q(stream, type, items * lines, p.width);
  const Packed k(stream, type, items * p.keys, p.width);
  const Packed v(stream, type, items * p.keys, p.width);
  launch(pack_kernel, cell_grid(q.rows + k.rows, p.width, stream), stream, p, q.destination(),
         k.destination(), v.destination());

  const Index a_query = items * p.sharing * p.keys;
  const Index step = std::clamp<Index>(stream.limits().scratch_values / a_query, 1,
                                       std::min(kQueriesABlock, p.queries));
  const DeviceArray<float> scores(stream, step * a_query);
  const Packed weights(stream, type, step, a_query);
  const DeviceArray<float> mixed(stream, q.rows * p.width);
  for (Index first = 0; first < p.queries; first += step) {
    const Index count = std::min(step, p.queries - first);
    const Index unseen =
        op.window > 0 ? std::max<Index>(least_start + first + 1 - op.window, 0) : 0;
    const Index first_key = unseen / kPadding * kPadding;
    const Index keys = std::min(padded(most_start + first + count), p.keys) - first_key;
    const Index height = count * p.sharing;
    products.run({q.row_range(first * p.sharing, height),
                  k.row_range(first_key, keys).transposed(),
                  {scores.data(), height, keys, keys},
                  {},
                  false,
                  items,
                  lines * p.width,
                  p.keys * p.width,
                  height * keys});
    launch(weigh_kernel, {blocks_for(items * height, kWarps, stream), kThreads}, stream, p,
           QueryBlock{first, count, first_key, keys, op.scale, op.cap, op.window}, scores.data(),
           Destination{weights.buffer.get(), type, keys});
    products.run({{weights.data, type, height, keys, keys},
                  v.row_range(first_key, keys),
                  {mixed.data() + first * p.sharing * p.width, height, p.width, p.width},
                  {},
                  false,
                  items,
                  height * keys,
                  p.keys * p.width,
                  lines * p.width});
  }
  launch(unpack_kernel, cell_grid(q.rows, op.d_head, stream), stream, p, mixed.data());
}

}  // namespace

void attention_by_products(const ops::Attention& op, Products& products, const Stream& stream) {
  // Padding short rows costs less than more launches would.
  constexpr Index kShort = 128;
  std::vector<ops::AttentionRow> rows(op.rows.begin(), op.rows.end());
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return keys_of(a) > keys_of(b); });
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    const ops::AttentionRow& longest = rows[first];
    const Index keys = keys_of(longest);
    Index queries = 0;
    const auto fits = [&](const ops::AttentionRow& row) {
      queries = std::max(queries, row.q.rows);
      const Index values = static_cast<Index>(end + 1 - first) * keys * row.q.cols / op.d_head *
                           std::max(std::min(queries, kQueriesABlock), op.d_head);
      return row.q.cols == longest.q.cols && row.k.cols == longest.k.cols &&
             (keys <= kShort || 2 * keys_of(row) >= keys) &&
             values <= stream.limits().scratch_values;
    };
    while (end < rows.size() && (fits(rows[end]) || end == first)) ++end;
    run_group({std::span(rows).subspan(first, end - first), op.d_head, op.scale, op.cap, op.window},
              products, stream);
  }
}

}  // namespace residua::cuda
