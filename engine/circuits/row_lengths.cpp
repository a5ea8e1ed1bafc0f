#include "engine/circuits/row_lengths.h"

namespace residua {

std::vector<float> lengths_of(const Matrix& rows) {
  const Tensor lengths = rows.backend->tensor(rows.rows, 1);
  rows.backend->run(ops::BlockNorms{rows.col_stride == 1 ? rows : rows.scaled_by({}), lengths});
  return rows.backend->download(lengths);
}

}  // namespace residua
