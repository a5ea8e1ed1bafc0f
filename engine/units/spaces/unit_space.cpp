#include "engine/units/spaces/unit_space.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/error.h"

namespace residua {

Handle Handle::on_columns(Backend& backend, Site site, Index first, Index count) {
  const Matrix zero = Matrix::of(backend, backend.zeros(1, count));
  return {
      site, [first, count](const Matrix& rows) { return rows.col_range(first, count); },
      [&backend, first, count](const MatrixRef& rows, const Matrix&, const ConstMatrixRef& values) {
        backend.run(ops::Combine{values, rows.col_range(first, count)});
      },
      zero};
}

Edit Handle::edit(const std::function<void(const MatrixRef&, const Matrix&)>& change) const {
  Backend* const backend = zero.backend;
  if (!output)
    return {.site = site,
            .change = [=](const MatrixRef& x) { change(x, Matrix::of(*backend, Weight{x})); }};
  return {.site = *output,
          .change_from = [=](const MatrixRef& x,
                             const Tensor& source) { change(x, Matrix::of(*backend, source)); },
          .source = site};
}

std::vector<Index> UnitSpace::layers(const Architecture& architecture) const {
  std::vector<Index> all(architecture.n_layers);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Encoder UnitSpace::encoder(const FoldedModel&, Index) const {
  return [](const Matrix& x) { return x; };
}

Encoder UnitSpace::gradient_encoder(const FoldedModel& model, Index layer) const {
  return [all = outputs(model, layer)](const Matrix& d) { return d * all.transposed(); };
}

Matrix UnitSpace::site_gradient(const FoldedModel& model, const Unit& unit) const {
  return input_of(model, unit);
}

Matrix UnitSpace::input_of(const FoldedModel& model, const Unit& unit) const {
  return inputs(model, unit.layer).row_range(unit.index, 1).scaled_by({});
}

Matrix UnitSpace::output_of(const FoldedModel& model, const Unit& unit) const {
  return outputs(model, unit.layer).row_range(unit.index, 1).scaled_by({});
}

Handle UnitSpace::handle(const FoldedModel& model, const Unit& unit) const {
  return handle_along(model, unit, output_of(model, unit));
}

Handle UnitSpace::handle_along(const FoldedModel& model, const Unit& unit,
                               const Matrix& direction) const {
  Backend& backend = *model.model().backend;
  Handle made{site(model.architecture(), unit.layer)};
  made.read = [encode = encoder(model, unit.layer), index = unit.index](const Matrix& rows) {
    return encode(rows).col_range(index, 1);
  };
  made.write = [&backend, read = made.read, direction](const MatrixRef& rows, const Matrix& source,
                                                       const ConstMatrixRef& values) {
    const Tensor change = backend.clone(values);
    backend.run(ops::Combine{read(source), change, -1, true});
    backend.run(ops::Product{.a = change, .b = direction, .out = rows, .accumulate = true});
  };
  made.zero = Matrix::of(backend, backend.zeros(1, 1));
  return made;
}

bool UnitSpace::is_in(const Architecture& architecture) const {
  return size(architecture) > 0 && !layers(architecture).empty();
}

bool UnitSpace::has(const Unit& unit, const Architecture& architecture) const {
  return unit.index < size(architecture) &&
         std::ranges::count(layers(architecture), unit.layer) > 0;
}

void UnitSpace::require_in(const Architecture& architecture) const {
  if (is_in(architecture)) return;
  throw Error(fmt::format("This model has no {}{}s{}",
                          traits_.needs.empty() ? "" : traits_.needs + ", and so no ", traits_.noun,
                          traits_.qualifier),
              "");
}

}  // namespace residua
