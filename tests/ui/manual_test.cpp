#include <QDesktopServices>
#include <QRegularExpression>
#include <QTextBlock>

#include "tests/support/checks.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"
#include "ui/panels/figure_panel.h"
#include "ui/widgets/manual_view.h"
#include "ui/widgets/manual_window.h"

using namespace residua;
using namespace residua::test;
using namespace residua::ui;

class ManualTest : public QObject {
  Q_OBJECT

  QList<QUrl> opened_;

  static QString top_line(const ManualView& view) {
    return view.cursorForPosition({40, 20}).block().text();
  }

 public:
  explicit ManualTest(Sandbox&) {}

 public slots:
  void open_in_browser(const QUrl& link) { opened_ << link; }

 private slots:
  void every_definition_is_a_heading_of_the_manual() {
    ManualView view;
    for (const Choice<Definition>& each : kChoices<Definition>)
      QVERIFY2(view.show_address(QString(kDefinitionsPage) + "#" + each.key), each.key);
    QVERIFY(!view.show_address(QString(kDefinitionsPage) + "#no-such-heading"));
    QVERIFY(view.show_address(kFirstManualPage));
  }

  void every_link_between_pages_and_every_picture_is_built_in() {
    ManualView view;
    std::map<QString, QString> targets;  // and a page that links to each
    for (const ManualPage& page : manual_pages()) {
      QVERIFY2(view.show_address(page.path) && !page.title.isEmpty(), qPrintable(page.path));
      for (const QTextFormat& format : view.document()->allFormats()) {
        const QUrl link = format.toCharFormat().anchorHref();
        if (link.isRelative() && !link.isEmpty() &&
            view.address_of(link).section('#', 0, 0).contains(
                QRegularExpression(R"(^(docs/.*|README)\.md$)")))
          targets[view.address_of(link)] = page.path;
        if (const QString picture = format.toImageFormat().name(); format.isImageFormat())
          QVERIFY2(QFile::exists(":/manual/" + view.address_of(picture)), qPrintable(picture));
      }
    }
    QVERIFY(targets.size() > 20);
    QStringList broken;
    for (const auto& [address, from] : targets) {
      if (!view.show_address(address)) broken << from + " → " + address;
    }
    QVERIFY2(broken.isEmpty(), qPrintable(broken.join("\n")));
  }

  void every_figure_has_a_definition_and_opens_it() {
    WindowDriver user;
    for (const QWidget* widget : QApplication::allWidgets()) {
      // The panels that only list the prompt's tokens show no quantity.
      if (qobject_cast<const FigurePanel*>(widget) == nullptr ||
          QStringList{"Tokens of the prompt", "Positions"}.contains(widget->accessibleName()))
        continue;
      QVERIFY2(!widget->findChild<DefinitionButton*>()->isHidden(),
               qPrintable(widget->accessibleName()));
    }
    user.open("tiny-attn-2l");
    user.press("Attribution page");
    user.press("Logit lens");
    user.find<FigurePanel>("Logit lens").findChild<DefinitionButton*>()->click();
    user.settle();
    auto& view = user.find<ManualView>("Manual");
    QCOMPARE(top_line(view), "Logit lens");
    user.press("Full OV positivity");
    QCOMPARE(top_line(view), "Eigenvalue positivity");
    emit view.anchorClicked(QUrl("tour.md#keys"));
    QCOMPARE(view.page(), "docs/tour.md");
    user.press("Back");
    QCOMPARE(top_line(view), "Eigenvalue positivity");
  }

  void a_remote_link_is_opened_only_when_the_user_agrees() {
    QDesktopServices::setUrlHandler("https", this, "open_in_browser");
    WindowDriver user;
    show_manual(&user.window, kDefinitionsPage);
    const QUrl link("https://example.invalid/paper");
    emit user.find<ManualView>("Manual").anchorClicked(link);
    CHECK_CONTAINS(user.shown_text(), link.toString());
    QVERIFY(opened_.isEmpty());
    user.press("Open the link");
    QCOMPARE(opened_, QList{link});
    QDesktopServices::unsetUrlHandler("https");
  }
};

REGISTER_WINDOW_TEST(ManualTest)
#include "manual_test.moc"
