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
  // QString would drop a byte-order mark at its start.
  for (const QChar c : QString::fromStdString(" " + text).mid(1)) {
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

  void a_cut_character_spoils_nothing_else() {
    for (const char* fragment : {"\xC3", "\xE2\x80", "\xF0\x9F\xA6"}) {
      QCOMPARE(read("a.txt", "Über café"s + fragment), Texts{"Über café\uFFFD"});
      CHECK_CONTAINS(notes(), "1 cut or damaged character");
    }
    QCOMPARE(read("a.txt", utf16("\uFEFFab", false) + "c"), Texts{"ab\uFFFD"});
  }

  void one_accent_late_in_english_is_still_read_right() {
    const std::string english = QString("The ferry and the gulls of the harbour in the morning.\n")
                                    .repeated(3000)
                                    .toStdString();
    QVERIFY(read("a.txt", english + "café.\n" + english) == Texts{english + "café.\n" + english});
    QCOMPARE(notes(), "");
    QVERIFY(read("a.txt", english + "caf\xE9.\n") == Texts{english + "café.\n"});
  }

  void a_long_line_or_row_comes_in_pieces_and_only_as_far_as_it_is_wanted() {
    const std::string line = QString("one two ").repeated(330'000).toStdString();
    for (const fs::path& path :
         {sandbox_.file("a.txt", line), sandbox_.file("a.jsonl", '"' + line + '"')}) {
      Texts pieces;
      read_corpus({{path}},
                  [&](std::string_view text, bool) { return !pieces.emplace_back(text).empty(); });
      QVERIFY(pieces.size() == 2 && pieces[0].size() < 1'100'000 && pieces[1].starts_with(' '));
      QVERIFY(join(pieces, "") == line);
    }
    QCOMPARE(read("a.csv.gz", gzip("text,b\nkept,1\nx" + std::string(100'000, ','))),
             Texts{"kept"});
    CHECK_CONTAINS(notes(), "more than the limit of 20,000 fields");
  }

  void the_start_token_separates_documents() {
    const Vocabulary vocabulary = open_vocabulary({sandbox_.text_model()});
    const std::string start = vocabulary.text_of(*vocabulary.start_token);
    const TokenCorpus corpus = tokenize_corpus(
        vocabulary,
        {{sandbox_.file("a.txt", start + "The cat" + start + start + "sat" + start + "\n")}});
    const TokenCorpus rows =
        tokenize_corpus(vocabulary, {{sandbox_.file("a.jsonl", "\"The cat\"\n\"sat\"")}});
    QVERIFY(corpus.ids == rows.ids && corpus.ends == rows.ends);
    QCOMPARE(corpus.report.documents, 2);
  }

  void chat_rows_give_their_turns() {
    const Texts expected{"Hello there\n\nGood day"};
    for (
        const char* row :
        {R"({"id": "a-long-identifier-indeed", "prompt": "Hello there", "messages": [{"role": "user", "content": "Hello there"}, {"role": "tool", "content": null}, {"role": "assistant", "content": [{"type": "text", "text": "Good day"}]}]})",
         R"([{"conversations": [{"from": "human", "value": "Hello there"}, {"from": "gpt", "value": "Good day"}]}])",
         R"({"id": 1, "chosen": [{"content": "Hello there"}, {"content": "Good day"}]})"
         "\n{}"}) {
      QCOMPARE(read("a.json", row), expected);
      CHECK_CONTAINS(notes(), "joined by blank lines");
    }
    const std::string turns =
        R"([{"role": "user", "content": "a"}, {"role": "bot", "content": "b"}])";
    QCOMPARE(read("a.jsonl", turns + "\n" + turns), (Texts{"a\n\nb", "a\n\nb"}));
    CHECK_CONTAINS(notes(), "joined by blank lines");
    read("a.csv", "messages\n\"[{'role': 'user', 'content': 'a'}]\"\n");
    CHECK_CONTAINS(notes(), "written out as text");
  }

  void rows_are_found_wherever_json_puts_them() {
    const Texts expected{"a b", "c [d"};
    for (const char* json :
         {"{\"tags\": [\"x\", \"y\", \"z\"], \"data\": {\"train\": [{\"text\": \"a b\"}, "
          "{\"text\": \"c [d\"}]}}",
          "{\n \"data\": [\n  {\"text\": \"a b\"},\n  {\"text\": \"c [d\"}\n ]\n}\n",
          "{\"data\": [\n{\"text\": \"a b\"},\n{\"text\": \"c [d\"}\n]}",
          "{\n \"text\": \"a b\"\n}\n{\n \"text\": \"c [d\"\n}\n",
          "{\"text\": {\"2\": \"a b\", \"10\": \"c [d\"}, \"n\": {\"2\": 0, \"10\": 1}}",
          "{\"text\": [\"a b\", \"c [d\"]}",
          "{\"columns\": [\"n\", \"text\"], \"index\": [0, 1], \"data\": [[4, \"a b\"], [5, \"c "
          "[d\"]]}",
          "{\"features\": [{\"n\": \"x\"}, {\"n\": \"y\"}, {\"n\": \"z\"}], \"rows\": [{\"row\": "
          "{\"text\": \"a b\"}}, {\"row\": {\"text\": \"c [d\"}}]}",
          "[{\"title\": \"t\", \"parts\": [{\"words\": \"a b\"}]}, {\"parts\": [{\"words\": \"c "
          "[d\"}]}]",
          "{\"p\": {\"text\": \"a b\"}, \"q\": {\"text\": \"c [d\"}}",
          "{\"row\": {\"n\": 1, \"words\": \"a b\"}}\n{\"row\": {\"words\": \"c [d\"}}"}) {
      QCOMPARE(read("a.json", json), expected);
      QCOMPARE(report_.bad_rows, 0);
    }
    CHECK_CONTAINS(notes(), "not read: 'row.n'");
    CHECK_REFUSED(read("a.json", R"([{"text": "a"}, {"text": "b"})"), "cut short");
    const std::string lines = "{\"body\": \"a b\"}\n{\"body\": \"c [d\"}\n";
    QCOMPARE(read("dump_2020-01.zst", zstd(lines)), expected);
    CHECK_CONTAINS(notes(), "read as JSON Lines");
    QCOMPARE(read("list.gz", gzip("[\n {\"text\": \"a b\"},\n {\"text\": \"c [d\"}]")), expected);
    QCOMPARE(read("table", "n,text\n1,a b\n2,c [d\n", "text"), expected);
    read("table", "n,text\n1,a b\n2,c [d\n");
    CHECK_CONTAINS(notes(), "looks like a table");
    QCOMPARE(read("a.txt", lines, "body"), expected);
    QCOMPARE(read("a.txt", lines), Texts{lines});
    CHECK_CONTAINS(notes(), "looks like JSON Lines");
    read("a.txt", "plain", "body");
    CHECK_CONTAINS(notes(), "no column 'body'");
  }

  void stray_quotes_take_no_rows() {
    for (const Texts& texts :
         {Texts{"\"Yes\"", "\"No,\" he said.", "\"never closed", "a 2\" pipe"},
          Texts{"\"opens", "plain", "2 by 4\""}, Texts{"plain", "\"to the end"}}) {
      QCOMPARE(read("a.tsv", "id\ttext\n0\t" + join(texts, "\n0\t") + "\n"), texts);
      CHECK_CONTAINS(notes(), "quotation marks do not enclose fields");
    }
    QCOMPARE(read("a.tsv", "id\ttext\n1\t\"a\tb\nc \"\"d\"\"\"\n"), Texts{"a\tb\nc \"d\""});
    QCOMPARE(read("a.csv", "id,text\n1,\"No\" he said\n2,\"a\n3,2\" pipe\n"),
             Texts{"\"No\" he said"});
    CHECK_CONTAINS(notes(), "closes in the middle of a field");
  }

  void a_doubtful_column_is_named() {
    read("a.csv", "code,about\nNO,A country of long fjords\n");
    for (const char* words :
         {"so 'code' is read", "only single words, ids or numbers, and 'about' is far longer",
          "not read: 'about'"})
      CHECK_CONTAINS(notes(), words);
    QCOMPARE(read("a.csv", "post\nWell, yes\nNo, never\n"), (Texts{"Well, yes", "No, never"}));
    read("a.tsv", "1\tThe first of two rows\n2\tThe second of them\n");
    CHECK_CONTAINS(notes(), "If the file has no header");
    read("a.jsonl", R"({"text": "a b"})");
    QCOMPARE(notes(), "");
    const fs::path shard = sandbox_.file("a.jsonl", R"({"text": "a b", "url": "c"})");
    documents({{shard, shard, shard}});
    QCOMPARE(notes(), QString(shard.c_str()) +
                          ": columns not read: 'url'. The same goes for 2 other files.");
  }

  void a_bad_json_row_has_its_cause() {
    read("a.jsonl", "{\"text\": \"a \\ud83d\"}\n{\"text\": \"b\"}\n{\"text\": " +
                        std::string(70, '[') + std::string(70, ']') + "}");
    CHECK_CONTAINS(notes(), "a lone surrogate");
    CHECK_CONTAINS(notes(), "nested past the limit of 64");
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
    QCOMPARE(read("a.csv", "id, text\n1, a\n"), Texts{" a"});
    CHECK_CONTAINS(notes(), "spaces follow the separators in its header");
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
    fs::copy(fixture("training/run_format_1"), folder / "run");
    fs::create_directory(folder / "saved");
    for (const char* name : {"dataset_info.json", "state.json"})
      write_atomically(folder / "saved" / name, R"({"description": "no data"})");
    QCOMPARE(documents({{folder}}), (Texts{"first", "second"}));
    QCOMPARE(report_.skipped_files, 4);
    CHECK_CONTAINS(notes(), "save_to_disk");
    CHECK_CONTAINS(notes(), "this Parquet file is damaged");
    CHECK_CONTAINS(notes(), "run: it is a training run");
  }

  void a_named_file_that_cannot_be_read_is_an_error() {
    CHECK_REFUSED(read("a.arrow", "ARROW1\0\0"s), "an Arrow file");
    CHECK_REFUSED(read("a.txt", "\1\0\0\0\2\3"s), "a binary file");
    // GPT-2's ids, as nanoGPT stores them. They are valid UTF-16 too.
    std::string ids;
    for (int i = 0; i < 300; ++i) ids += "\xD0\x01\x2B\x00\x40\x00\x06\x01\x0D\x00\xC6\x00"s;
    CHECK_REFUSED(read("train.bin", ids), "token ids");
    for (const std::string& packed : {gzip("some text"), zstd("some text")})
      CHECK_REFUSED(read("a.txt", packed.substr(0, packed.size() - 2)), "truncated");
  }
};

REGISTER_TEST(CorpusTest)
#include "corpus_test.moc"
