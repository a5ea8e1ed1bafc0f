#include <nlohmann/json.hpp>

#include "engine/core/atomic_file.h"
#include "engine/core/csv.h"
#include "engine/core/digest.h"
#include "engine/core/disk_cache.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/core/text_table.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace std::string_literals;

class CoreTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void limits_are_those_of_the_process_s_own_control_groups() {
    const fs::path root = sandbox_.folder();
    const auto put = [&](const std::string& name, const char* text) {
      fs::create_directories((root / name).parent_path());
      write_atomically(root / name, text);
    };
    put("proc/self/cgroup", "0::/job/step\n");
    put("sys/fs/cgroup/job/step/memory.max", "max\n");
    QVERIFY(!container_memory(root));
    put("sys/fs/cgroup/job/memory.max", "1000\n");
    put("sys/fs/cgroup/job/memory.stat", "file 5\nanon 300\n");
    put("sys/fs/cgroup/job/cpuset.cpus.effective", "7\n");
    QCOMPARE(container_memory(root), 700);
    QCOMPARE(container_cores(root), 1);
    put("proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "500\n");
    QCOMPARE(container_memory(root), 500);
  }

  void a_table_aligns_its_numbers_on_the_right() {
    const Json rows = parse_json(
        R"([{"loss": 12.5, "token": "a"}, {"loss": 3.25, "token": "long"}, {"loss": 2e-6, "token": ""}])",
        "rows");
    QCOMPARE(to_text(table_of("", rows, {"loss", "token"})),
             "     loss  token\n  12.5000  a\n   3.2500  long\n    2e-06\n");
  }

  void the_comparison_itself_can_fail() {
    QCOMPARE(distance(std::array{1.0F, 2.0F}, std::array{1.0F, 2.5F}), 0.5);
    QVERIFY(std::isinf(distance(std::array{NAN, 1.0F}, std::array{NAN, 1.0F})));
    QVERIFY(std::isinf(distance(std::array{1.0F}, std::array{1.0F, 1.0F})));
  }

  void labels_show_whitespace_and_bytes() {
    QCOMPARE(token_label(" a\n\t"), "·a↵⇥"s);
    QCOMPARE(token_label(" \xF0\x9F"), R"(·\xF0\x9F)"s);
    QCOMPARE(token_label("\0\f<b>"s), R"(\x00\x0C<b>)"s);
    QCOMPARE(escape_invalid_utf8("é\xED\xA0\x80"), R"(é\xED\xA0\x80)"s);
  }

  void numbers_in_words() {
    QCOMPARE(counted(1, "token"), "1 token"s);
    QCOMPARE(counted(1'234'567, "token"), "1,234,567 tokens"s);
    QCOMPARE(byte_size(548'105'171), "548 MB"s);
    for (const char* bad : {"", "-1", "1.0", "1e3", " 1", "99999999999999999999"})
      QVERIFY(!parse_index(bad));
  }

  void csv_keeps_text_as_text() {
    const fs::path path = sandbox_.folder() / "out.csv";
    CsvWriter csv(path);
    csv.row("=1+1", "-x", " @a", "a,\"b\"\n", Index{-3}, -0.1F, NAN);
    csv.commit();
    QCOMPARE(bytes_of(path), "'=1+1,'-x,\"' @a\",\"a,\"\"b\"\"\n\",-3,-0.1,\r\n"s);
  }

  void an_unfinished_write_leaves_the_old_file() {
    const fs::path path = sandbox_.file("kept.txt", "old");
    AtomicFile(path).write(std::string(5'000'000, 'x'));
    QCOMPARE(bytes_of(path), "old"s);
    QCOMPARE(std::distance(fs::directory_iterator(path.parent_path()), {}), 1);
    CHECK_REFUSED(write_atomically(path / "below_a_file", ""), "below_a_file");
  }

  void json_as_editors_save_it() {
    for (const std::string& bytes :
         {"\xEF\xBB\xBF{\"a\": 1}\r\n"s, "\xFF\xFE{\0\"\0a\0\"\0:\0001\0}\0"s}) {
      QCOMPARE(read_json_object(sandbox_.file("config.json", bytes)).at("a").get<int>(), 1);
    }
    QCOMPARE(to_text(parse_json(R"([NaN, -Infinity, "NaN"])", "test")), R"([null,null,"NaN"])"s);
  }

  void json_limits() {
    CHECK_REFUSED(parse_json(std::string(1'000'000, '['), "deep"), "limit of 64 levels");
    CHECK_REFUSED(parse_json("{\"a\": }", "broken"), "broken: the JSON is not valid");
  }

  void names_stay_inside_their_folder() {
    for (const std::string& name : {"../a"s, "a/../../b"s, "/a"s, ""s, "a\0b"s})
      QVERIFY(!stays_inside(name));
    for (const char* name : {"a", "a/b", "a..b"}) QVERIFY(stays_inside(name));
  }

  void the_disk_cache_remembers_heals_and_keeps_to_its_cap() {
    int computed = 0;
    const auto get = [&](const std::string& key, std::size_t size = 3) {
      return cached(key, [&] { return std::vector<float>(size, static_cast<float>(++computed)); })
          .back();
    };
    const fs::path folder = user_cache_folder() / "residua/results-v1";
    QCOMPARE(get("a"), 1);
    QCOMPARE(get("a"), 1);
    QCOMPARE(get("b"), 2);
    write_atomically(folder / sha256("a"), bytes_of(folder / sha256("a")).substr(0, 72));
    QCOMPARE(get("a"), 3);
    QCOMPARE(get("a"), 3);
    qputenv("RESIDUA_CACHE_MB", "1");
    for (const char* key : {"c", "d", "e"}) get(key, 100'000);
    Index bytes = 0;
    for (const auto& entry : fs::directory_iterator(folder))
      bytes += static_cast<Index>(entry.file_size());
    QVERIFY(bytes > 800'000 && bytes <= 1'000'000);
  }

  void digest() {
    QCOMPARE(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"s);
  }
};

REGISTER_TEST(CoreTest)
#include "core_test.moc"
