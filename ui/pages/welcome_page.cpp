#include "ui/pages/welcome_page.h"

#include <QLineEdit>
#include <QScrollArea>

#include "engine/checkpoint/bundled.h"
#include "engine/core/strings.h"
#include "ui/pages/study/study_page.h"
#include "ui/pages/study/study_wizard.h"
#include "ui/state/examples.h"
#include "ui/state/recent_models.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

constexpr std::size_t kListed = 5;

// A button with a name, and a quieter line after it.
QPushButton* make_entry(const QString& name, const QString& detail) {
  QPushButton* entry = make_button({}, "entry");
  entry->setAccessibleName(name);
  entry->setCursor(Qt::PointingHandCursor);
  QVBoxLayout* lines = make_column(0);
  lines->setContentsMargins(8, 4, 8, 4);
  lines->addWidget(new ElidedLabel("link", name));
  lines->addWidget(new ElidedLabel("hint", detail));
  entry->setLayout(lines);
  entry->setFixedHeight(42);
  return entry;
}

QWidget* make_list_card(QLabel* title, QLayout* entries) {
  title->setIndent(8);
  QVBoxLayout* column = make_column(6, 10);
  column->addWidget(title);
  column->addLayout(entries);
  column->addStretch();
  QFrame* card = make_card();
  card->setLayout(column);
  return card;
}

}  // namespace

WelcomePage::WelcomePage(Workbench& bench)
    : bench_(bench),
      name_(new QLineEdit),
      recent_title_(make_label({}, "title")),
      recent_(make_column(0)) {
  auto* logo = new QLabel;
  logo->setPixmap(bench.appearance.icon("logo").pixmap(52));
  QVBoxLayout* words = make_column(0);
  words->addWidget(make_label("Residua", "display"));
  words->addWidget(make_label("Look inside a transformer language model.", "muted"));
  QHBoxLayout* heading = make_row(14);
  heading->addWidget(logo);
  heading->addLayout(words, 1);

  QHBoxLayout* lists = make_row(12);
  lists->addWidget(make_list_card(recent_title_, recent_), 1);
  lists->addWidget(make_examples_card(), 1);

  QVBoxLayout* column = make_column(12);
  column->addStretch(2);
  column->addLayout(heading);
  column->addSpacing(8);
  column->addWidget(make_open_card());
  column->addLayout(lists);
  column->addLayout(make_other_jobs());
  column->addStretch(3);
  auto* content = new QWidget;
  content->setLayout(column);
  content->setMaximumWidth(860);
  QHBoxLayout* centred = make_row(0, 8);
  centred->addStretch();
  centred->addWidget(content, 100);
  centred->addStretch();
  auto* scroll = new QScrollArea;
  scroll->setFrameShape(QFrame::NoFrame);
  scroll->setFocusPolicy(Qt::NoFocus);
  scroll->setWidgetResizable(true);
  scroll->setWidget(new QWidget);
  scroll->widget()->setLayout(centred);
  setLayout(make_column(0));
  layout()->addWidget(scroll);
}

QWidget* WelcomePage::make_open_card() {
  name_->setAccessibleName("Model name");
  name_->setPlaceholderText(
      "A Hugging Face name, such as gpt2 or EleutherAI/pythia-70m, or a path");
  QPushButton* open = make_button("Open", "primary");
  const auto open_named = [this] {
    const QString name = name_->text().trimmed();
    name.isEmpty() ? name_->setFocus() : bench_.models.open({name.toStdString()});
  };
  connect(open, &QPushButton::clicked, this, open_named);
  connect(name_, &QLineEdit::returnPressed, this, open_named);
  QHBoxLayout* named = make_row(8);
  named->addWidget(name_, 1);
  named->addWidget(open);

  QPushButton* folder = make_button("Open a folder…");
  QPushButton* file = make_button("Open a weights file…");
  connect(folder, &QPushButton::clicked, this, &WelcomePage::folder_wanted);
  connect(file, &QPushButton::clicked, this, &WelcomePage::file_wanted);
  QHBoxLayout* local = make_row(8);
  local->addWidget(folder);
  local->addWidget(file);
  local->addWidget(new ElidedLabel("muted", "or drop either on this window"), 1);

  QVBoxLayout* column = make_column(10, 18);
  column->addWidget(make_label("Open a model", "title"));
  column->addLayout(named);
  column->addLayout(local);
  QFrame* card = make_card();
  card->setLayout(column);
  return card;
}

