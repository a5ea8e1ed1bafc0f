// Attention in float32, in three launches however many sequences and heads there are: scores,
// softmax, and the mix of values. It takes ragged rows and prefixes as they lie, so it suits short
// runs, whose time goes on launches, and patterns that are only to be looked at.

#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"
#include "engine/compute/cuda/products.h"

namespace residua::cuda {
namespace {

using From = ops::AttentionRow::From;

// A block of kSide × kSide threads makes a tile of kTile × kTile cells, four to a thread.
constexpr int kTile = 32;
constexpr int kSide = 16;
constexpr std::size_t kHeadsAtOnce = 4096;

struct Rows {
  const float* data;
  Index stride;
};

// One head of one sequence, or some of its queries.
struct Head {
  Rows q, k, v, prefix_k, prefix_v;
  MatrixRef z;
  MatrixRef scores;  // `pattern`, unless they are wanted or given
  MatrixRef pattern;
  Index start;     // the length of the prefix
  Index position;  // of the first query
  From from;
};

struct Settings {
  Index d_head;
  float scale;
  float cap;
  Index window;
};

__device__ Index first_key(const Head& head, Index window, Index query) {
  const Index end = head.position + query + 1;
  return head.from == From::Queries && window > 0 && end > window ? end - window : 0;
}

__device__ Index end_key(const Head& head, Index query) {
  const Index end = head.position + query + 1;
  return head.from == From::Queries && end < head.pattern.cols ? end : head.pattern.cols;
}

__device__ float key_entry(const Rows& prefix, const Rows& own, Index start, Index key, Index d) {
  return key < start ? prefix.data[key * prefix.stride + d]
                     : own.data[(key - start) * own.stride + d];
}

// The spare column spreads a column's cells over the banks.
using Tile = float[kTile][kTile + 1];

// tile[i][j] = entry(i, j), with neighbouring threads on neighbouring j.
template <class Entry>
__device__ void fill(Tile& tile, Entry entry) {
  const unsigned thread = threadIdx.y * kSide + threadIdx.x;
  for (unsigned i = thread / kTile; i < kTile; i += kSide * kSide / kTile)
    tile[i][thread % kTile] = entry(i, thread % kTile);
}

// Calls `use(row in the tile, column in the tile, sum)` for each of this thread's cells.
template <class Use>
__device__ void for_own_cells(float (&sums)[2][2], Use use) {
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) use(threadIdx.y + i * kSide, threadIdx.x + j * kSide, sums[i][j]);
  }
}

__global__ void scores_kernel(const Head* heads, Settings settings) {
  __shared__ Tile q;
  __shared__ Tile k;
  const Head head = heads[blockIdx.z];
  const Index query = Index{blockIdx.y} * kTile;
  const Index key = Index{blockIdx.x} * kTile;
  if (head.from != From::Queries || query >= head.scores.rows || key >= head.scores.cols) return;
  const bool masked = key >= end_key(head, query + kTile - 1) ||
                      key + kTile <= first_key(head, settings.window, query);
  if (masked && head.scores.data == head.pattern.data) return;

  float sums[2][2] = {};
  for (Index d = 0; !masked && d < settings.d_head; d += kTile) {
    fill(q, [&](Index i, Index j) {
      return query + i < head.scores.rows && d + j < settings.d_head
                 ? head.q.data[(query + i) * head.q.stride + d + j]
                 : 0;
    });
    fill(k, [&](Index i, Index j) {
      return key + i < head.scores.cols && d + j < settings.d_head
                 ? key_entry(head.prefix_k, head.k, head.start, key + i, d + j)
                 : 0;
    });
    __syncthreads();
    for (int inner = 0; inner < kTile; ++inner) {
      for_own_cells(sums,
                    [&](unsigned i, unsigned j, float& sum) { sum += q[i][inner] * k[j][inner]; });
    }
    __syncthreads();
  }
  for_own_cells(sums, [&](Index i, Index j, float sum) {
    if (query + i >= head.scores.rows || key + j >= head.scores.cols) return;
    const bool seen = key + j >= first_key(head, settings.window, query + i) &&
                      key + j < end_key(head, query + i);
    const float score = settings.cap > 0 ? settings.cap * tanhf(sum * settings.scale / settings.cap)
                                         : sum * settings.scale;
    row_of(head.scores, query + i)[key + j] = seen ? score : -INFINITY;
  });
}

