#include "ui/charts/eigenvalues.h"

#include <QPainter>

#include "ui/charts/head_grid.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr int kDecades = 3;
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

class EigenPlane final : public Figure {
 public:
  EigenPlane(Caption caption, HeadEigenvalues head, Spectrum random)
      : Figure(std::move(caption)),
        head_(std::move(head)),
        unit_random_(std::move(random)),
        random_(unit_random_) {
    double mean = 0;
    for (const std::complex<double> z : head_.eigenvalues)
      mean += std::abs(z) / static_cast<double>(random_.size());
    for (std::complex<double>& z : random_) z *= mean;
    largest_ = std::max(std::abs(head_.eigenvalues[0]), std::abs(random_[0]));
  }

  QSizeF natural_size() const override { return {640, 350}; }

  Json data() const override {
    return {{"kind", "eigenvalues"},
            {"head", spectrum_data(head_)},
            {"random", spectrum_data({{}, unit_random_})}};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Theme& theme = frame.theme;
    const double radius = radius_of(frame);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const int side : {0, 1}) {
      const QPointF centre = centre_of(side, frame);
      painter.setBrush(Qt::NoBrush);
      painter.setPen(theme.border);
      painter.drawLine(centre - QPointF(radius, 0), centre + QPointF(radius, 0));
      painter.drawLine(centre - QPointF(0, radius), centre + QPointF(0, radius));
      painter.setFont(text_font(10));
      for (int decade = 0; decade < kDecades; ++decade) {
        const double ring = radius * (kDecades - decade) / kDecades;
        painter.setPen(theme.border);
        painter.drawEllipse(centre, ring, ring);
        painter.setPen(theme.muted);
        draw_text(
            painter, centre + QPointF(4, 8 - ring),
            QString::number(QString::number(largest_ / std::pow(10, decade), 'g', 3).toDouble()),
            Qt::AlignLeft);
      }
      draw_text(painter, centre + QPointF(radius + 4, 0), "+", Qt::AlignLeft);
      draw_text(painter, centre - QPointF(radius + 4, 0), "−", Qt::AlignRight);
      const Spectrum& values = side == 0 ? head_.eigenvalues : random_;
      painter.setFont(text_font(11));
      painter.setPen(side == 0 ? theme.text : theme.muted);
      draw_text(painter, centre + QPointF(0, radius + 16),
                (side == 0 ? "Head " + qt(head_.head.name()) : "A random head") + ": positivity " +
                    decimal(positivity_of(values), 3),
                Qt::AlignHCenter);
      painter.setPen(QPen(theme.surface, 0.5));
      painter.setBrush(side == 0 ? line_hue(theme) : theme.muted);
      for (const std::complex<double> z : values)
        painter.drawEllipse(centre + radius * on_disc(z, largest_), 3, 3);
    }
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index i = 0; i < std::ssize(head_.eigenvalues); ++i) {
      if (outline({.item = i}, frame).contains(point)) return Target{.item = i};
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    if (!target.item || *target.item >= std::ssize(head_.eigenvalues)) return {};
    return {centre_of(0, frame) +
                radius_of(frame) * on_disc(head_.eigenvalues[*target.item], largest_) -
                QPointF(5, 5),
            QSizeF(10, 10)};
  }

  QString describe(const Target& target) const override {
    const std::complex<double> z = head_.eigenvalues[*target.item];
    return QString("%1 %2 %3i")
        .arg(z.real(), 0, 'g', 5)
        .arg(z.imag() < 0 ? "−" : "+")
        .arg(std::abs(z.imag()), 0, 'g', 5);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    return Target{.item = std::clamp<Index>(from.item.value_or(-1) + direction.x() + direction.y(),
                                            0, std::ssize(head_.eigenvalues) - 1)};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("layer", "head", "positivity", "real", "imaginary");
    write_spectrum(csv, head_);
  }

 private:
  static double radius_of(const Frame& frame) {
    return std::max(std::min(frame.size.width() / 4 - 18, frame.size.height() / 2 - 20), 10.0);
  }
  static QPointF centre_of(int side, const Frame& frame) {
    return {frame.size.width() * (0.25 + 0.5 * side), frame.size.height() / 2 - 12};
  }

  HeadEigenvalues head_;
  Spectrum unit_random_;
  Spectrum random_;
  double largest_ = 0;
};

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
    return "Head " + qt(target.head->name()) + "\nPositivity  " +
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
    const double dot = std::clamp(radius / 14, 1.3, 3.0);
    std::vector<QRectF> dots;
    for (const std::complex<double> z : own->eigenvalues) {
      dots.emplace_back(cell.center() + radius * on_disc(z, std::abs(own->eigenvalues[0])) -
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

QPointF on_disc(std::complex<double> z, double largest) {
  const double size = std::abs(z);
  const double radius = size > 0 ? std::max(1 + std::log10(size / largest) / kDecades, 0.0) : 0;
  return radius > 0 ? QPointF(z.real(), -z.imag()) * (radius / size) : QPointF();
}

FigurePtr eigen_plane_chart(Caption caption, HeadEigenvalues head, Spectrum random) {
  return std::make_shared<EigenPlane>(std::move(caption), std::move(head), std::move(random));
}

FigurePtr eigen_grid_chart(Caption caption, Index n_layers, Index n_heads,
                           std::vector<HeadEigenvalues> heads) {
  const GridStyle style{.n_layers = n_layers,
                        .n_heads = n_heads,
                        .quantity = "Positivity",
                        .banks = true,
                        .signed_tint = kTint};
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
