#include "ui/figures/eigen_figures.h"

#include <QPainter>

#include "ui/charts/color_scale.h"
#include "ui/charts/head_grid.h"
#include "ui/charts/painting.h"
#include "ui/charts/plot.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr int kDecades = 3;

QString name_of(const EigenRequest& request) {
  constexpr std::array kNames{"OV", "Full OV", "Full QK"};
  return kNames.at(static_cast<int>(request.circuit));
}

QString settings_of(const WeightsSource& from, const EigenRequest& request) {
  QString text = request.through ? " through " + qt(request.through->name()) : QString();
  if (request.circuit == Circuit::FullQk &&
      from.model->architecture().positions == Positions::Rotary)
    text += QString(", distance %1").arg(request.distance);
  if (request.circuit == Circuit::Ov) return text;
  return text + ", " +
         (request.embedding == Embedding::Auto ? "default" : key_of(request.embedding)) +
         " vectors";
}

CommandLine command_of(const WeightsSource& from, const EigenRequest& request, const char* figure) {
  CommandLine line = from.command("eigen")
                         .option("--circuit", key_of(request.circuit))
                         .option("--embedding", key_of(request.embedding));
  if (request.through) line.option("--through", request.through->name());
  if (request.distance != 0) line.option("--distance", std::to_string(request.distance));
  return line.option("--figure", figure);
}

void write_spectrum(CsvWriter& csv, const HeadSpectrum& each) {
  for (const std::complex<double> z : each.eigenvalues) {
    csv.row(each.head.layer, each.head.head, static_cast<float>(each.positivity),
            static_cast<float>(z.real()), static_cast<float>(z.imag()));
  }
}

QJsonObject spectrum_data(const HeadSpectrum& each) {
  std::vector<float> parts;
  for (const std::complex<double> z : each.eigenvalues)
    parts.insert(parts.end(), {static_cast<float>(z.real()), static_cast<float>(z.imag())});
  return {{"layer", qint64{each.head.layer}},
          {"head", qint64{each.head.head}},
          {"eigenvalues", packed(parts)}};
}

HeadSpectrum stored_spectrum(const Fields& data) {
  HeadSpectrum each{{data.count("layer", 0, 1 << 20), data.count("head", 0, 1 << 20)}};
  const std::vector<float> parts = data.values("eigenvalues");
  if (parts.size() < 2 || std::ranges::any_of(parts, [](float part) { return std::isnan(part); }))
    throw data.invalid("eigenvalues", "pairs of numbers");
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
    each.eigenvalues.emplace_back(parts[i], parts[i + 1]);
  each.positivity = positivity_of(each.eigenvalues);
  return each;
}

class EigenPlane final : public Figure {
 public:
  EigenPlane(Caption caption, HeadSpectrum head, Spectrum random)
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

  QJsonObject data() const override {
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

  HeadSpectrum head_;
  Spectrum unit_random_;
  Spectrum random_;
  double largest_ = 0;
};

class EigenGrid final : public HeadGrid {
 public:
  EigenGrid(Caption caption, const Architecture& a, Spectra spectra)
      : HeadGrid(std::move(caption), a.n_layers, a.n_heads,
                 {.quantity = "Positivity", .banks = true, .signed_tint = kTint}),
        spectra_(std::move(spectra)) {}

  EigenGrid(Caption caption, const Fields& data) : HeadGrid(std::move(caption), data) {
    for (const Fields& each : data.sections("spectra"))
      spectra_.heads.push_back(stored_spectrum(each));
  }

  QJsonObject data() const override {
    QJsonObject all = grid_data("eigenvalue grid");
    all["spectra"] = array_of(spectra_.heads, spectrum_data);
    return all;
  }

  QSizeF natural_size() const override {
    const double pitch =
        std::clamp(660.0 / static_cast<double>(std::max(n_layers(), n_heads())), 28.0, 120.0);
    return {static_cast<double>(n_heads()) * pitch + 110,
            std::max(static_cast<double>(n_layers()) * pitch + 36, 170.0)};
  }

  QString describe(const Target& target) const override {
    const HeadSpectrum* own = spectra_.find(*target.head);
    return "Head " + qt(target.head->name()) + "\nPositivity  " +
           decimal(own != nullptr ? own->positivity : NAN, 4);
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("layer", "head", "positivity", "real", "imaginary");
    for (const HeadSpectrum& each : spectra_.heads) write_spectrum(csv, each);
  }

 private:
  static constexpr double kTint = 0.45;

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale&,
                  const Theme& theme) const override {
    const HeadSpectrum* own = spectra_.find(head);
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

  Spectra spectra_;
};

}  // namespace

