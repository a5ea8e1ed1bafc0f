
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
    grid->addWidget(make_term("Composition", Definition::Composition), 0, 0);
    for (int col = 0; col < 3; ++col)
      grid->addWidget(make_label(label_of(kCompositionKinds.at(col)), "muted"), 0, col + 1,
                      Qt::AlignHCenter);
    for (int row = 0; row < 2; ++row) {
      QLabel* name = make_label(row == 0 ? "Reads from" : "Is read by", "hint");
      name->setIndent(1);
      grid->addWidget(name, row + 1, 0);
      for (int col = 0; col < 3; ++col) {
        Link& link = links_[row][col];
        link.button = make_button({}, "partner");
        on_click(link.button, this, [this, &link] {
          bench_.navigator.pick(Target(link.pair), Gesture::Click);
          bench_.navigator.go_to(Page::Composition);
        });
        grid->addWidget(link.button, row + 1, col + 1);
        grid->setColumnStretch(col + 1, 1);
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

  // Each link is to the strongest partner of its kind.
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

        link.button->setEnabled(!best.empty());
        link.button->setText("–");
        link.button->setAccessibleName({});
        link.button->setToolTip({});
        if (best.empty()) continue;
        const QString letter = QString(key_of(kCompositionKinds.at(kind))).toUpper();
        link.pair = {.head = row == 0 ? *head : best[0].head,
                     .partner = row == 0 ? best[0].head : *head};
        link.button->setText(qt(best[0].head.label()));
        link.button->setAccessibleName(letter + " " + link.button->text());
        link.button->setToolTip("The " + letter + "-composition score is " +
                                decimal(best[0].score, 4) +
                                " above the random baseline. Click to see the pair.");
      }
    }
  }

  Workbench& bench_;
  std::array<std::array<Link, 3>, 2> links_;
};

}  // namespace

QWidget* make_partner_links(Workbench& bench) { return new PartnerLinks(bench); }

}  // namespace residua::ui
