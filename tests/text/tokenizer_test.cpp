#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/json.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/text/tokenizer_files.h"
#include "engine/text/vocabulary.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using Ids = std::vector<TokenId>;

namespace {

Vocabulary vocabulary_at(const fs::path& path) {
  const TokenizerFiles files = read_tokenizer(path);
  return {files.tokenizer->size(), files.tokenizer, files.start_token};
}

Vocabulary vocabulary_of(const std::string& name) {
  return vocabulary_at(fixture("tokenizers/" + name + ".json"));
}

}  // namespace

class TokenizerTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  Json expected_ = read_json_object(fixture("tokenizers/expected.json"));

  void compare(const Vocabulary& vocabulary, const std::string& name) {
    for (std::size_t i = 0; i < expected_["texts"].size(); ++i) {
      const std::string text = expected_["texts"][i];
      Json ids = vocabulary.encode({text, false, false}).ids;
      // The library puts its start token even before a text that begins with one.
      if (vocabulary.start_token) ids.insert(ids.begin(), *vocabulary.start_token);
      QVERIFY2(
          ids == expected_["ids"][name][i],
          (printable(text) + "\n" + ids.dump() + "\n" + expected_["ids"][name][i].dump()).c_str());
    }
  }

  fs::path patched(const std::string& settings) {
    fs::path path = sandbox_.file("tokenizer.json", bytes_of(fixture("tokenizers/gpt2.json")));
    patch_json(path, settings);
    return path;
  }

 private slots:
  void ids_equal_the_library_data() {
    QTest::addColumn<QString>("name");
    for (const auto& entry : expected_["ids"].items())
      QTest::newRow(entry.key().c_str()) << entry.key().c_str();
  }

  void ids_equal_the_library() {
    QFETCH(const QString, name);
    compare(vocabulary_of(name.toStdString()), name.toStdString());
  }

  void vocab_and_merges_from_any_system() {
    const fs::path folder = sandbox_.copy_of("tokenizers");
    compare(vocabulary_at(folder / "vocab.json"), "gpt2");
    const std::string merges = bytes_of(folder / "merges.txt");
    for (const char* line_end : {"\r\n", "\r"}) {
      write_atomically(folder / "merges.txt", "\xEF\xBB\xBF" + replace_all(merges, "\n", line_end));
      compare(vocabulary_at(folder / "vocab.json"), "gpt2");
    }
  }

  void merges_as_strings() {
    Json merges = read_json_object(fixture("tokenizers/gpt2.json"))["model"]["merges"];
    for (Json& merge : merges)
      merge = merge[0].get<std::string>() + " " + merge[1].get<std::string>();
    compare(vocabulary_at(patched(Json{{"model", {{"merges", merges}}}}.dump())), "gpt2");
  }

  void offsets_cover_any_bytes() {
    const Vocabulary vocabulary = vocabulary_of("gpt2");
    Random random(0);
    for (std::string text : expected_["texts"]) {
      text.insert(random.below(std::ssize(text)), 1, static_cast<char>(random.below(256)));
      std::uint32_t at = 0;
      for (const Token& token : vocabulary.tokenizer->encode(text)) {
        QCOMPARE(token.range.begin, at);
        QCOMPARE(text.substr(at, token.range.end - at), vocabulary.text_of(token.id));
        at = token.range.end;
      }
      QCOMPARE(at, text.size());
    }
  }

  void offsets_survive_normalization() {
    QCOMPARE(vocabulary_of("qwen").encode({"e\xCC\x81#"}).ranges.back(), (ByteRange{3, 4}));
    QCOMPARE(vocabulary_of("llama2").encode({"a a🦙#"}).ranges.back(), (ByteRange{7, 8}));
  }

  void long_runs_of_one_character() {
    for (const char* name : {"gpt2", "neox", "llama3", "llama2"}) {
      const Vocabulary vocabulary = vocabulary_of(name);
      for (const char c : {'a', ' ', '\n'}) {
        QCOMPARE(vocabulary.encode({std::string(200'000, c)}).ranges.back().end, 200'000U);
      }
    }
  }

  void one_start_token_or_none() {
    const Vocabulary vocabulary = vocabulary_of("llama3");
    const TokenId x = *vocabulary.tokenizer->id_of("x");
    QCOMPARE(vocabulary.encode({"x"}).ids, (Ids{*vocabulary.tokenizer->id_of("<s>"), x}));
    QCOMPARE(vocabulary.encode({.text = "x", .start_token = false}).ids, Ids{x});
  }

  void empty_and_overlong_text() {
    const Vocabulary vocabulary{.size = 10};
    CHECK_REFUSED(vocabulary.encode({""}), "The text is empty");
    CHECK_REFUSED(vocabulary.encode({.text = "1 2 3", .limit = 2}),
                  "has 3 tokens, but the model's context holds 2");
    const Prompt cut = vocabulary.encode({.text = "[1, 2, 3]", .limit = 2, .truncate = true});
    QCOMPARE(cut.ids, (Ids{1, 2}));
    QCOMPARE(cut.cut, 1);
    CHECK_REFUSED(vocabulary.encode({"1 10"}), "no token 10");
    CHECK_REFUSED(vocabulary.encode({"1 cat"}), "'cat' is not a token id");
  }

  void what_is_unsupported_is_named() {
    CHECK_REFUSED(read_tokenizer(patched(R"({"pre_tokenizer": {"type": "BertPreTokenizer"}})")),
                  "BertPreTokenizer");
    CHECK_REFUSED(read_tokenizer(patched(R"({"normalizer": {"type": "Precompiled"}})")),
                  "Precompiled");
    CHECK_REFUSED(read_tokenizer(patched(R"({"model": {"type": "Unigram"}})")), "Unigram");
    CHECK_REFUSED(read_tokenizer(patched(R"({"model": {"merges": [7]}})")), "merge");
    CHECK_REFUSED(read_tokenizer(sandbox_.file("tokenizer.json", "<!DOCTYPE html>")), "HTML page");
  }
};

REGISTER_TEST(TokenizerTest)
#include "tokenizer_test.moc"
