#include "engine/core/atomic_file.h"

#include <QProcess>

#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/scratch_files.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class AtomicFileTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void a_file_keeps_its_mode() {
    const fs::path path = sandbox_.file("a.csv", "old");
    for (const auto mode : {fs::perms{0600}, fs::perms{0664}}) {
      fs::permissions(path, mode);
      write_atomically(path, "new");
      QVERIFY(fs::status(path).permissions() == mode && bytes_of(path) == "new");
    }
  }

  void links_are_followed_even_to_a_file_that_is_not_there_yet() {
    const fs::path folder = sandbox_.folder();
    fs::create_directory(folder / "paper");
    fs::create_symlink("paper/a.svg", folder / "second");
    fs::create_symlink("second", folder / "first");
    for (const char* text : {"made", "replaced"}) {
      write_atomically(folder / "first", text);
      QVERIFY(fs::is_symlink(folder / "first") && bytes_of(folder / "paper/a.svg") == text);
    }
    fs::create_symlink("circle", folder / "circle");
    CHECK_REFUSED(write_atomically(folder / "circle", ""), "in a circle");
  }

  void read_only_and_special_files_are_left_alone() {
    const fs::path path = sandbox_.file("a.csv", "old");
    fs::permissions(path, fs::perms{0444});
    CHECK_REFUSED(write_atomically(path, "new"), "a.csv: it is read-only");
    QCOMPARE(bytes_of(path), "old");
    const fs::path pipe = sandbox_.folder() / "pipe";
    QCOMPARE(mkfifo(pipe.c_str(), 0600), 0);
    CHECK_REFUSED(write_atomically(pipe, "new"), "it is a pipe");
    QVERIFY(fs::is_fifo(pipe));
  }

  void only_the_drafts_of_dead_processes_are_swept() {
    const fs::path folder = sandbox_.folder();
    QProcess ended;
    ended.start("true", QStringList());
    const std::string dead = "-" + std::to_string(ended.processId()) + "-";
    QVERIFY(ended.waitForFinished());
    const std::string living = ScratchName{".residua-", ".tmp"}.fresh();
    const std::string abandoned = replace_all(living, "-" + std::to_string(getpid()) + "-", dead);
    for (const std::string& name : {living, abandoned, std::string(".residua-far-1-0.tmp"),
                                    std::string(".residua-old-1-0.tmp")})
      fs::copy(sandbox_.file("empty", ""), folder / name);
    fs::last_write_time(folder / ".residua-old-1-0.tmp",
                        fs::file_time_type::clock::now() - std::chrono::days(2));
    {
      const Draft given_up(folder / "b", Draft::Name::Hidden);
    }
    const std::vector<std::string> left = list_folder(folder);
    QCOMPARE(std::set(left.begin(), left.end()),
             (std::set<std::string>{living, ".residua-far-1-0.tmp"}));
  }

  void a_claimed_name_that_another_has_written_is_refused() {
    for (const bool existed : {false, true}) {
      const fs::path path = existed ? sandbox_.file("a", "old") : sandbox_.folder() / "a";
      const OutputClaim claim(path);
      if (existed) write_atomically(path, "ours, the first time");
      fs::rename(sandbox_.file("other", "theirs"), path);
      CHECK_REFUSED(write_atomically(path, "ours"), "another program wrote it meanwhile");
      QCOMPARE(bytes_of(path), "theirs");
      QCOMPARE(list_folder(path.parent_path()).size(), 1U);
    }
  }
};

REGISTER_TEST(AtomicFileTest)
#include "atomic_file_test.moc"
