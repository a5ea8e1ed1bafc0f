#include "engine/corpus/corpus.h"

#include <zlib.h>
#include <zstd.h>

#include "engine/checkpoint/checkpoint.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace std::string_literals;
using Texts = std::vector<std::string>;

namespace {

std::string utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const QChar c : QString::fromStdString(text)) {
    bytes += {static_cast<char>(big_endian ? c.row() : c.cell()),
              static_cast<char>(big_endian ? c.cell() : c.row())};
  }
  return bytes;
}

std::string zstd(const std::string& bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 3));
  return packed;
}

}  // namespace

class CorpusTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  CorpusReport report_;

  std::string gzip(const std::string& bytes) {
    const fs::path path = sandbox_.folder() / "a.gz";
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return bytes_of(path);
  }

  Texts documents(const CorpusRequest& request) {
    Texts texts;
    report_ = read_corpus(request, [&](std::string_view text, bool starts) {
      (starts ? texts.emplace_back() : texts.back()) += text;
      return true;
    });
    return texts;
  }

  Texts read(const std::string& name, const std::string& bytes, const std::string& column = "") {
    return documents({{sandbox_.file(name, bytes)}, column});
  }
  QString notes() const { return join(report_.notes, "\n").c_str(); }

 private slots:
  void text_however_it_was_saved_and_whatever_the_buffer() {
    const std::string text = QString("Café “one” 🦙\n\ntwo\n").repeated(300).toStdString() + "end";
    const std::string windows = replace_all(text, "\n", "\r\n");
    for (const std::string& bytes : {text, "\xEF\xBB\xBF" + windows, replace_all(text, "\n", "\r"),
                                     utf16("\uFEFF" + windows, false), utf16("\uFEFF" + text, true),
                                     gzip(text.substr(0, 9)) + gzip(text.substr(9)),
                                     zstd(utf16("\uFEFF" + text, false)), zstd("") + zstd(text)}) {
      for (const Index buffer : {1, 7, 4096})
        QVERIFY(documents({.paths = {sandbox_.file("a.txt", bytes)}, .buffer_bytes = buffer}) ==
                Texts{text});
    }
    QCOMPARE(read("a.txt", utf16("no mark", false)), Texts{"no mark"});
    QCOMPARE(read("a.txt", "Caf\xE9 \x93one\x94"), Texts{"Café “one”"});
    CHECK_CONTAINS(notes(), "Windows-1252");
  }

  void a_long_text_s_pieces_give_the_same_tokens() {
    const Vocabulary vocabulary = open_vocabulary({sandbox_.text_model()});
    const std::string text =
        QString("The cat sat \n\n on the mat.\n").repeated(45'000).toStdString();
    const TokenCorpus corpus = tokenize_corpus(vocabulary, {{sandbox_.file("a.txt", text)}});
    QVERIFY(corpus.ids == vocabulary.encode({.text = text, .start_token = false}).ids);
    QCOMPARE(corpus.report.documents, 1);
    CHECK_CONTAINS(tokenize_corpus(vocabulary, {{sandbox_.file("a.txt", "a b c d")}, "", 3})
                       .report.notes.at(0)
                       .c_str(),
                   "Only the first 3 tokens");
  }

  void tables_as_spreadsheets_save_them() {
    const Texts expected{"One, \"two\"; three", "four\nfive"};
    for (
        const std::string& table :
        {"id,text\n1,\"One, \"\"two\"\"; three\"\n2,\"four\nfive\"\n"s,
         "\xEF\xBB\xBFsep=;\r\nMy notes;;\r\n;;\r\n\r\nid; Text ;n\r\n1;\"One, \"\"two\"\"; three\";0,5\r\n\r\n2;\"four\r\nfive\";1\r\n;;\r\n"s,
         "Exported today\nid\twords\n1\tOne, \"two\"; three\n2\t\"four\nfive\""s}) {
      QCOMPARE(read("a.csv", table), expected);
      QCOMPARE(report_.bad_rows, 0);
    }
    CHECK_CONTAINS(notes(), "the longest, 'words'");
    QCOMPARE(read("a.tsv.gz", gzip("a\tb\nlonger\tx\n"), "B"), Texts{"x"});
    CHECK_REFUSED(read("a.csv", "a,b\n1,2\n", "c"), "Its columns are a, b");
  }

  void bad_rows_are_counted_and_placed() {
    QCOMPARE(read("a.csv", "id,text\n1,a\n2\n3,b,c\n4,\n5,d\n6,\"e\n7,f\n"), (Texts{"a", "d"}));
    QCOMPARE(report_.bad_rows, 3);
    for (const char* words :
         {"line 3", "line 4", "line 7: left out, since its quote is never closed",
          "no text in 1 row"})
      CHECK_CONTAINS(notes(), words);
    QCOMPARE(read("a.jsonl.zst", zstd("{\"id\": \"long name\", \"text\": \"a\"}\n\n{\"text\": "
                                      "3}\n{\"text\": \"b\n\"c\"")),
             (Texts{"a", "c"}));
    QCOMPARE(report_.bad_rows, 2);
  }

  void one_json_list_and_a_stray_zero() {
    QCOMPARE(read("a.json", "\n[\n {\"id\": 1},\n {\"id\": 2, \"words\": \"a\"},\n \"b\"\n]\n"),
             (Texts{"a", "b"}));
    QCOMPARE(report_.bad_rows, 1);
    QCOMPARE(read("a.txt", "some text\0 and more"s), Texts{"some text\0 and more"s});
  }

  void a_folder_s_unreadable_files_are_reported() {
    const fs::path folder = sandbox_.file("b.txt", "second").parent_path();
    fs::create_directory(folder / "a");
    write_atomically(folder / "a/z.md", "first");
    write_atomically(folder / "c.png", "\x89PNG\0\0"s);
    write_atomically(folder / "d.parquet", "PAR1");
    QCOMPARE(documents({{folder}}), (Texts{"first", "second"}));
    QCOMPARE(report_.skipped_files, 2);
    CHECK_CONTAINS(notes(), "read_parquet");
  }

  void a_named_file_that_cannot_be_read_is_an_error() {
    CHECK_REFUSED(read("a.arrow", "ARROW1\0\0"s), "an Arrow file");
    CHECK_REFUSED(read("a.txt", "\1\0\0\0\2\3"s), "a binary file");
    for (const std::string& packed : {gzip("some text"), zstd("some text")})
      CHECK_REFUSED(read("a.txt", packed.substr(0, packed.size() - 2)), "truncated");
  }
};

REGISTER_TEST(CorpusTest)
#include "corpus_test.moc"