// A warp to a query. Each lane keeps to its own keys, so the scores may be overwritten in place.
__global__ void softmax_kernel(const Head* heads, Settings settings) {
  const Head head = heads[blockIdx.y];
  const Index query = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp;
  if (head.from == From::Pattern || query >= head.pattern.rows) return;
  const Index lane = threadIdx.x % kWarp;
  const Index first = first_key(head, settings.window, query);
  const Index end = end_key(head, query);
  const auto score = [&, scores = row_of(head.scores, query)](Index key) {
    return key >= first && key < end ? scores[key] : -INFINITY;
  };
  float largest = -INFINITY;
  for (Index key = lane; key < end; key += kWarp) largest = fmaxf(largest, score(key));
  largest = warp_reduce(largest, Max());
  float total = 0;
  for (Index key = lane; key < end; key += kWarp) total += expf(score(key) - largest);
  total = warp_reduce(total, Sum());
  for (Index key = lane; key < head.pattern.cols; key += kWarp)
    row_of(head.pattern, query)[key] = expf(score(key) - largest) / total;
}

__global__ void mix_kernel(const Head* heads, Settings settings) {
  __shared__ Tile weights;
  __shared__ Tile v;
  const Head head = heads[blockIdx.z];
  const Index query = Index{blockIdx.y} * kTile;
  const Index d = Index{blockIdx.x} * kTile;
  if (head.z.data == nullptr || query >= head.z.rows) return;

  float sums[2][2] = {};
  const Index end = end_key(head, query + kTile - 1);
  for (Index key = first_key(head, settings.window, query); key < end; key += kTile) {
    fill(weights, [&](Index i, Index j) {
      return query + i < head.z.rows && key + j < end ? row_of(head.pattern, query + i)[key + j]
                                                      : 0;
    });
    fill(v, [&](Index i, Index j) {
      return key + i < end && d + j < settings.d_head
                 ? key_entry(head.prefix_v, head.v, head.start, key + i, d + j)
                 : 0;
    });
    __syncthreads();
    for (int inner = 0; inner < kTile; ++inner) {
      for_own_cells(sums, [&](unsigned i, unsigned j, float& sum) {
        sum += weights[i][inner] * v[inner][j];
      });
    }
    __syncthreads();
  }
  for_own_cells(sums, [&](Index i, Index j, float sum) {
    if (query + i < head.z.rows && d + j < settings.d_head) row_of(head.z, query + i)[d + j] = sum;
  });
}

// A pattern that is not wanted has its shape, and as yet no memory.
Head head_of(const ops::AttentionRow& row, Index head, Index d_head) {
  const Index n = row.q.rows;
  const Index keys = row.prefix_k.rows + n;
  const Index kv_head = head / (row.q.cols / row.k.cols);
  const auto rows = [&](const ConstMatrixRef& x, Index index) {
    return Rows{x ? x.row(0) + index * d_head : nullptr, x.row_stride};
  };
  const auto own = [&](const MatrixRef& stacked) {
    return stacked ? stacked.row_range(head * n, n) : MatrixRef{nullptr, n, keys, keys};
  };
  return {rows(row.q, head),
          rows(row.k, kv_head),
          rows(row.v, kv_head),
          rows(row.prefix_k, kv_head),
          rows(row.prefix_v, kv_head),
          row.z ? row.z.col_range(head * d_head, d_head) : MatrixRef{},
          own(row.scores),
          own(row.pattern),
          row.prefix_k.rows,
          row.prefix_k.rows,
          row.from};
}

