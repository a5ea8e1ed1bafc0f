#include <QApplication>
#include <QPainter>
#include <QXmlStreamReader>

#include "engine/train/recipe.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/window_page_text.h"
#include "tests/support/windowed.h"
#include "ui/charts/eigenvalues.h"
#include "ui/charts/export.h"
#include "ui/charts/plot.h"
#include "ui/charts/ranked_lists.h"
#include "ui/figures/head_figures.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;
using namespace std::string_literals;

namespace {

// The text that an SVG draws; empty unless the file is well-formed XML.
QStringList texts_in(const std::string& svg) {
  QXmlStreamReader xml(QByteArray::fromStdString(svg));
  QStringList texts;
  while (!xml.atEnd()) {
    if (xml.readNext() == QXmlStreamReader::StartElement && xml.name() == u"text")
      texts << xml.readElementText();
  }
  return xml.hasError() ? QStringList() : texts;
}

}  // namespace

class FiguresTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  Patterns patterns_;
  std::vector<FigurePtr> figures_;

  std::string exported(const FigurePtr& figure, const char* name,
                       const ExportOptions& options = {}) {
    const fs::path path = sandbox_.folder() / name;
    export_figure(*figure, path, options);
    return bytes_of(path);
  }

  FigurePtr heatmap() const { return figures_[0]; }

 public:
  explicit FiguresTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase() {
    install_fonts();
    const fs::path folder = sandbox_.text_model();
    patch_json(folder / "tokenizer.json",
               R"({"added_tokens": [{"id": 390, "content": "<b>"}, {"id": 391, "content": "<!--"},
                                             {"id": 392, "content": "&lt;"}, {"id": 393, "content": "=1+1"}]})");
    const auto model = open_model({folder});
    const PromptRequest request{.text = "<b><!--&lt;\0\f=1+1\xFFx"s, .start_token = false};
    const PromptRun run = run_prompt(model, {model->vocabulary.encode(request), 2});
    patterns_ = attention_patterns(run, {all_heads(model->architecture)});
    const std::string head = patterns_.heads[4].head.name();
    for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
             {"attention", "--head", head},
             {"attention", "--sqrt-scale"},
             {"attention", "--head", head, "--head", "0.0", "--query", "3"},
             {"run", "--figure", "text"},
             {"run", "--figure", "predictions", "--position", "0"},
             {"run"}}) {
      words.insert(words.end(), {folder, "--no-bos", "--text", request.text});
      figures_.push_back(figure_for(words));
    }
    figures_.push_back(figure_for({"heads", folder, "--score", "entropy"}));
    figures_.push_back(figure_for({"heads", folder, "--figure", "loss"}));
  }

  void every_figure_exports_in_every_format() {
    for (const FigurePtr& figure : figures_) {
      QVERIFY2(texts_in(exported(figure, "a.svg")).contains(figure->caption().title),
               qPrintable(figure->caption().title));
      const std::string pdf = exported(figure, "a.PDF");
      QVERIFY(pdf.starts_with("%PDF") && pdf.find("/ToUnicode") != pdf.npos);
      const QImage png = QImage::fromData(
          QByteArray::fromStdString(exported(figure, "a.png", {QSizeF(5, 3), 100})));
      QCOMPARE(png.size(), QSize(500, 300));
      QVERIFY(!png.isGrayscale());
      CHECK_CONTAINS(png.text("Provenance"), patterns_.provenance.weights_hash.c_str());
      QVERIFY(std::ranges::count(exported(figure, "a.csv"), '\n') > 6);
    }
  }

  void tokens_stay_text() {
    const QStringList texts = texts_in(exported(heatmap(), "a.svg"));
    for (const char* label : {"<b>", "<!--", "&lt;", "\\x00", "\\x0C", "\\xFF"})
      QCOMPARE(texts.count(label), 2);
    const QString csv = qt(exported(heatmap(), "a.csv"));
    QVERIFY(csv.contains("\r\n5,1,'=1+1,<!--,"));
    QCOMPARE(csv.trimmed().section(',', -1).toFloat(), patterns_.heads[4].at(7, 7));
  }

  void a_zoomed_export_draws_only_what_is_in_view() {
    const QStringList texts = texts_in(exported(heatmap(), "a.svg", {.zoom = {0, 0.5, 0.5, 0.5}}));
    QCOMPARE(texts.count("<b>"), 1);
    QCOMPARE(texts.count("=1+1"), 1);
  }

  void a_cell_is_where_its_outline_is_and_has_its_colour() {
    const FigurePtr figure = heatmap();
    const Frame frame{Theme::light(), {500, 400}};
    QImage image(500, 400, QImage::Format_RGB32);
    QPainter painter(&image);
    figure->paint(painter, frame);
    for (const Target& target :
         {Target{.query = 0, .key = 0}, {.query = 7, .key = 2}, {.query = 4, .key = 4}}) {
      const QPointF centre = figure->outline(target, frame).center();
      QCOMPARE(figure->target_at(centre, frame), target);
      QCOMPARE(image.pixel(centre.toPoint()),
               ColorScale(frame.theme, 1).color(patterns_.heads[4].at(*target.query, *target.key)));
    }
  }

  void a_plot_s_points_stand_at_its_ticks() {
    const FigurePtr plot = plot_figure(
        {}, {"x", "y", {{"", PlotSeries::Style::Line, {{100, 0}, {300, 8}, {500, 4}}}}});
    const Ink ink = ink_on_page(*plot, {});
    const auto tick = [&](const char* text) {
      return std::ranges::find(ink.texts, QString(text), &InkedText::text)->box.center();
    };
    QCOMPARE(std::ssize(ink.curves), 2);
    const QLineF first = ink.curves.front();
    CHECK_NEAR(static_cast<float>(first.x2()), static_cast<float>(tick("300").x()), 1);
    CHECK_NEAR(static_cast<float>(first.y2()), static_cast<float>(tick("8").y()), 1);
    CHECK_NEAR(static_cast<float>(first.y1()), static_cast<float>(tick("0").y()), 1);
  }

  void eigenvalues_lie_right_top_left_and_bottom() {
    const Spectrum values{{1, 0}, {0, 1}, {-1, 0}, {0, -0.1}};
    const FigurePtr plane = eigen_plane_chart({}, {{}, values}, values);
    const Frame frame{Theme::light(), {500, 400}};
    const auto from_centre = [&](Index i) {
      return plane->outline({.item = i}, frame).center() - plane->zoom_area(frame).center();
    };
    const double radius = from_centre(0).x();
    QVERIFY(radius > 100 && from_centre(0).toPoint().y() == 0);
    QCOMPARE(from_centre(1).toPoint(), QPointF(0, -radius).toPoint());
    QCOMPARE(from_centre(2).toPoint(), QPointF(-radius, 0).toPoint());
    QVERIFY(from_centre(3).toPoint().x() == 0 && from_centre(3).y() > 0);
    QCOMPARE(on_disc({0.1, 0}, 1), QPointF(2.0 / 3, 0));
    QCOMPARE(on_disc({0, 0}, 0), QPointF(0, 0));
  }

  void signed_bars_grow_from_a_zero_line_on_one_scale() {
    const FigurePtr lists =
        ranked_lists({}, {{"Raised", {{"a", 4}, {"b", -2}}}, {"Lowered", {{"c", -1}}}});
    QImage image(900, 100, QImage::Format_RGB32);
    image.fill(Qt::white);
    const Frame frame{Theme::light(), image.size()};
    QPainter painter(&image);
    lists->paint(painter, frame);
    // The first and last pixel of a row that are in its bar's colour.
    const auto bar = [&](const char* label) {
      const QRect row = lists->locate(label, frame).toRect();
      std::pair ends(INT_MAX, 0);
      for (int x = row.left(); x <= row.right(); ++x) {
        const QColor pixel = image.pixelColor(x, row.top() + 4);
        if (std::abs(pixel.red() - pixel.blue()) > 80) ends = {std::min(ends.first, x), x};
      }
      return ends;
    };
    const auto length = [&](const char* label) {
      return static_cast<float>(bar(label).second - bar(label).first);
    };
    QVERIFY(bar("b").second < bar("a").first && bar("a").first - bar("b").second <= 3);
    CHECK_NEAR(length("a") / length("b"), 2.0F, 0.1);
    CHECK_NEAR(length("a") / length("c"), 4.0F, 0.25);
  }

  void a_list_s_highlight_follows_its_head() {
    const FigurePtr lists =
        ranked_lists({}, {{"Parts", {{"L0H0", 2, {HeadId{0, 0}}}, {"L0H1", 1, {HeadId{0, 1}}}}}});
    const Frame frame{Theme::light(), {400, 200}};
    QCOMPARE(lists->outline({.head = HeadId{0, 1}, .item = 0}, frame),
             lists->locate("L0H1", frame));
    QVERIFY(lists->outline({.head = HeadId{1, 1}, .item = 0}, frame).isEmpty());
  }

  void training_curves_mark_where_the_rows_grow() {
    QCOMPARE(
        to_text(figure_for({"curves", "tiny-attn-2l", "--score", "induction"})->data()["rules"]),
        R"([{"x":1000.0},{"x":2000.0},{"x":3000.0}])");
    QVERIFY(figure_for({"curves", "tiny-gelu"})->data()["rules"].empty());
    const train::Schedule schedule{.growth_steps = 100};
    std::vector<Index> found;
    for (Index step = 1; step < 200; ++step) {
      if (schedule.pieces_at(step, 128) != schedule.pieces_at(step + 1, 128)) found.push_back(step);
    }
    QCOMPARE(schedule.doubling_steps(128), found);
  }

  void every_head_of_a_deep_model_can_be_hit() {
    for (const Index layers : {1, 30, 32}) {
      auto scores = std::make_shared<HeadScores>(
          HeadScores{.n_layers = layers, .n_heads = layers == 30 ? 9 : 32, .losses = {1}});
      const FigurePtr map = head_map({}, *scores, HeadScore::Induction);
      const Frame frame{Theme::dark(), {800, 420}};
      for (Index i = 0; i < layers * scores->n_heads; ++i) {
        const Target target{HeadId{i / scores->n_heads, i % scores->n_heads}};
        QCOMPARE(map->target_at(map->outline(target, frame).center(), frame), target);
      }
    }
  }

  void sizes_past_the_limits_are_refused() {
    CHECK_REFUSED(exported(heatmap(), "a.png", {QSizeF(100, 100), 2400}), "past the limit");
    CHECK_REFUSED(exported(heatmap(), "a.svg", {QSizeF(0.1, 4)}), "out of range");
  }
};

REGISTER_WINDOW_TEST(FiguresTest)
#include "figures_test.moc"
