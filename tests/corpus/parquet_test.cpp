// Files that pyarrow wrote, against the rows that it was given: see make_data_fixtures.py.

#include <random>

#include "engine/corpus/corpus.h"
#include "engine/corpus/row_reader.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class ParquetTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  static Json rows_of(const fs::path& path) {
    DataFile file(path);
    const auto reader = file.rows({});
    Json rows = Json::array();
    while (auto row = reader->next()) rows.push_back(std::move(row->value));
    return rows;
  }

 private slots:
  void every_value_is_read_data() {
    QTest::addColumn<QString>("name");
    for (const char* name :
         {"snappy", "zstd_pages", "gzip_version_2", "plain_checksums", "deltas", "older_lists"})
      QTest::newRow(name) << name;
  }

  void every_value_is_read() {
    QFETCH(const QString, name);
    Json expected = rows_of(fixture("parquet/rows.jsonl"));
    QCOMPARE(expected.size(), 150U);
    // A column of another type is only named.
    expected[0]["kept"] = nullptr;
    QCOMPARE(to_text(Json::diff(expected,
                                rows_of(fixture("parquet/" + name.toStdString() + ".parquet")))),
             "[]");
  }

  void a_corpus_is_the_same_as_from_json_lines() {
    for (const char* column : {"", "messages"}) {
      std::array<std::string, 2> texts;
      for (const bool parquet : {false, true}) {
        const fs::path path =
            parquet ? sandbox_.file("no-extension", bytes_of(fixture("parquet/zstd_pages.parquet")))
                    : fixture("parquet/rows.jsonl");
        read_corpus({{path}, column}, [&](std::string_view text, bool) {
          return !texts[parquet ? 1 : 0].append(text).append("|").empty();
        });
      }
      QVERIFY(texts[0].size() > 1000 && texts[0] == texts[1]);
    }
  }

  void what_is_not_read_is_refused_by_name() {
    CHECK_REFUSED(rows_of(fixture("parquet/brotli.unread")), "compressed with Brotli");
    std::string bytes = bytes_of(fixture("parquet/plain_checksums.parquet"));
    CHECK_REFUSED(rows_of(sandbox_.file("a.parquet", bytes.substr(0, 3000))), "its end is missing");
    bytes[500] ^= 1;
    CHECK_REFUSED(rows_of(sandbox_.file("a.parquet", bytes)), "fails its checksum");
  }

  void damage_is_read_or_refused() {
    std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
    Index refused = 0;
    for (const char* name : {"parquet/deltas.parquet", "parquet/gzip_version_2.parquet"}) {
      for (int trial = 0; trial < 60; ++trial) {
        std::string bytes = bytes_of(fixture(name));
        bytes[4 + random() % (bytes.size() - 4)] = static_cast<char>(random());
        refused +=
            refusal([&] { rows_of(sandbox_.file("a.parquet", bytes)); }).contains("Parquet file")
                ? 1
                : 0;
      }
    }
    QVERIFY(refused > 20);
  }
};

REGISTER_TEST(ParquetTest)
#include "parquet_test.moc"