// Where nothing square is wanted, the queries go a few at a time, so that memory stays bounded.
std::vector<Head> parts_of(const Head& head, Index scratch_values) {
  if (head.pattern || head.scores) return {head};
  const Index step = std::max<Index>(scratch_values / head.pattern.cols, 1);
  std::vector<Head> parts;
  for (Index first = 0; head.z && first < head.z.rows; first += step) {
    const Index count = std::min(step, head.z.rows - first);
    Head& part = parts.emplace_back(head);
    part.q.data += first * head.q.stride;
    part.z = head.z.row_range(first, count);
    part.position += first;
    part.pattern = {nullptr, count, part.position + count, part.position + count};
  }
  return parts;
}

Index scratch_of(const Head& head) {
  return head.pattern ? 0 : head.pattern.rows * head.pattern.cols;
}

void run_heads(std::vector<Head>& heads, Index scratch_values, const Settings& settings,
               const Stream& stream) {
  const DeviceArray<float> scratch(stream, scratch_values);
  float* unused = scratch.data();
  Index queries = 0;
  Index keys = 0;
  bool mixes = false;
  for (Head& head : heads) {
    if (const Index values = scratch_of(head); values > 0) {
      head.pattern.data = unused;
      unused += values;
    }
    if (!head.scores) head.scores = head.pattern;
    queries = std::max(queries, head.pattern.rows);
    keys = std::max(keys, head.pattern.cols);
    mixes = mixes || head.z;
  }
  const DeviceArray<Head> table(stream, std::span<const Head>(heads));
  const auto count = static_cast<unsigned>(heads.size());
  const auto blocks = [](Index items, Index each) {
    return static_cast<unsigned>(ceil_div(items, each));
  };
  launch(scores_kernel, {{blocks(keys, kTile), blocks(queries, kTile), count}, {kSide, kSide}},
         stream, table.data(), settings);
  launch(softmax_kernel, {{blocks(queries, kWarps), count}, kThreads}, stream, table.data(),
         settings);
  if (!mixes) return;
  launch(mix_kernel,
         {{blocks(settings.d_head, kTile), blocks(queries, kTile), count}, {kSide, kSide}}, stream,
         table.data(), settings);
}

void attention_by_kernels(const ops::Attention& op, const Stream& stream) {
  const Settings settings{op.d_head, op.scale, op.cap, op.window};
  const Index most = stream.limits().scratch_values;
  std::vector<Head> heads;
  Index scratch = 0;
  for (const ops::AttentionRow& row : op.rows) {
    for (Index index = 0; index < row.q.cols / op.d_head; ++index) {
      for (const Head& head : parts_of(head_of(row, index, op.d_head), most)) {
        const bool full = heads.size() == kHeadsAtOnce || scratch + scratch_of(head) > most;
        if (full && !heads.empty()) {
          run_heads(heads, scratch, settings, stream);
          heads.clear();
          scratch = 0;
        }
        heads.push_back(head);
        scratch += scratch_of(head);
      }
    }
  }
  if (!heads.empty()) run_heads(heads, scratch, settings, stream);
}

}  // namespace

void attention(const ops::Attention& op, Products& products, const Stream& stream) {
  std::vector<ops::AttentionRow> plain;
  std::vector<ops::AttentionRow> others;
  Index scores = 0;
  for (const ops::AttentionRow& row : op.rows) {
    const bool is_plain = row.from == From::Queries && row.z;
    (is_plain ? plain : others).push_back(row);
    if (is_plain) scores += row.q.cols / op.d_head * row.q.rows * (row.prefix_k.rows + row.q.rows);
  }
  if (products.precision() == Precision::Float32 && scores < stream.limits().many_scores)
    return attention_by_kernels(op, stream);
  attention_by_products({plain, op.d_head, op.scale, op.cap, op.window}, products, stream);
  attention_by_kernels({others, op.d_head, op.scale, op.cap, op.window}, stream);
}

}  // namespace residua::cuda