QPointF on_disc(std::complex<double> z, double largest) {
  const double size = std::abs(z);
  const double radius = size > 0 ? std::max(1 + std::log10(size / largest) / kDecades, 0.0) : 0;
  return radius > 0 ? QPointF(z.real(), -z.imag()) * (radius / size) : QPointF();
}

FigurePtr eigen_plane(const WeightsSource& from, const Spectra& spectra, HeadId head) {
  const EigenRequest& request = spectra.request;
  return std::make_shared<EigenPlane>(
      from.caption(
          name_of(request) + " eigenvalues of head " + qt(head.name()) + settings_of(from, request),
          "eigenvalues-" + qt(head.name()),
          command_of(from, request, "plane").option("--head", head.name())),
      *spectra.find(head), spectra.random);
}

FigurePtr eigen_grid(const WeightsSource& from, const Spectra& spectra) {
  const EigenRequest& request = spectra.request;
  return std::make_shared<EigenGrid>(
      from.caption(name_of(request) + " eigenvalues of every head" + settings_of(from, request),
                   "eigenvalues", command_of(from, request, "grid")),
      from.model->architecture(), spectra);
}

FigurePtr stored_eigen_plane(Caption caption, const Fields& data) {
  return std::make_shared<EigenPlane>(std::move(caption), stored_spectrum(data.section("head")),
                                      stored_spectrum(data.section("random")).eigenvalues);
}

FigurePtr stored_eigen_grid(Caption caption, const Fields& data) {
  return std::make_shared<EigenGrid>(std::move(caption), data);
}

FigurePtr positivity_histogram(const WeightsSource& from, const Spectra& spectra) {
  constexpr int kBins = 20;
  PlotSeries bins{"Heads", PlotSeries::Style::Bars};
  for (int i = 0; i < kBins; ++i)
    bins.points.push_back(
        {(2.0 * i + 1) / kBins - 1, 0,
         decimal(2.0 * i / kBins - 1, 1) + " to " + decimal(2.0 * (i + 1) / kBins - 1, 1)});
  double tallest = 5;
  for (const HeadSpectrum& each : spectra.heads) {
    if (std::isnan(each.positivity)) continue;
    tallest = std::max(
        tallest,
        ++bins.points[std::clamp(static_cast<int>((each.positivity + 1) / 2 * kBins), 0, kBins - 1)]
              .y);
  }
  const EigenRequest& request = spectra.request;
  return plot_figure(from.caption(name_of(request) + " positivity" + settings_of(from, request),
                                  "positivity", command_of(from, request, "histogram")),
                     {"Positivity", "Heads", {bins}, QRectF(-1, 0, 2, tallest * 1.05)});
}

FigurePtr induction_scatter(const WeightsSource& from, const Spectra& qk, const Spectra& ov,
                            const HeadScores& scores) {
  PlotSeries series{"Heads", PlotSeries::Style::Points};
  std::vector<HeadId> order = scores.ranked(HeadScore::Induction);
  // The strongest are drawn last, on top.
  std::ranges::reverse(order);
  for (const HeadId id : order) {
    const HeadSpectrum* matching = qk.find(id);
    const float induction = scores.of(HeadScore::Induction, id);
    if (matching != nullptr)
      series.points.push_back({matching->positivity,
                               ov.find(id)->positivity,
                               "Head " + qt(id.name()),
                               {id},
                               induction});
  }
  CommandLine line =
      command_of(from, qk.request, "induction").flag("--no-bos", !scores.provenance.start_token);
  return plot_figure(from.caption("Matching against copying" + settings_of(from, qk.request),
                                  "induction-scatter", line),
                     {"Positivity of QK through " + qt(qk.request.through->name()) + " (matching)",
                      "Positivity of full OV (copying)",
                      {series},
                      QRectF(-1.06, -1.06, 2.12, 2.12),
                      false,
                      "Induction score"});
}

FigurePtr copying_list(const WeightsSource& from, const EigenRequest& request,
                       const HeadSpectrum& spectrum, const CopyingTests& tests) {
  RankedList list{QString("Full OV, on %1 tokens").arg(tests.sample),
                  {{"Positivity", spectrum.positivity},
                   {"Raises itself", tests.positive_diagonal},
                   {"Own top 5", tests.own_top_5},
                   {"Own top 1", tests.own_top_1}}};
  list.full_scale = 1;
  return ranked_lists(
      from.caption("Copying by " + qt(spectrum.head.name()), "copying",
                   command_of(from, request, "tests").option("--head", spectrum.head.name())),
      {list});
}

}  // namespace residua::ui