QWidget* WelcomePage::make_examples_card() {
  QVBoxLayout* entries = make_column(0);
  for (const Example& example : examples()) {
    QPushButton* entry = make_entry(example.name, example.shows);
    connect(entry, &QPushButton::clicked, this, [this, &example] {
      bench_.prompt.set_text(example.text);
      if (bench_.models.current())
        emit dismissed();
      else if (bench_.models.opening().state() != Job::State::Running)
        bench_.models.open({"gpt2"});
    });
    entries->addWidget(entry);
  }
  QLabel* title = make_label("Try a prompt on GPT-2", "title");
  connect(&bench_.models, &ModelStore::current_changed, title, [this, title] {
    title->setText(bench_.models.current() ? "Try a prompt" : "Try a prompt on GPT-2");
  });
  return make_list_card(title, entries);
}

void WelcomePage::try_a_study() {
  bench_.navigator.go_to(Page::Study);
  emit dismissed();
  auto* wizard = new StudyWizard(bench_, window());
  wizard->propose(
      {.arms = {{"GELU", "tiny-gelu"}, {"SoLU", "tiny-solu"}, {"GELU+LN", "tiny-gelu-ln"}},
       .raters = {"Me"},
       .neurons = 10},
      text_on_this_machine(), 300'000);
  wizard->open();
}

QLayout* WelcomePage::make_other_jobs() {
  QHBoxLayout* row = make_row(12);
  const auto add = [&](const QString& name, const QString& detail,
                       const std::function<void()>& action) {
    QPushButton* entry = make_entry(name, detail);
    connect(entry, &QPushButton::clicked, this, action);
    QFrame* card = make_card();
    card->setLayout(make_column(0, 6));
    card->layout()->addWidget(entry);
    row->addWidget(card, 1);
  };
  const auto go_to = [this](Page page) {
    bench_.navigator.go_to(page);
    emit dismissed();
  };
  add("Take the tour", "Of both papers", [this] { emit tour_wanted(); });
  add("Try a study", "On bundled models", [this] { try_a_study(); });
  add("Run a blinded study", "On your own models", [go_to] { go_to(Page::Study); });
  add("Rate a packet…", "If you were sent one", [this] { ask_for_study(bench_, window()); });
  add("Train a model", "Watch its heads form", [go_to] { go_to(Page::Training); });
  return row;
}

void WelcomePage::list_recent() {
  std::vector<std::pair<OpenRequest, QString>> listed;
  for (const OpenRequest& source : recent_models()) {
    listed.emplace_back(source, source.model.starts_with('/') ? qt(printable(source.model))
                                : bundled_model(source.model) ? "Comes with Residua"
                                                              : "From Hugging Face");
  }
  recent_title_->setText(listed.empty() ? "Good first models" : "Recent");
  if (listed.empty()) {
    listed = {{{"tiny-attn-2l"}, "Comes with Residua: two layers, and an induction head"},
              {{"gpt2"}, "The most studied model: 12 layers, a 548 MB download"},
              {{"distilgpt2"}, "Half as deep: 353 MB"},
              {{"EleutherAI/pythia-70m"}, "Rotary positions: 166 MB"},
              {{"HuggingFaceTB/SmolLM2-135M-Instruct"}, "A small Llama: 269 MB"}};
  }
  listed.resize(std::min(listed.size(), kListed));
  clear_layout(recent_);
  for (const auto& [source, detail] : listed) {
    QPushButton* entry = make_entry(short_name(source), detail);
    connect(entry, &QPushButton::clicked, this,
            [this, chosen = source] { bench_.models.open(chosen); });
    recent_->addWidget(entry);
  }
}

void WelcomePage::showEvent(QShowEvent*) { list_recent(); }

void WelcomePage::focus_name_field() {
  name_->setFocus();
  name_->selectAll();
}

}  // namespace residua::ui
