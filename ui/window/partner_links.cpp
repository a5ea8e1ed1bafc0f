#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

/// The selected head's strongest inputs and readers, each a link.
class PartnerLinks final : public QWidget {
 public:
  explicit PartnerLinks(Workbench& bench) : bench_(bench) {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setSpacing(0);
    for (int row = 0; row < 2; ++row) {
      grid->addWidget(make_label(row == 0 ? "Reads" : "Read by", "muted"), row, 0);
      grid->setRowMinimumHeight(row, 19);
      for (int col = 0; col < 3; ++col) {
        Link& link = links_[row][col];
        link.button = make_button({}, "link");
        on_click(link.button, this, [this, &link] {
          bench_.navigator.pick(Target(link.pair), Gesture::Click);
          bench_.navigator.go_to(Page::Composition);
        });
        grid->addWidget(link.button, row, col + 1);
        grid->setColumnMinimumWidth(col + 1, 57);
      }
    }
    connect(&bench.navigator, &Navigator::moved, this, &PartnerLinks::refresh);
    connect(&bench.circuits.summary(), &Job::changed, this, &PartnerLinks::refresh);
    refresh();
  }

 private:
  struct Link {
    QPushButton* button = nullptr;
    Target pair;
  };

  // The strongest of each kind.
  void refresh() {
    const auto& summary = bench_.circuits.summary().value();
    const std::optional<HeadId> head = bench_.navigator.place().head;
    const bool known =
        summary && head && summary->ov.find(*head) != nullptr && !summary->maps.empty();
    for (const int row : {0, 1}) {
      for (int kind = 0; kind < 3; ++kind) {
        Link& link = links_[row][kind];
        const std::vector<Partner> best = !known     ? std::vector<Partner>()
                                          : row == 0 ? summary->maps[kind].read_by(*head, 1)
                                                     : summary->maps[kind].readers_of(*head, 1);
        link.button->setVisible(!best.empty() || (known && kind == 0));
        link.button->setEnabled(!best.empty());
        link.button->setText("none");
        link.button->setToolTip({});
        if (best.empty()) continue;
        const QString letter = QString(key_of(kCompositionKinds.at(kind))).toUpper();
        link.pair = {.head = row == 0 ? *head : best[0].head,
                     .partner = row == 0 ? best[0].head : *head};
        link.button->setText(letter + " " + qt(best[0].head.name()));
        link.button->setToolTip(letter + "-composition " + decimal(best[0].score, 4) +
                                " above the baseline");
      }
    }
  }

  Workbench& bench_;
  std::array<std::array<Link, 3>, 2> links_;
};

}  // namespace

QWidget* make_partner_links(Workbench& bench) { return new PartnerLinks(bench); }

}  // namespace residua::ui
