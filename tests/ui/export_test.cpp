#include "ui/figures/export.h"

#include <QApplication>
#include <QJsonDocument>
#include <QRegularExpression>

#include "engine/core/random.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "ui/figures/command_line.h"
#include "ui/figures/fields.h"
#include "ui/figures/flow.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/interval_plot.h"
#include "ui/figures/pattern_grid.h"
#include "ui/figures/pattern_heatmap.h"
#include "ui/figures/ranked_lists.h"
#include "ui/figures/record.h"
#include "ui/figures/signed_heatmap.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

namespace {

FigurePtr two_cells(float left, float right) {
  return signed_heatmap(
      {"Two <cells>", "cells", "residua x secret-prompt", {.model = "/home/secret/model"}},
      {numbered_axis("Row", 1), numbered_axis("Column", 2), {left, right}, "Effect"});
}

// Each leaf in turn is replaced.
void for_each_change(const QJsonValue& value, const std::function<void(const QJsonValue&)>& use) {
  const QJsonObject object = value.toObject();
  for (const QString& key : object.keys()) {
    for_each_change(object[key], [&](const QJsonValue& changed) {
      QJsonObject copy = object;
      copy[key] = changed;
      use(copy);
    });
  }
  const QJsonArray array = value.toArray();
  if (!array.isEmpty()) {
    for_each_change(array[0], [&](const QJsonValue& changed) {
      QJsonArray copy = array;
      copy[0] = changed;
      use(copy);
    });
  }
  for (const QJsonValue& odd : {QJsonValue(), QJsonValue(0), QJsonValue(-1), QJsonValue(1e29),
                                QJsonValue(""), QJsonValue(QJsonArray())})
    use(odd);
}

}  // namespace

class ExportTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;

  fs::path exported(const FigurePtr& figure, const char* name, const ExportOptions& options = {}) {
    fs::path path = sandbox_.folder() / name;
    export_figure(*figure, path, options);
    return path;
  }

  static PatternsPtr patterns_of(const std::shared_ptr<const Model>& model,
                                 const std::vector<TokenId>& ids) {
    const auto run = std::make_shared<const LabelledRun>(
        run_prompt(model, {.prompt = {ids}, .attention_layers = 2}), OpenRequest{"model"},
        PromptRequest{});
    return std::make_shared<RunPatterns>(
        RunPatterns{attention_patterns(*run, {all_heads(model->architecture)}), run});
  }

 public:
  explicit ExportTest(Sandbox& sandbox) : sandbox_(sandbox) { install_fonts(); }

 private slots:
  void sizes_and_fonts_are_as_asked() {
    const ExportOptions options{.inches = QSizeF(85, 60) / kMillimetresAnInch,
                                .font_points = 16.5,
                                .title = "Mine & <yours>"};
    const QString svg = bytes_of(exported(two_cells(1, -1), "a.svg", options)).c_str();
    CHECK_CONTAINS(svg, R"(<svg width="85mm" height="60mm")");
    CHECK_CONTAINS(svg, "<title>Mine &amp; &lt;yours&gt;</title>");
    // An axis's title is 11 units high, or 8.25 points, before it is scaled.
    QVERIFY(svg.contains(
        QRegularExpression(R"(matrix\(2,0,0,2,[^>]*>\s*<text[^>]*font-size="11"[^>]*>Column<)")));
    CHECK_REFUSED(exported(two_cells(1, 1), "b.png", {.inches = QSizeF(1, 1), .font_points = 30}),
                  "no room");
  }

  void a_shared_range_gives_one_value_one_colour() {
    const auto left_cell = [](float right, const ColorStyle& colors) {
      return render_image(*two_cells(0.5, right),
                          {.inches = QSizeF(5, 3), .dpi = 96, .colors = colors})
          .pixelColor(150, 130);
    };
    QVERIFY(left_cell(1, {}) != left_cell(4, {}));
    QCOMPARE(left_cell(1, {.limit = 4}), left_cell(4, {}));
    QVERIFY(left_cell(1, {}).blue() > left_cell(1, {}).red());
    QVERIFY(left_cell(1, {Palette::Red}).red() > left_cell(1, {Palette::Red}).blue());
  }

  void an_export_holds_its_data_style_and_view() {
    const ExportOptions options{.inches = QSizeF(4, 3),
                                .dpi = 80,
                                .font_points = 7,
                                .title = "",
                                .colors = {Palette::Green, 3},
                                .view = {{"page", "paths"}}};
    for (const char* name : {"a.svg", "a.png"}) {
      const FigureRecord record = read_record(exported(two_cells(0.1F, -2), name, options));
      QCOMPARE(to_json(record.options), to_json(options));
      QCOMPARE(record.options.view, options.view);
      QCOMPARE(record.figure->caption().provenance.model, "/home/secret/model");
      CHECK_CONTAINS(bytes_of(exported(record.figure, "b.csv")).c_str(), "0,0,0,0,0.1");
    }
  }

  void stripping_leaves_only_the_picture() {
    for (const char* name : {"a.svg", "a.png", "a.pdf"}) {
      const fs::path path = exported(two_cells(1, 2), name, {.bare = true});
      QByteArray bytes = QByteArray::fromStdString(bytes_of(path)).replace('\0', "");
      QVERIFY2(!bytes.contains("secret") && !bytes.toLower().contains("residua"), name);
      QVERIFY(QImage(path.c_str()).textKeys().isEmpty());
      CHECK_REFUSED(read_record(path), "holds no figure");
    }
  }

  void a_drawing_keeps_its_text_and_its_looks() {
    const FigurePtr tables = tables_figure(
        {"Table"}, {{"Counts", {{"Name", "N", ""}, {"<a> href=", "12", ""}, {"b", "3", ""}}}});
    const ExportOptions options{.inches = QSizeF(5, 2), .dpi = 96};
    const FigureRecord record = read_record(exported(tables, "a.png", options));
    QVERIFY(!record.restyles);
    CHECK_CONTAINS(bytes_of(exported(record.figure, "b.svg")).c_str(), ">&lt;a&gt; href=</text>");
    const QImage live = render_image(*tables, options);
    const QImage stored = render_image(*record.figure, options);
    int differing = 0;
    for (int i = 0; i < 480 * 192; ++i)
      differing += std::abs(qGray(live.pixel(i % 480, i / 480)) -
                            qGray(stored.pixel(i % 480, i / 480))) > 100
                       ? 1
                       : 0;
    QVERIFY2(differing < 20, qPrintable(QString::number(differing)));
    CHECK_CONTAINS(shortfall(*tables, {.inches = QSizeF(5, 1), .font_points = 10}), "shrunk");
  }

  void a_pdf_embeds_its_fonts() {
    const QByteArray pdf =
        QByteArray::fromStdString(bytes_of(exported(two_cells(1, 2), "a.pdf", {.title = "Ж α"})));
    QVERIFY(pdf.count("/Type /FontDescriptor") >= 3);
    QCOMPARE(pdf.count("/FontFile2"), pdf.count("/Type /FontDescriptor"));
  }

  void many_values_take_a_byte_each() {
    Random random(0);
    for (const float least : {0.0F, -3.0F}) {
      std::vector<float> values(kExactValues + 1);
      for (float& value : values) value = random.uniform(least, 3);
      values[0] = NAN;
      values[1] = 0;
      std::vector<float> stored = Fields({{"x", packed(values)}}, "").values("x");
      QVERIFY(std::isnan(stored[0]) && stored[1] == 0);
      stored[0] = values[0] = 0;
      CHECK_NEAR(stored, values, 0.03);
      values.pop_back();
      QCOMPARE(Fields({{"x", packed(values)}}, "").values("x"), values);
    }
  }

  void changed_data_is_drawn_or_refused() {
    const auto model = open_model({sandbox_.text_model()});
    const PatternsPtr patterns = patterns_of(model, {1, 2, 3});
    const auto scores =
        std::make_shared<const HeadScores>(score_heads(*model, {.runs = 1, .length = 3}));
    int refused = 0;
    int drawn = 0;
    for (const FigurePtr& figure :
         {two_cells(1, 2), pattern_heatmap(patterns, 0, {}), pattern_grid(patterns, {}),
          head_map(scores, {}, {}, false), repeated_loss_chart(scores, {}),
          ranked_lists({}, {{"List", {{"a", 1}}}}),
          interval_plot({}, {"x", "y", {{0, "a"}}, {{"b", {{0, {0.5, 0.4, 0.6}}}}}})}) {
      QVERIFY(!figure->data().isEmpty());
      for_each_change(figure->data(), [&](const QJsonValue& data) {
        const QJsonObject record{
            {"format", "residua-figure"}, {"format_version", 1}, {"data", data}};
        const fs::path path = sandbox_.file(
            "a.svg", R"(<svg><metadata id="residua">)" +
                         qCompress(QJsonDocument(record).toJson()).toBase64().toStdString() +
                         "</metadata></svg>");
        try {
          render_image(*read_record(path).figure, {.inches = QSizeF(4, 3), .dpi = 24});
          ++drawn;
        } catch (const Error&) {
          ++refused;
        }
      });
    }
    QVERIFY(drawn > 100 && refused > 100);
    CHECK_REFUSED(read_record(sandbox_.file(
                      "a.svg", R"(<svg><metadata id="residua">AAAAAQIDBAU=</metadata></svg>)")),
                  "damaged");
  }

  void the_released_format_opens() {
    const FigureRecord record = read_record(fixture("saved/figure_format_1.svg"));
    QCOMPARE(record.figure->caption().title, "Attention of head 1.3");
    QCOMPARE(record.options.font_points, 7.0);
    CHECK_CONTAINS(bytes_of(exported(record.figure, "a.csv")).c_str(), "\n3,2,");
  }

  void a_command_splits_into_the_words_that_made_it() {
    const std::vector<std::string> words{"run", "a b",    "", "it's", "$HOME `x`", "line\n\\n'\xFF",
                                         "\\",  "--text", "é"};
    CommandLine line("run", {words[1]}, {});
    for (const std::string& word : std::span(words).subspan(2)) line.argument(word);
    QCOMPARE(words_of(line.text()), words);
    CHECK_REFUSED(words_of("residua run 'a b"), "not a whole command");
  }
};

int main(int argc, char** argv) {
  Sandbox sandbox;
  const QApplication application(argc, argv);
  ExportTest test(sandbox);
  return QTest::qExec(&test, argc, argv);
}

#include "export_test.moc"
