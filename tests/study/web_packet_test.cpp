#include "engine/study/web_packet.h"

#include <QCryptographicHash>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/study/study.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

// What the page does in a browser is tested in tests/browser.
class WebPacketTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  fs::path answers_ = fixture("study/answers_format_1.json");

  static std::string page_with(const std::string& text) {
    const Item item{"a", {{.spans = {{text, kFullShade}}}}};
    const PacketCover cover{.rater = text, .guesses = {text}, .instruction = text};
    return web_page(cover, {&item}, {{.id = "a", .interpretable = true, .rule = text}});
  }
  static std::string element_of(const std::string& page, const std::string& opening,
                                const std::string& closing) {
    const std::size_t start = page.find(opening) + opening.size();
    return page.substr(start, page.find(closing, start) - start);
  }
  fs::path changed(const std::string& from, const std::string& to) {
    return sandbox_.file("Ann.answers.json", replace_all(bytes_of(answers_), from, to));
  }

 private slots:
  void any_text_stays_inside_the_data() {
    const std::string text = "</script> <!-- {{script}}\n\u2028";
    const std::string data = element_of(page_with(text), "application/json\">", "</script>");
    QVERIFY(std::ranges::all_of(data, [](unsigned char c) { return c < 128 && c != '<'; }));
    const Json packet = Json::parse(data);
    for (const Json& field :
         {packet["rater"], packet["guesses"][0], packet["instruction"], packet["given"][0]["rule"]})
      QCOMPARE(field.get<std::string>(), text);
    QCOMPARE(packet["items"][0]["snippets"][0]["texts"][0].get<std::string>(),
             std::string("</script> <!-- {{script}}↵\\u2028"));
  }

  void the_policy_names_the_script_and_the_style_by_their_hashes() {
    const std::string page = page_with("text");
    for (const std::string tag : {"script", "style"}) {
      const std::string source = element_of(page, fmt::format("<{}>", tag), "</" + tag);
      const QByteArray hash =
          QCryptographicHash::hash(QByteArray::fromStdString(source), QCryptographicHash::Sha256);
      QCOMPARE(element_of(page, tag + "-src 'sha256-", "'"), hash.toBase64().toStdString());
    }
  }

  void answers_of_format_1_are_imported_as_a_persons() {
    const WebAnswers read = read_web_answers(answers_);
    QCOMPARE(read.answers.size(), 3);
    QCOMPARE(read.answers[2].rule, std::string("nombres à deux chiffres"));
    QCOMPARE(read.answers[2].seconds, 1.5);
    QCOMPARE(read.answers[2].time, std::string("2026-12-30T08:11:24Z"));

    Study study(sandbox_.copy_of("study") / "blind_format_1.study", Journal::Access::Append);
    QCOMPARE(study.import(answers_).answers, 3);
    const RaterProgress ann = study.progress().at(0);
    QCOMPARE(std::tuple(ann.by, ann.answered, ann.skipped, ann.corrections),
             std::tuple(std::string(), 1, 1, 1));
  }

  void each_kind_of_file_is_told_from_the_others() {
    const fs::path page = sandbox_.file("Ann.html", page_with("\"residua\":\"answers\""));
    QVERIFY(is_web_page(page) && !is_web_answers(page));
    QVERIFY(is_web_answers(answers_) && !is_web_page(answers_));
    for (const fs::path& other :
         {fixture("study/packet_format_1.packet"), sandbox_.file("mine.html", "<!DOCTYPE html>"),
          sandbox_.file("empty", ""), sandbox_.folder(), sandbox_.folder() / "missing"})
      QVERIFY(!is_web_answers(other) && !is_web_page(other));
    CHECK_REFUSED(read_web_answers(page), "the rating page itself");

    // Saved again by another program, with sorted keys.
    const fs::path sorted = sandbox_.file("sorted.json", Json::parse(bytes_of(answers_)).dump(99));
    QVERIFY(is_web_answers(sorted));
    QCOMPARE(read_web_answers(sorted).answers.size(), 3);
  }

  void a_faulty_file_is_refused_with_the_cause() {
    CHECK_REFUSED(read_web_answers(changed("version\":1", "version\":2")), "newer Residua");
    CHECK_REFUSED(read_web_answers(changed("\n]}", "")), "Download answers");
    CHECK_REFUSED(read_web_answers(changed("\"rater\"", "\"name\"")), "'rater'");
    CHECK_REFUSED(read_web_answers(changed("\"skip\"", "\"skipped\"")), "answer 2");
    CHECK_REFUSED(read_web_answers(changed(":false,", ":\"no\",")), "true or false");
    CHECK_REFUSED(read_web_answers(sandbox_.file("list.json", "[]")), "not a file of answers");
  }
};

REGISTER_TEST(WebPacketTest)
#include "web_packet_test.moc"
