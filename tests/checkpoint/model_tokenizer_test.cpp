#include "engine/checkpoint/checkpoint.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class ModelTokenizerTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  static std::vector<TokenId> ids_of(const Vocabulary& vocabulary, const std::string& text,
                                     bool start_token = false) {
    return vocabulary.encode({.text = text, .start_token = start_token}).ids;
  }

 private slots:
  void tokens_that_only_side_files_list_are_whole() {
    const fs::path folder = sandbox_.text_model();
    write_atomically(folder / "added_tokens.json", R"({"<old>": 400})");
    write_atomically(
        folder / "tokenizer_config.json",
        R"({"added_tokens_decoder": {"401": {"content": "<new>", "lstrip": true}}, "pad_token": "<pad>"})");
    QCOMPARE(ids_of(open_vocabulary({folder}), "<old> <new><pad>"), (std::vector{400, 401, 402}));
  }

  void a_tokenizer_that_is_too_large_blocks_only_its_extra_tokens() {
    const fs::path folder = sandbox_.text_model();
    const std::vector<TokenId> usual = ids_of(open_checkpoint({folder}).vocabulary, "The cat");
    write_atomically(folder / "added_tokens.json", R"({"[PAD]": 400})");
    const Checkpoint opened = open_checkpoint({folder});
    CHECK_CONTAINS(opened.notes.at(0).c_str(), "The tokenizer has 401 tokens");
    QCOMPARE(ids_of(opened.vocabulary, "The cat"), usual);
    CHECK_REFUSED(ids_of(opened.vocabulary, "The [PAD]"), "holds '[PAD]', token 400");
    QVERIFY(!opened.vocabulary.id_of("[PAD]"));
  }

  void an_unsupported_tokenizer_blocks_only_text() {
    const fs::path folder = sandbox_.text_model();
    patch_json(folder / "tokenizer.json", R"({"pre_tokenizer": {"type": "BertPreTokenizer"}})");
    const Checkpoint opened = open_checkpoint({folder});
    CHECK_CONTAINS(opened.notes.at(0).c_str(), "BertPreTokenizer");
    QCOMPARE(ids_of(opened.vocabulary, "3 1 4"), (std::vector{3, 1, 4}));
    CHECK_REFUSED(ids_of(opened.vocabulary, "The cat"), "BertPreTokenizer");
    CHECK_REFUSED(open_checkpoint({folder, "", folder / "tokenizer.json"}), "BertPreTokenizer");
  }

  void the_start_token_comes_once() {
    const Vocabulary vocabulary = open_vocabulary({sandbox_.text_model()});
    const std::string start = vocabulary.text_of(*vocabulary.start_token);
    QCOMPARE(ids_of(vocabulary, start + "The cat", true), ids_of(vocabulary, "The cat", true));
    QVERIFY(vocabulary.encode({.text = start + "The"}).has_start_token);
    QCOMPARE(ids_of(vocabulary, start + start, true).size(), 2U);
  }

  void a_model_saved_to_have_no_start_token_gets_none() {
    const fs::path folder = sandbox_.text_model();
    const std::vector<TokenId> with = ids_of(open_vocabulary({folder}), "The cat", true);
    patch_json(folder / "config.json", R"({"default_prepend_bos": false})");
    for (const Vocabulary& vocabulary :
         {open_vocabulary({folder}), open_checkpoint({folder}).vocabulary}) {
      QCOMPARE(ids_of(vocabulary, "The cat", true), std::vector(with.begin() + 1, with.end()));
      QCOMPARE(vocabulary.separator(), with[0]);
    }
    QCOMPARE(ids_of(open_vocabulary({folder, R"({"default_prepend_bos": true})"}), "The cat", true),
             with);
  }
};

REGISTER_TEST(ModelTokenizerTest)
#include "model_tokenizer_test.moc"
