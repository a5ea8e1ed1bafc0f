// Where labels and their leader lines go, and what they leave in sight.

#include <QPainter>
#include <QPdfWriter>
#include <QProcess>

#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/window_page_text.h"
#include "tests/support/windowed.h"
#include "ui/charts/export.h"
#include "ui/charts/label_placer.h"
#include "ui/charts/painting.h"
#include "ui/charts/panels.h"
#include "ui/charts/prediction_bars.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/saved/exported_figure.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class LabelTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;

  static QRectF box_of(const QString& text, const Figure& figure, const Frame& frame) {
    for (const InkedText& each :
         ink_of([&](QPainter& painter) { paint_figure(painter, figure, frame); }).texts) {
      if (each.text == text) return each.box;
    }
    throw std::runtime_error("Not drawn: " + text.toStdString());
  }

  static FigurePtr nine_by_nine(const std::vector<float>& values) {
    return signed_heatmap({"Cells"},
                          {numbered_axis("Row", 9), numbered_axis("Column", 9), values, "Effect"});
  }

 public:
  explicit LabelTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void a_label_goes_where_a_map_has_no_colour() {
    for (const Index empty_row : {3, 5}) {
      std::vector<float> values(81, 1);
      std::fill_n(values.begin() + empty_row * 9, 9, 0.0F);
      const FigurePtr map = nine_by_nine(values);
      const Frame frame{
          Theme::print(), {300, 260}, kWholeFigure, true, {.labels = {{"4,4", "Name mover"}}}};
      QVERIFY(map->locate(QString("%1,*").arg(empty_row), frame)
                  .contains(box_of("Name mover", *map, frame)));
    }
  }

  void a_label_stays_out_of_an_outlined_row() {
    const FigurePtr map = nine_by_nine(std::vector<float>(81, 0));
    const Frame frame{Theme::print(),
                      {300, 260},
                      kWholeFigure,
                      true,
                      {.labels = {{"4,4", "Mine"}}, .outlines = {"3,*", "4,*"}}};
    QVERIFY(box_of("Mine", *map, frame).top() > map->locate("4,*", frame).bottom());
  }

  void a_leader_goes_round_other_points() {
    const QRectF anchor(96, 96, 8, 8);
    std::vector<QRectF> others;
    // They surround it, but for a gap below.
    for (int degrees = 135; degrees <= 405; degrees += 15)
      others.push_back(anchor.translated(QLineF::fromPolar(16, -degrees).p2()));
    const Ink ink = ink_of([&](QPainter& painter) {
      LabelPlacer placer({0, 0, 200, 200}, Theme::print());
      for (const QRectF& each : others) placer.avoid_point(each, 90);
      placer.draw(painter, anchor, "L7H10");
    });
    QCOMPARE(ink.curves.size(), 1);
    for (const QRectF& each : others) QVERIFY(!clipped(ink.curves[0], each));
  }

  void a_prediction_s_label_is_in_its_own_row() {
    const FigurePtr bars =
        prediction_chart({}, {{0, -0.2F, " Mary"}, {1, -2, " them"}, {2, -5, " John"}}, 3, {});
    const Frame frame{Theme::print(),
                      {300, 60},
                      kWholeFigure,
                      true,
                      {.labels = {{"·Mary", "right"}, {"#2", "wrong"}}}};
    QVERIFY(bars->locate("#0", frame).contains(box_of("right", *bars, frame)));
    QVERIFY(bars->locate("·John", frame).contains(box_of("wrong", *bars, frame)));

    const fs::path in = sandbox_.folder() / "in.svg";
    const fs::path out = sandbox_.folder() / "out.svg";
    export_figure(*bars, in, {});
    const Outcome typed =
        residua_with({"restyle", in.c_str(), "--label", " Mary=x", "-o", out.c_str()});
    QVERIFY2(typed.status == 0, qPrintable(typed.err));
    QVERIFY(read_exported_figure(out).options.annotation.labels.contains("·Mary"));
  }

  void a_panel_keeps_its_own_title_and_annotation() {
    const FigurePtr whole =
        panels_figure({}, {{nine_by_nine(std::vector<float>(81, 1)), {.title = "Mine"}}}, {});
    const fs::path path = sandbox_.folder() / "a.csv";
    export_figure(*whole, path, {});
    CHECK_CONTAINS(qt(bytes_of(path)), "(a),Mine");
    CHECK_REFUSED(check_annotation(*whole, {.outlines = {"1,1"}}), "several panels");
    CHECK_CONTAINS(shortfall(*whole, {.inches = QSizeF(85, 60)}), "85 inches wide");
  }

  void a_colour_bar_after_translucent_points_is_opaque_in_a_pdf() {
    const FigurePtr scatter = figure_for({"eigen", "tiny-attn-2l", "--figure", "induction"});
    const ExportOptions options = preset_options(*scatter, kPresets.at(0), {.dpi = 150});
    const fs::path path = sandbox_.folder() / "a.pdf";
    export_figure(*scatter, path, options);
    QProcess reader;
    reader.start("pdftoppm", {"-r", "150", "-png", path.c_str()});
    if (!reader.waitForFinished()) QSKIP("pdftoppm is not installed.");
    // The bar is the only blue thing in the last seventh of the page.
    const auto darkest_blue = [](const QImage& image) {
      int least = 255;
      for (int y = 0; y < image.height(); ++y) {
        for (int x = image.width() * 6 / 7; x < image.width(); ++x) {
          const QRgb color = image.pixel(x, y);
          if (qBlue(color) > qRed(color) + 40) least = std::min(least, qRed(color));
        }
      }
      return static_cast<float>(least);
    };
    const float wanted = darkest_blue(render_image(*scatter, options));
    QVERIFY(wanted < 60);
    CHECK_NEAR(darkest_blue(QImage::fromData(reader.readAllStandardOutput())), wanted, 4);
  }

  void a_heatmaps_cells_are_opaque_in_a_pdf_whatever_was_drawn_before() {
    const QString path = (sandbox_.folder() / "cells.pdf").c_str();
    {
      QPdfWriter writer(path);
      writer.setResolution(20);
      QPainter painter(&writer);

      painter.setBrush(QColor(255, 0, 0, 60));
      painter.drawEllipse(QRectF(0, 0, 20, 20));
      draw_cells(painter, painter.viewport(), 1, 1, [](QSize size) {
        QImage cells(size, QImage::Format_RGB32);
        cells.fill(Qt::black);
        return cells;
      });
    }
    QProcess reader;
    reader.start("pdftoppm", {"-r", "10", "-png", path});
    if (!reader.waitForFinished()) QSKIP("pdftoppm is not installed.");
    const QImage page = QImage::fromData(reader.readAllStandardOutput());
    QCOMPARE(page.pixelColor(page.rect().center()), QColor(Qt::black));
  }
};

REGISTER_WINDOW_TEST(LabelTest)
#include "label_test.moc"
