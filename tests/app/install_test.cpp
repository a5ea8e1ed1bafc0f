#include <QProcess>
#include <QXmlStreamReader>

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class InstallTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  fs::path prefix_;

  QString output_of(const QString& script) {
    QProcess shell;
    shell.setWorkingDirectory(prefix_.c_str());
    shell.start("bash", {"-ec", "PATH=\"$PWD/bin:$PATH\"; " + script});
    shell.waitForFinished(-1);
    return shell.exitCode() == 0 ? shell.readAllStandardOutput()
                                 : "Failed: " + shell.readAllStandardError();
  }

  QString completions(const QString& words) {
    return output_of(
        ". share/bash-completion/completions/residua; COMP_WORDS=(residua " + words +
        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _residua || true; echo -n ${COMPREPLY[@]}");
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase() {
    const fs::path first = sandbox_.folder();
    const fs::path build = fs::path(program().toStdString()).parent_path();
    QProcess cmake;
    cmake.start(CMAKE_PROGRAM, {"--install", build.c_str(), "--prefix", first.c_str()});
    QVERIFY(cmake.waitForFinished(-1) && cmake.exitCode() == 0);
    prefix_ = sandbox_.folder() / "moved here";
    fs::rename(first, prefix_);
  }

  void a_moved_installation_uses_its_own_models() {
    CHECK_CONTAINS(output_of("residua info tiny-attn-2l --json"),
                   (prefix_ / "share/residua/models").c_str());
    CHECK_CONTAINS(output_of("residua eigen tiny-attn-1l -o a.pdf; head -c 5 a.pdf"), "%PDF-");
  }

  // The program itself, and not the shell, is the one to miss the text.
  void the_script_that_redraws_figures_finds_the_program() {
    CHECK_CONTAINS(output_of("PATH=/usr/bin:/bin CORPUS=absent.txt "
                             "share/residua/recipes/redraw-figures figures"),
                   "Failed: residua: absent.txt");
  }

  void the_manual_page_has_each_command_and_its_options() {
    const QString page = output_of("residua --man");
    for (const char* part : {".TH RESIDUA", "residua study report", R"(\-\-shared\-range)"})
      CHECK_CONTAINS(page, part);
    QCOMPARE(page.count(R"(\-\-threads)"), 1);
  }

  void the_shell_completes_commands_options_and_choices() {
    QCOMPARE(completions("skip"), "skip-trigrams");
    QCOMPARE(completions("study unb"), "unblind");
    QCOMPARE(completions("heads tiny-s"), "tiny-solu");
    QCOMPARE(completions("eigen gpt2 --circ"), "--circuit");
    QCOMPARE(completions("eigen gpt2 --circuit f"), "full-ov");
  }

  void the_desktop_entry_opens_each_file_type() {
    const QString entry = bytes_of(prefix_ / "share/applications/residua.desktop").c_str();
    QVERIFY(is_file(prefix_ / "share/icons/hicolor/scalable/apps/residua.svg"));
    QXmlStreamReader xml(
        QByteArray::fromStdString(bytes_of(prefix_ / "share/mime/packages/residua.xml")));
    int types = 0;
    while (!xml.atEnd()) {
      if (xml.readNext() != QXmlStreamReader::StartElement || xml.name() != u"mime-type") continue;
      CHECK_CONTAINS(entry, xml.attributes().value("type").toString() + ";");
      ++types;
    }
    QVERIFY(!xml.hasError() && types == 4);
  }
};

REGISTER_TEST(InstallTest)
#include "install_test.moc"
