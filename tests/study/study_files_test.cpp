#include <csignal>

#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/report.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

class StudyFilesTest : public QObject {
  Q_OBJECT

  static constexpr auto kRead = Journal::Access::Read;
  static constexpr auto kAppend = Journal::Access::Append;
  Sandbox sandbox_;
  fs::path corpus_ = sandbox_.file("words.jsonl", word_corpus(80));
  fs::path index_ = scanned(sandbox_, open_model({sandbox_.text_model()}), {.corpus = {{corpus_}}});
  fs::path study_;
  fs::path packet_;

  static void say(const fs::path& path, Index item, bool yes, const std::string& rule = {}) {
    Packet packet(path, kAppend);
    packet.record({{.id = packet.items()[item].id, .interpretable = yes, .rule = rule}});
  }
  fs::path copy_of(const std::string& bytes) { return sandbox_.file("copy.packet", bytes); }
  static Json run(QStringList arguments) {
    const Outcome outcome = residua_with(arguments << "--json");
    if (outcome.status != 0) throw std::runtime_error(outcome.err.toStdString());
    return outcome.json();
  }

 private slots:
  void init() {
    study_ = sandbox_.folder() / "a.study";
    Study::create(study_, {{{"a", index_}, {"b", index_}}, {"Ann"}, 3});
    packet_ = Study(study_).write_packet(sandbox_.folder(), 0);
  }

  void importing_twice_changes_nothing_and_a_correction_is_a_new_entry() {
    say(packet_, 0, true);
    const fs::path older = copy_of(bytes_of(packet_));
    say(packet_, 0, false);
    QCOMPARE(Study(study_, kAppend).import(packet_).answers, 2);
    const std::string before = bytes_of(study_);
    QCOMPARE(Study(study_, kAppend).import(packet_).answers, 0);
    QCOMPARE(Study(study_, kAppend).import(older).answers, 0);
    QCOMPARE(bytes_of(study_), before);
    const Study study(study_);
    QVERIFY(study.standing().size() == 1 && !*study.standing()[0]->interpretable);
    QCOMPARE(study.progress()[0].corrections, 1);
    // A lost packet is made again with what was imported, and one that is there is left alone.
    QCOMPARE(bytes_of(study.write_packet(sandbox_.folder(), 0)), bytes_of(packet_));
    say(packet_, 1, true);
    QCOMPARE(Packet(study.write_packet(packet_.parent_path(), 0), kRead).answered(), 2);
  }

  void diverging_copies_are_refused_and_can_be_merged() {
    say(packet_, 0, true);
    const fs::path fork = copy_of(bytes_of(packet_));
    say(packet_, 1, true);
    say(fork, 2, false);
    Study study(study_, kAppend);
    study.import(packet_);
    CHECK_REFUSED(study.import(fork), "has diverged from the one imported before: after 1 answer");
    QCOMPARE(study.import(fork, true).answers, 1);
    say(fork, 3, true);
    QVERIFY(study.import(fork).answers == 1 && study.standing().size() == 4);
  }

  void what_comes_after_the_lock_is_kept_apart() {
    Study study(study_, kAppend);
    CHECK_REFUSED(study.lock(), "no answers");
    say(packet_, 0, false);
    study.import(packet_);
    CHECK_REFUSED(study.unblind(), "not locked");
    QVERIFY(study.lock() && !study.lock() && study.unblind() && !study.unblind());
    say(packet_, 0, true);
    say(packet_, 1, true);
    QVERIFY(study.import(packet_).late);
    const Study reopened(study_);
    const Report report = analyse(reopened);
    QCOMPARE(report.arms[0].share.yes + report.arms[1].share.yes, 0);
    QCOMPARE(report.arms[0].counting_late.yes + report.arms[1].counting_late.yes, 2);
  }

  void each_wrong_file_is_named_for_what_it_is() {
    const fs::path first = packet_;
    init();
    CHECK_REFUSED(Study(study_, kAppend).import(first), "another study");
    CHECK_REFUSED(Study(study_).write_packet(first.parent_path(), 0), "not overwritten");
    CHECK_REFUSED(Study::create(study_, Study(study_).plan()), "exists already");
    CHECK_REFUSED(Study{packet_}, "it is a packet, not a study");
    CHECK_REFUSED(Packet(corpus_, kRead), "not a Residua packet");
    say(packet_, 0, true);
    const std::string bytes = bytes_of(packet_);
    CHECK_REFUSED(Packet(copy_of(replace_all(bytes, "true", "false")), kRead),
                  "line 9 is not as it was");
    CHECK_REFUSED(Packet(copy_of(bytes.substr(0, bytes.size() / 2)), kRead), "cut short");
    CHECK_REFUSED(Packet(copy_of(replace_all(bytes, "version\":2", "version\":3")), kRead),
                  "of format 3");

    const Packet open(packet_, kAppend);
    CHECK_REFUSED(Packet(packet_, kAppend), "open in another window");
    QCOMPARE(Study(study_, kAppend).import(packet_).answers, 1);
    const fs::path frozen = copy_of(bytes);
    fs::permissions(frozen, fs::perms::owner_read);
    CHECK_REFUSED(Packet(frozen, kAppend), "read-only");
  }

