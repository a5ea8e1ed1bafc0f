// Interactive charts, annotation, and figures of several panels, in the window and by command.

#include <QAbstractButton>
#include <QDialog>
#include <QGraphicsItem>
#include <QGraphicsView>
#include <QListWidget>
#include <QMenu>
#include <QSpinBox>

#include "engine/analyses/request/command_line.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "tests/support/window_page_text.h"
#include "tests/support/windowed.h"
#include "ui/charts/export.h"
#include "ui/charts/panels.h"
#include "ui/charts/plot_layout.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/panels/figure_panel.h"
#include "ui/panels/live_chart.h"
#include "ui/saved/exported_figure.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

namespace {

// Where each copy of a text is, from the top left.
std::vector<QRectF> boxes_of(const Ink& ink, const QString& text) {
  std::vector<QRectF> all;
  for (const InkedText& each : ink.texts) {
    if (each.text == text) all.push_back(each.box);
  }
  return all;
}

FigureRecord panel_of_cells(float largest, const QString& row, const QString& quantity = "Effect") {
  return {signed_heatmap(
      {"Cells"},
      {{"Row", {row, "b"}}, {"Column", {"left", "right"}}, {1, 1, 1, largest}, quantity})};
}

}  // namespace

class FigureWorkTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  std::unique_ptr<WindowDriver> user_;

  void show_command(const char* command) {
    QVERIFY(user_->bench.views.show(Request::from_words(words_of(command))));
    user_->settle();
  }

  void open_again(const fs::path& path) {
    user_ = std::make_unique<WindowDriver>();
    user_->bench.open({path});
    user_->settle();
  }

  /// Right-clicks a part of a figure, and chooses from the Annotate menu.
  void annotate(const char* figure, const Target& target, const QString& entry) {
    FigureCanvas& canvas = user_->view(figure);
    QTest::mouseClick(&canvas, Qt::RightButton, {},
                      canvas.figure()->outline(target, canvas.frame()).center().toPoint());
    auto* menu = canvas.findChild<QMenu*>();
    emit menu->aboutToShow();
    const QList<QAction*> actions = menu->actions();
    const auto found = std::ranges::find(actions, entry, &QAction::text);
    QVERIFY2(found != actions.end(), qPrintable(entry));
    (*found)->trigger();
  }

  void pin(const char* command, const char* figure) {
    show_command(command);
    user_->find<FigurePanel>(figure).pin();
  }

  void tick(int row) {
    user_->find<QListWidget>("Pinned figures").item(row)->setCheckState(Qt::Checked);
    user_->settle();
  }

  FigureRecord export_as(const fs::path& path) {
    // The board draws its pins one job after another, and the window can look idle in between.
    QTest::qWait(100);
    user_->settle();
    user_->shortcut("Ctrl+E");
    user_->type("File", path.c_str());
    user_->window.findChild<QDialog*>()->accept();
    user_->settle();
    return read_exported_figure(path);
  }

 public:
  explicit FigureWorkTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void init() { user_ = std::make_unique<WindowDriver>(); }
  void cleanup() { user_.reset(); }

  void qt_charts_draws_each_point_where_the_painter_would() {
    show_command("residua eigen tiny-attn-2l --figure induction");
    FigureCanvas& canvas = user_->view("Matching against copying");
    const Frame frame = canvas.frame();
    const auto* chart = canvas.chart()->findChild<QGraphicsView*>();
    QVERIFY(chart->inherits("QChartView"));
    const QImage shown = canvas.grab().toImage();
    const PlotLayout layout(*canvas.figure()->live_plot(), frame);
    const std::vector<PlotPoint>& points = canvas.figure()->live_plot()->series[0].points;
    // The last is the strongest induction head, and so is dark.
    QVERIFY(qGray(shown.pixel(layout.box_of(points.back()).center().toPoint())) < 160);
    for (const PlotPoint& point : points)
      QVERIFY(chart->itemAt(layout.box_of(point).center().toPoint())->boundingRect().width() < 12);
    user_->click("Matching against copying", points.front().target);
    QCOMPARE(user_->bench.navigator.place().head, points.front().target.head);
  }

  void a_rubber_band_zooms_and_the_legend_switches_a_series_off() {
    show_command("residua curves tiny-attn-2l --score induction");
    FigureCanvas& canvas = user_->view("Head scores");
    const QRect area = canvas.figure()->zoom_area(canvas.frame()).toRect();
    QTest::mousePress(&canvas, Qt::LeftButton, {}, area.center());
    QTest::mouseMove(&canvas, area.bottomRight() - QPoint(2, 2));
    QTest::mouseRelease(&canvas, Qt::LeftButton, {}, area.bottomRight() - QPoint(2, 2));
    const QRectF zoom = canvas.zoom();
    for (const double each : {zoom.x(), zoom.y(), zoom.width(), zoom.height()})
      CHECK_NEAR(static_cast<float>(each), 0.5F, 0.03);

    const QPoint first_entry(area.left() + 24, 10);
    QTest::mouseClick(&canvas, Qt::LeftButton, {}, first_entry);
    QCOMPARE(canvas.annotation().hidden, QStringList{"L1H3"});
    const Ink ink =
        ink_on_page(*canvas.figure(), {.zoom = zoom, .annotation = canvas.annotation()});
    QVERIFY(boxes_of(ink, "L1H3").empty() && boxes_of(ink, "L1H5").size() == 1);
    // SVG does not clip, so no line may reach the axes' titles.
    const double left = boxes_of(ink, "0.1").at(0).right();
    QVERIFY(!ink.curves.empty() &&
            std::ranges::all_of(ink.curves, [&](const QLineF& line) { return line.x1() > left; }));
    QTest::mouseClick(&canvas, Qt::LeftButton, {}, first_entry);
    QVERIFY(canvas.annotation().hidden.isEmpty());
  }

  // A widget also gets clicks from outside itself, while another button is held down.
  void a_click_on_or_past_the_edge_of_a_chart_does_nothing() {
    show_command("residua curves tiny-attn-2l --score induction");
    FigureCanvas& canvas = user_->view("Head scores");
    QVERIFY(canvas.chart() != nullptr);
    for (const int x : {0, canvas.width() - 1, canvas.width()}) {
      for (const int y : {1, canvas.height() - 1, canvas.height()})
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, {x, y});
    }
    QCOMPARE(canvas.zoom(), kWholeFigure);
    QVERIFY(canvas.annotation() == Annotation{});
  }

  void an_annotation_stays_with_its_figure_wherever_that_goes() {
    pin("residua attention tiny-attn-2l --text 'a b c a b' --head 1.3", "One head");
    annotate("One head", {.query = 4, .key = 2}, "Outline its row");
    annotate("One head", {.query = 4, .key = 2}, "Label this cell…");
    user_->type("Label", "<b>Here</b> & now");
    user_->press("Apply");
    annotate("One head", {.query = 4, .key = 2}, "Reword the axes…");
    user_->type("X axis", "Source");
    user_->press("Apply");
    const Annotation wanted{
        .labels = {{"4,2", "<b>Here</b> & now"}}, .outlines = {"4,*"}, .titles = {.x = "Source"}};
    QVERIFY(user_->view("One head").annotation() == wanted);
    QVERIFY(user_->bench.workspace.contents().pins.at(0).style.annotation == wanted);

    user_->bench.navigator.pick({HeadId{1, 5}}, Gesture::Click);
    user_->settle();
    QVERIFY(user_->view("One head").annotation() == Annotation{});
    user_->bench.navigator.back();
    user_->settle();
    const fs::path folder = sandbox_.folder();
    const FigureRecord record = export_as(folder / "a.svg");
    const Ink ink = ink_on_page(*record.figure, record.options);
    QVERIFY(boxes_of(ink, "<b>Here</b> & now").size() == 1 && boxes_of(ink, "Source").size() == 1 &&
            boxes_of(ink, "Key").empty());
    QCOMPARE(text_faults_at_presets(*record.figure, record.options), "");
    user_->bench.workspace.save(folder / "a.residua");
    for (const char* name : {"a.residua", "a.svg"}) {
      open_again(folder / name);
      QVERIFY2(user_->view("One head").annotation() == wanted, name);
    }
  }

  void a_command_annotates_and_refuses_what_the_figure_lacks() {
    const QString path = (sandbox_.folder() / "a.svg").c_str();
    const auto draw = [&](const QStringList& more) {
      return residua_with(QStringList{"heads", "tiny-attn-2l", "-o", path} + more);
    };
    QCOMPARE(
        draw({"--label", "1.3=a=b", "--outline", "1,*", "--y-title", "Block", "--tick-size", "6"})
            .status,
        0);
    const Annotation wanted{{{"L1H3", "a=b"}}, {"1,*"}, {}, {.y = "Block"}, {.tick_points = 6}};
    QVERIFY(read_exported_figure(path.toStdString()).options.annotation == wanted);
    CHECK_CONTAINS(draw({"--label", "L9H9=x"}).err, "no part named 'L9H9'");
    CHECK_CONTAINS(draw({"--label", "L1H3"}).err, "'L1H3' is not a label. Give PART=TEXT");
    CHECK_CONTAINS(draw({"--hide", "Loss"}).err, "no series named 'Loss'");
    CHECK_CONTAINS(residua_with({"redraw", path, "-o", sandbox_.folder().c_str()}).err,
                   "residua restyle");
    CHECK_CONTAINS(draw({"--font", "No Such Sans"}).err, "is not installed");
  }

  void a_label_cannot_be_taken_for_another_part_s() {
    const FigurePtr lists =
        figure_for({"attribute", "tiny-attn-2l", "--text", "a b c a b", "--top", "20"});
    QCOMPARE(
        boxes_of(ink_on_page(*lists, {.annotation = {.labels = {{"L1H3", "Mine"}}}}), "L1H3 (Mine)")
            .size(),
        1);
    // A label on a matrix lies on other cells, so it is joined to a box round its own.
    const FigurePtr cells = panel_of_cells(1, "a").figure;
    const Frame frame{
        Theme::print(), {300, 200}, kWholeFigure, true, {.labels = {{"0,0", "Mine"}}}};
    const QRectF cell = cells->locate("0,0", frame);
    const QRectF label =
        boxes_of(ink_of([&](QPainter& painter) { paint_annotation(painter, *cells, frame); }),
                 "Mine")
            .at(0);
    QVERIFY(!label.intersects(cell.adjusted(-6, -6, 6, 6)));
  }

  void panels_are_lettered_and_aligned_and_share_a_bar() {
    const std::vector panels{panel_of_cells(1, "a"), panel_of_cells(4, "a"),
                             panel_of_cells(2, "a longer name", "Other")};
    const auto ink_with = [&](bool shares) {
      const FigurePtr whole = panels_figure({}, panels, {2, shares});
      return ink_on_page(*whole, preset_options(*whole, kPresets.at(2)));
    };
    const Ink ink = ink_with(true);
    QCOMPARE(boxes_of(ink, "(a)").at(0).top(), boxes_of(ink, "(b)").at(0).top());
    QCOMPARE(boxes_of(ink, "(c)").size(), 1);
    const std::vector<QRectF> left = boxes_of(ink, "left");
    const std::vector<QRectF> right = boxes_of(ink, "right");
    QCOMPARE(left.at(0).top(), left.at(1).top());
    QCOMPARE(left.at(0).left(), left.at(2).left());
    QCOMPARE(right.at(0).left() - left.at(0).left(), right.at(1).left() - left.at(1).left());
    QVERIFY(boxes_of(ink, "Effect").size() == 1 && boxes_of(ink, "Other").size() == 1);
    QCOMPARE(boxes_of(ink_with(false), "Effect").size(), 2);

    // A value of 1 has one colour in both panels, only if they share their range.
    for (const bool shares : {true, false}) {
      const FigurePtr whole = panels_figure({}, panels, {2, shares});
      const QImage image =
          render_image(*whole, preset_options(*whole, kPresets.at(2), {.dpi = 96}));
      const std::vector<QRectF> under = boxes_of(ink_with(shares), "left");
      const auto color = [&](int panel) {
        return image.pixel((under.at(panel).center() - QPointF(0, 20)).toPoint());
      };
      QCOMPARE(color(0) == color(1), shares);
    }
    CHECK_REFUSED(panels_figure({}, std::vector(27, panels[0]), {}), "27 panels");
  }

  void the_board_is_exported_reopened_and_redrawn() {
    pin("residua heads tiny-attn-2l", "Head scores");
    pin("residua eigen tiny-attn-2l --head 1.3", "Eigenvalues");
    user_->press("Figure board page");
    tick(1);
    tick(0);
    user_->type("Title of the panel", "Mine");
    user_->press("Earlier");
    user_->find<QSpinBox>("Columns").setValue(1);
    user_->settle();
    const fs::path folder = sandbox_.folder();
    const FigureRecord record = export_as(folder / "board.svg");
    const auto [panels, arrangement] = panels_of(*record.figure);
    QVERIFY(panels.size() == 2 && arrangement.columns == 1 && panels[0].options.title == "Mine");
    CHECK_CONTAINS(panels[1].figure->caption().title, "Eigenvalues of L1H3");
    user_->bench.workspace.save(folder / "a.residua");

    const Outcome redrawn = residua_with(
        {"redraw", (folder / "a.residua").c_str(), "-o", folder.c_str(), "--format", "svg"});
    QVERIFY2(redrawn.status == 0, qPrintable(redrawn.err));
    const FigureRecord again = read_exported_figure(folder / "figure.svg");
    QCOMPARE(render_image(*again.figure, again.options),
             render_image(*record.figure, record.options));

    // From the workspace its pins are computed again; from the export they need no model.
    for (const char* name : {"a.residua", "board.svg"}) {
      open_again(folder / name);
      const FigureRecord reopened = export_as(sandbox_.folder() / "c.svg");
      QCOMPARE(render_image(*reopened.figure, reopened.options),
               render_image(*record.figure, record.options));
    }
    QVERIFY(!user_->bench.models.current());
    user_->press("Show its page");
    QCOMPARE(user_->bench.navigator.place().page, Page::Heads);
    user_->bench.workspace.unpin("heads-induction");
    QCOMPARE(user_->bench.workspace.contents().boards.at(0).pins.size(), 1);
  }

  void the_panels_command_arranges_exported_files() {
    const fs::path folder = sandbox_.folder();
    const QString old = fixture("saved/figure_format_1.svg").c_str();
    const QString first = (folder / "a.png").c_str();
    const QString whole = (folder / "b.svg").c_str();
    QCOMPARE(residua_with({"heads", "tiny-attn-2l", "-o", first}).status, 0);
    const Outcome made =
        residua_with({"panels", first, old, "--columns", "1", "-o", whole, "--json"});
    QVERIFY2(made.status == 0, qPrintable(made.err));
    QCOMPARE(made.json()["panels"][1]["title"].get<std::string>(), "Attention of head 1.3");
    QCOMPARE(residua_with({"panels", whole, first, "-o", (folder / "c.pdf").c_str(), "--json"})
                 .json()["panels"]
                 .size(),
             3);
    QVERIFY(residua_with({"panels", first, old, "-o", first}).status != 0);
    CHECK_CONTAINS(residua_with({"panels", first, (folder / "c.pdf").c_str(), "-o", whole}).err,
                   "holds no figure");
    open_again(whole.toStdString());
    user_->find<QListWidget>("Pinned figures").setCurrentRow(0);
    user_->press("Show its page");
    QCOMPARE(user_->bench.navigator.place().page, Page::Heads);
  }

  void composition_is_shown_for_chosen_heads() {
    show_command("residua composition tiny-attn-2l --figure wiring --head 1.3 --one-kind --top 5");
    const Json wires = user_->view("Wiring").figure()->data()["wires"];
    QVERIFY(wires.size() > 1);
    for (const Json& wire : wires) QCOMPARE(wire["kind"].get<std::string>(), "k");
    user_->press("All pairs");
    const std::string all = user_->view("Composition")
                                .figure()
                                ->describe({.head = HeadId{1, 5}, .partner = HeadId{0, 2}})
                                .toStdString();
    user_->type("Earlier heads", "L0H2, L0H0");
    user_->type("Later heads", "1.4-5");
    user_->type("Mark", "L1H5");
    const FigurePtr map = user_->view("Composition").figure();
    QCOMPARE(to_text(map->data()["rows"]["labels"]), R"(["L0H0","L0H2"])");
    QCOMPARE(to_text(map->data()["columns"]["marked"]), "[1]");
    QCOMPARE(map->describe({.head = HeadId{1, 5}, .partner = HeadId{0, 2}}), qt(all));
    user_->type("Earlier heads", "1.*");
    CHECK_CONTAINS(user_->shown_text(), "earlier layer");
  }

  void the_lens_ranks_end_at_the_model_s_own_predictions() {
    const QStringList prompt{"tiny-attn-2l", "--text", "the cat and the", "--json"};
    const Json lens = residua_with(QStringList{"logit-lens"} + prompt).json()["ranked"];
    const FigurePtr bars =
        figure_for({"run", "tiny-attn-2l", "--text", "the cat and the", "--figure", "predictions"});
    QCOMPARE(lens.size(), 15);
    for (std::size_t rank = 0; rank < 5; ++rank) {
      const Json own = bars->data()["rows"][rank];
      QVERIFY(lens[10 + rank]["id"] == own["id"]);
      CHECK_NEAR(lens[10 + rank]["log_prob"].get<float>(), own["log_probability"].get<float>(),
                 1e-3);
    }
  }

  void version_4_opens() {
    for (const char* name : {"saved/workspace_format_4.residua", "saved/figure_format_4.svg"}) {
      open_again(fixture(name));
      QCOMPARE(user_->bench.workspace.contents().boards.at(0).pins.size(), 2);
      user_->press("Figure board page");
      user_->press("Show its page");
      QCOMPARE(user_->view("Head scores").annotation().labels.at("L1H3"), "Induction");
    }
  }
};

REGISTER_WINDOW_TEST(FigureWorkTest)
#include "figure_work_test.moc"
