#pragma once

#include <QTextBrowser>
#include <vector>

namespace residua::ui {

struct ManualPage {
  QString path;  ///< As in the source: "docs/tour.md".
  QString title;
};

/// The README and the pages of docs/, which are built into the program, in the order to read them.
std::vector<ManualPage> manual_pages();

/// Shows one page of the manual. It follows no link by itself, and reads only built-in files.
class ManualView : public QTextBrowser {
  Q_OBJECT

 public:
  ManualView();

  /// Shows a page, at the heading that follows any "#". False if the page or the heading is
  /// missing.
  bool show_address(const QString& address);
  const QString& page() const { return page_; }
  /// Where a relative link on this page leads.
  QString address_of(const QUrl& link) const;

 protected:
  QVariant loadResource(int type, const QUrl& name) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void lay_out(const QString& markdown);
  void fit_images();

  QString page_;
};

}  // namespace residua::ui