  void a_packet_survives_mail_and_a_torn_last_line() {
    say(packet_, 0, true);
    const std::string bytes = bytes_of(packet_);
    for (const std::string& changed :
         {"\xEF\xBB\xBF" + replace_all(bytes, "\n", "\r\n"), bytes.substr(0, bytes.size() - 1),
          bytes + "\n", bytes + "{\"che"}) {
      const fs::path copy = copy_of(changed);
      say(copy, 1, false);
      QCOMPARE(Packet(copy, kRead).answered(), 2);
    }
  }

  void a_full_disk_loses_nothing() {
    Packet packet(packet_, kAppend);
    const Answer answer{.id = packet.items()[0].id, .interpretable = true};
    CHECK_REFUSED(packet.record({answer, {.id = answer.id, .interpretable = false}}),
                  "two different answers");
    const std::string before = bytes_of(packet_);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{before.size() + 20, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const QString message = refusal([&] { packet.record({answer}); });
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK_CONTAINS(message, "cannot be written");
    QVERIFY(bytes_of(packet_) == before && packet.answered() == 0);
    QCOMPARE(packet.record({answer}), 1);
    fs::remove(packet_);
    CHECK_REFUSED(packet.record({{.id = answer.id, .interpretable = false}}), "has been deleted");
  }

  void two_hundred_kills_lose_no_confirmed_answer() {
    Random random(0);
    Index confirmed = 0;
    for (int round = 0; round < 200; ++round) {
      std::array<int, 2> pipe_ends{};
      QCOMPARE(pipe(pipe_ends.data()), 0);
      const Index stored = std::ssize(Packet(packet_, kRead).history());
      QVERIFY2(stored >= confirmed, qPrintable(QString("round %1").arg(round)));
      const pid_t rater = fork();
      if (rater == 0) {
        Packet packet(packet_, kAppend);
        for (Index n = stored; write(pipe_ends[1], &n, sizeof n) > 0; ++n)
          packet.record(
              {{.id = packet.items()[n % 6].id, .interpretable = true, .rule = std::to_string(n)}});
        _exit(1);
      }
      close(pipe_ends[1]);
      QVERIFY(read(pipe_ends[0], &confirmed, sizeof confirmed) > 0);
      usleep(random.below(1500));
      kill(rater, SIGKILL);
      waitpid(rater, nullptr, 0);
      while (read(pipe_ends[0], &confirmed, sizeof confirmed) > 0) {
      }
      close(pipe_ends[0]);
    }
    const Packet packet(packet_, kRead);
    QVERIFY(confirmed > 0 && std::ssize(packet.history()) >= confirmed);
    for (Index n = 0; n < confirmed; ++n) QCOMPARE(packet.history()[n].rule, std::to_string(n));
  }

  void files_of_format_1_open_whole() {
    const fs::path folder = sandbox_.copy_of("study");
    Study study(folder / "study_format_1.study", kAppend);
    QCOMPARE(study.import(folder / "packet_format_1.packet").answers, 1);
    const Report report = analyse(study);
    QVERIFY(study.plan().task == TaskKind::Spectrum && report.arms[0].share.n == 1 &&
            report.arms[1].counting_late.n == 1 && report.raters[0].by == "a script");
  }

  // The released program made the sample from that index: SoLU's spectrum, after the LayerNorm.
  void a_blind_study_of_format_1_is_drawn_alike_and_carried_on() {
    const fs::path old = sandbox_.copy_of("study") / "blind_format_1.study";
    Plan plan = Study(old).plan();
    QCOMPARE(plan.space, kAfterLnSpace);
    plan.arms[0].index = fixture("neurons/half_format_1.index");
    Sample again = draw_sample(plan);
    QVERIFY(again.items == Study(old).items());
    // Format 1 recorded neither of these.
    for (Secret& secret : again.key.items) {
      secret.one_token.reset();
      for (Drawn& drawn : secret.examples) drawn.rank = NAN;
    }
    QCOMPARE(to_text(to_json(again.key)), to_text(to_json(peek_at_key(old))));

    const std::string released = bytes_of(fixture("study/blind_format_1.study"));
    QVERIFY(bytes_of(old) == released);
    Study(old, kAppend).import(answer_all(old, 0, sandbox_.folder(), [](const Item& item) {
      return Answer{
          .interpretable = true, .rule = "any", .fits = std::vector(item.examples.size(), true)};
    }));
    QVERIFY(Study(old, kAppend).lock());
    QVERIFY(Study(old, kAppend).unblind());
    const Study finished(old);
    QVERIFY(bytes_of(old).starts_with(released) && analyse(finished).arms[0].share.yes == 3);
  }

  void a_study_of_format_2_opens() {
    const Study study(fixture("study/study_format_2.study"));
    QVERIFY(study.plan().space == "probe" && study.key().items.at(0).unit.space == "probe");
    QCOMPARE(analyse(study).arms[0].share.yes, 2);
    CHECK_REFUSED(Study(copy_of(replace_all(bytes_of(study.path()), "version\":2", "version\":4"))),
                  "of format 4");
  }

  void a_study_of_format_3_and_its_packet_open() {
    const fs::path folder = sandbox_.copy_of("study");
    Study study(folder / "study_format_3.study", kAppend);
    QCOMPARE(study.import(folder / "packet_format_2.packet").answers, 8);
    const Plan& plan = study.plan();
    QVERIFY(plan.shading == Shading::Peak && plan.arms[0].seeds() == 2 &&
            plan.arms[2].control == Control::RandomDirections && plan.treatment == "After");
    const Report report = analyse(study);
    QVERIFY(report.raters[0].checks_passed == 2 && report.raters[1].late == 8);
  }

  void the_commands_take_a_space() {
    const QString index = (sandbox_.folder() / "a.index").c_str();
    const QString model = fixture("models/lens_solu_old").c_str();
    QVERIFY(run({"scan", model, fixture("neurons/ids.jsonl").c_str(), "-o", index, "--space",
                 "head", "--space", "after_ln"})["spaces"] ==
            Json::parse(R"([{"key": "after_ln", "units": 40}, {"key": "head", "units": 6}])"));
    CHECK_CONTAINS(residua_with({"neuron", index, "1.2"}).err, "The index has no neurons");
    QCOMPARE(residua_with({"neuron", index, "1.2", "--head", "--space", "head"}).status, 2);
    for (const auto& [space, flag] :
         {std::pair("head", "--head"), std::pair("after_ln", "--after-ln")}) {
      run({"labels", index, "--space", space, "--neuron", "1.2", "--label", space});
      const Json shown = run({"neuron", index, "1.2", "--space", space});
      QVERIFY(shown["label"] == space && shown == run({"neuron", index, "1.2", flag}));
    }
    const QString study = (sandbox_.folder() / "heads.study").c_str();
    QVERIFY(run({"study", "new", study, "--arm", "a=" + index, "--rater", "Ann", "--neurons", "2",
                 "--space", "head"})["plan"]["space"] == "head");
    // A neuron that is zeroed after the LayerNorm leaves the others as they were, and so differs.
    const auto loss = [&](const char* spelling) {
      return run({"run", model, "--ids", "1 2 3 4", "--intervene", spelling})["loss"].get<float>();
    };
    QCOMPARE(loss("zero:neuron/0.3"), loss("zero:mlp0.3"));
    QCOMPARE(loss("zero:head/0.1"), loss("zero:0.1"));
    QVERIFY(loss("zero:after_ln/0.3") != loss("zero:mlp0.3"));
  }

  void the_commands_run_a_study_and_call_a_script_no_person() {
    const fs::path folder = sandbox_.folder();
    const QString study = (folder / "b.study").c_str();
    run({"study", "new", study, "--arm", QString("x@1M=") + index_.c_str(),
         QString("x@2.5m=") + relu_model(sandbox_).c_str(), "--rater", "=Ann", "Bo", "--rater",
         "Cy", "--neurons", "5"});
    const Json packets =
        run({"study", "packets", study, "-o", (folder / "out/").c_str()})["packets"];
    QCOMPARE(packets.size(), 3U);
    for (const Json& each : packets) {
      const QString packet = each["path"].get<std::string>().c_str();
      Json answers = Json::array();
      for (const Json items = run({"study", "items", packet})["items"]; const Json& item : items)
        answers.push_back(
            {{"id", item["id"]}, {"interpretable", each["rater"] != "Cy"}, {"rule", "=1+1"}});
      Json bad = answers;
      bad[9]["interpretable"] = "yes";
      CHECK_CONTAINS(
          residua_with({"study", "answer", packet, sandbox_.file("a.json", bad.dump()).c_str()})
              .err,
          "answer 10: 'interpretable' must be true or false");
      QVERIFY(run({"study", "answer", packet,
                   sandbox_.file("a.json", answers.dump()).c_str()})["recorded"] == 10);
      run({"study", "import", study, packet});
    }
    run({"study", "lock", study});
    QCOMPARE(residua_with({"study", "report", study}).status, 1);
    run({"study", "unblind", study});
    const Json report = run({"study", "report", study, "-o", (folder / "r.csv").c_str()});
    QVERIFY(report["arms"][1]["size"] == 2.5e6 && report["arms"][1]["n"] == 5 &&
            report["arms"][1]["yes"] == 5);
    CHECK_NEAR(report["arms"][1]["low"].get<float>(), 0.5655F, 1e-4);
    QVERIFY(report["raters"][0]["person"] == false);
    CHECK_CONTAINS(report["methods"].get<std::string>().c_str(), "These raters are not people");
    CHECK_CONTAINS(bytes_of(folder / "r.csv").c_str(), R"('=Ann,0,"a script",analysed,1,'=1+1)");
    run({"study", "report", study, "-o", (folder / "r.pdf").c_str()});
    QVERIFY(bytes_of(folder / "r.pdf").starts_with("%PDF"));
    QCOMPARE(residua_with({"study"}).status, 2);
  }
};

REGISTER_TEST(StudyFilesTest)
#include "study_files_test.moc"
