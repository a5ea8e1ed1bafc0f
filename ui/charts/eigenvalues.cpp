#include "ui/charts/eigenvalues.h"

#include <QPainter>

#include "ui/charts/head_grid.h"
#include "ui/charts/plot.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kTint = 0.45;

void write_spectrum(CsvWriter& csv, const HeadEigenvalues& each) {
  for (const std::complex<double> z : each.eigenvalues) {
    csv.row(each.head.layer, each.head.head, static_cast<float>(each.positivity),
            static_cast<float>(z.real()), static_cast<float>(z.imag()));
  }
}

Json spectrum_data(const HeadEigenvalues& each) {
  std::vector<float> parts;
  for (const std::complex<double> z : each.eigenvalues)
    parts.insert(parts.end(), {static_cast<float>(z.real()), static_cast<float>(z.imag())});
  return {{"layer", each.head.layer}, {"head", each.head.head}, {"eigenvalues", packed(parts)}};
}

HeadEigenvalues stored_spectrum(const JsonReader& data) {
  const HeadId head{data.integer_in("layer", 0, 1 << 20), data.integer_in("head", 0, 1 << 20)};
  const std::vector<float> parts = read_values(data, "eigenvalues");
  if (parts.size() < 2 || std::ranges::any_of(parts, [](float part) { return std::isnan(part); }))
    throw data.invalid("eigenvalues", "pairs of numbers");
  Spectrum values;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) values.emplace_back(parts[i], parts[i + 1]);
  return {head, std::move(values)};
}

PlotSeries spectrum_series(const QString& name, const Spectrum& values, double scale, double rim) {
  PlotSeries series{name + ", positivity " + decimal(positivity_of(values), 3),
                    PlotSeries::Style::Points};
  for (const std::complex<double> unscaled : values) {
    const std::complex<double> z = unscaled * scale;
    const QPointF at = on_disc(z, rim);
    series.points.push_back({at.x(), at.y(),
                             significant(z.real(), 5) + (z.imag() < 0 ? " − " : " + ") +
                                 significant(std::abs(z.imag()), 5) + "i"});
  }
  return series;
}

class EigenGrid final : public HeadGrid {
 public:
  EigenGrid(Caption caption, GridStyle style, std::vector<HeadEigenvalues> heads)
      : HeadGrid(std::move(caption), std::move(style)), heads_(std::move(heads)) {}

  Json data() const override {
    Json all = grid_data("eigenvalue grid");
    all["spectra"] = array_of(heads_, spectrum_data);
    return all;
  }

  QSizeF natural_size() const override { return square_size(660, 120); }

  QString describe(const Target& target) const override {
    const HeadEigenvalues* own = find(*target.head);
    return qt(target.head->label()) + "\nPositivity  " +
           decimal(own != nullptr ? own->positivity : NAN, 4);
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("layer", "head", "positivity", "real", "imaginary");
    for (const HeadEigenvalues& each : heads_) write_spectrum(csv, each);
  }

 private:
  const HeadEigenvalues* find(HeadId head) const {
    const auto found = std::ranges::find(heads_, head, &HeadEigenvalues::head);
    return found == heads_.end() ? nullptr : &*found;
  }

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale&,
                  const Theme& theme) const override {
    const HeadEigenvalues* own = find(head);
    if (own == nullptr || std::isnan(own->positivity)) return;
    painter.fillRect(cell, signed_color(theme, own->positivity * kTint));
    const double radius = std::min(cell.width(), cell.height()) / 2 - 2;
    if (radius < 7) return;
    painter.fillRect(QRectF(cell.center().x(), cell.top() + 2, 1, cell.height() - 4),
                     theme.surface);
    const double dot = std::clamp(radius / 14, 1.0, 2.5);
    std::vector<QRectF> dots;
    for (const std::complex<double> z : own->eigenvalues) {
      dots.emplace_back(cell.center() +
                            radius * on_disc(std::conj(z), std::abs(own->eigenvalues[0])) -
                            QPointF(dot, dot) / 2,
                        QSizeF(dot, dot));
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme.text);
    painter.drawRects(dots.data(), static_cast<int>(dots.size()));
  }

  std::vector<HeadEigenvalues> heads_;
};

}  // namespace

HeadEigenvalues::HeadEigenvalues(HeadId of, Spectrum values)
    : head(of), eigenvalues(std::move(values)), positivity(positivity_of(eigenvalues)) {}

FigurePtr eigen_plane_chart(Caption caption, HeadEigenvalues head, Spectrum random) {
  // It draws them as they are stored, in single precision, so that a restyled figure is the same.
  for (Spectrum* each : {&head.eigenvalues, &random}) {
    const Json stored = spectrum_data({{}, *each});
    *each = stored_spectrum(JsonReader(stored, "The eigenvalues")).eigenvalues;
  }
  double mean = 0;
  for (const std::complex<double> z : head.eigenvalues)
    mean += std::abs(z) / static_cast<double>(random.size());
  const double largest = std::max(std::abs(head.eigenvalues[0]), mean * std::abs(random[0]));
  const double rim = largest > 1e-30 ? 1.4 * largest : 1;
  Plot plot{.x_title = "The radius is |λ| on a logarithmic scale, with a ring at each decade.",
            .series = {spectrum_series(qt(head.head.label()), head.eigenvalues, 1, rim),
                       spectrum_series("Random head", random, mean, rim)},
            .range = QRectF(-1.2, -1.1, 2.4, 2.2),
            .is_live = true,
            .rim = rim,
            .stored = {{"kind", "eigenvalues"},
                       {"head", spectrum_data(head)},
                       {"random", spectrum_data({{}, std::move(random)})}}};
  plot.series[1].is_reference = true;
  plot.write_data = [own = std::move(head)](CsvWriter& csv) {
    csv.row("layer", "head", "positivity", "real", "imaginary");
    write_spectrum(csv, own);
  };
  return plot_figure(std::move(caption), std::move(plot));
}

FigurePtr eigen_grid_chart(Caption caption, Index n_layers, Index n_heads,
                           std::vector<HeadEigenvalues> heads) {
  const GridStyle style{
      .n_layers = n_layers,
      .n_heads = n_heads,
      .quantity = "Positivity",
      .banks = true,
      .signed_tint = kTint,
      .note = "Each cell is the complex plane, with |λ| on a logarithmic radius."};
  return std::make_shared<EigenGrid>(std::move(caption), style, std::move(heads));
}

FigurePtr stored_eigen_plane(Caption caption, const JsonReader& data) {
  return eigen_plane_chart(std::move(caption), stored_spectrum(data.section_or_empty("head")),
                           stored_spectrum(data.section_or_empty("random")).eigenvalues);
}

FigurePtr stored_eigen_grid(Caption caption, const JsonReader& data) {
  std::vector<HeadEigenvalues> heads;
  for (const JsonReader& each : data.sections("spectra")) heads.push_back(stored_spectrum(each));
  return std::make_shared<EigenGrid>(std::move(caption), stored_grid(data), std::move(heads));
}

}  // namespace residua::ui
