#include "ui/pages/welcome_page.h"

#include "engine/checkpoint/bundled.h"
#include "engine/core/strings.h"
#include "ui/pages/study/parts.h"
#include "ui/state/examples.h"
#include "ui/state/recent_models.h"

namespace residua::ui {
namespace {

constexpr std::size_t kListed = 5;

// A button with a name, and a quieter line after it.
QPushButton* make_entry(const QString& name, const QString& detail) {
  QPushButton* entry = make_button({}, "entry");
  entry->setAccessibleName(name);
  entry->setCursor(Qt::PointingHandCursor);
  entry->setLayout(make_column(0, {new ElidedLabel("link", name), new ElidedLabel("hint", detail)},
                               {8, 4, 8, 4}));
  entry->setFixedHeight(42);
  return entry;
}

QWidget* make_list_card(QLabel* title, QLayout* entries) {
  title->setIndent(8);
  return make_card(make_column(6, {title, entries, Stretch{}}, 10));
}

}  // namespace

WelcomePage::WelcomePage(Workbench& bench) : bench_(bench) {
  auto* logo = new QLabel;
  logo->setPixmap(bench.appearance.icon("logo").pixmap(52));
  QVBoxLayout* words =
      make_column(0, {make_label("Residua", "display"),
                      make_label("Look inside a transformer language model.", "muted")});
  QHBoxLayout* heading = make_row(14, {logo, {words, 1}});

  QHBoxLayout* lists =
      make_row(12, {{make_list_card(recent_title_, recent_), 1}, {make_examples_card(), 1}});

  QWidget* content = make_box(make_column(
      12,
      {Stretch{2}, heading, make_open_card(), lists, make_other_jobs(),
       make_paragraph("Residua follows two papers by Elhage and others: “A Mathematical Framework "
                      "for Transformer Circuits” (2021) and “Softmax Linear Units” (2022).",
                      "hint"),
       Stretch{3}}));
  content->setMaximumWidth(980);
  QHBoxLayout* centred = make_row(0, {Stretch{}, {content, 100}, Stretch{}}, 8);
  setLayout(make_column(0, {make_scroll_area(make_box(centred))}));
}

QWidget* WelcomePage::make_open_card() {
  QPushButton* open = make_button("Open", "primary");
  const auto open_named = [this] {
    const QString name = name_->text().trimmed();
    name.isEmpty() ? name_->setFocus() : bench_.models.open({name.toStdString()});
  };
  on_click(open, this, open_named);
  connect(name_, &QLineEdit::returnPressed, this, open_named);
  QHBoxLayout* named = make_row(8, {{labelled(name_, "Name"), 1}, open});

  QPushButton* folder = make_button("Open a folder…");
  QPushButton* file = make_button("Open a weights file…");
  on_click(folder, this, &WelcomePage::folder_wanted);
  on_click(file, this, &WelcomePage::file_wanted);
  QHBoxLayout* local = make_row(
      8, {folder, file, {new ElidedLabel("muted", "You can also drop either on this window."), 1}});

  return make_card(make_column(10, {make_label("Open a model", "title"), named, local}, 18));
}

QWidget* WelcomePage::make_examples_card() {
  QVBoxLayout* entries = make_column(0);
  for (const Example& example : examples()) {
    QPushButton* entry = make_entry(example.name, example.shows);
    on_click(entry, this, [this, &example] {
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
  if (!bench_.study.is_busy()) bench_.study.try_out(study::Trial::ToRate);
}

QLayout* WelcomePage::make_other_jobs() {
  QHBoxLayout* row = make_row(12);
  const auto add = [&](const QString& name, const QString& detail,
                       const std::function<void()>& action) {
    QPushButton* entry = make_entry(name, detail);
    on_click(entry, this, action);
    row->addWidget(make_card(make_column(0, {entry}, 6)), 1);
  };
  const auto go_to = [this](Page page) {
    bench_.navigator.go_to(page);
    emit dismissed();
  };
  add("Take the tour", "See the three main jobs.", [this] { emit tour_wanted(); });
  add("Try a study", "It takes five minutes.", [this] { try_a_study(); });
  add("Run a blinded study", "Compare your own models.", [go_to] { go_to(Page::Study); });
  add("Rate a packet…", "Open one sent to you.", [this] { ask_for_study(bench_, window()); });
  add("Train a model", "Watch its heads form.", [go_to] { go_to(Page::Training); });
  return row;
}

void WelcomePage::list_recent() {
  std::vector<std::pair<OpenRequest, QString>> listed;
  for (const OpenRequest& source : recent_models()) {
    listed.emplace_back(source, source.model.starts_with('/') ? qt(printable(source.model))
                                : bundled_model(source.model) ? "It comes with Residua."
                                                              : "It is from Hugging Face.");
  }
  recent_title_->setText(listed.empty() ? "Good first models" : "Recent");
  if (listed.empty()) {
    listed = {{{"tiny-attn-2l"}, "It comes with Residua, and has two layers and induction heads."},
              {{"gpt2"}, "The most studied model has 12 layers, and is a 548 MB download."},
              {{"distilgpt2"}, "It is half as deep as GPT-2, and is 353 MB."},
              {{"EleutherAI/pythia-70m"}, "It has rotary positions, and is 166 MB."},
              {{"HuggingFaceTB/SmolLM2-135M-Instruct"},
               "It is a small Llama-style chat model of 269 MB."}};
  }
  listed.resize(std::min(listed.size(), kListed));
  clear_layout(recent_);
  for (const auto& [source, detail] : listed) {
    QPushButton* entry = make_entry(short_name(source), detail);
    on_click(entry, this, [this, chosen = source] { bench_.models.open(chosen); });
    recent_->addWidget(entry);
  }
}

void WelcomePage::showEvent(QShowEvent*) { list_recent(); }

void WelcomePage::focus_name_field() {
  name_->setFocus();
  name_->selectAll();
}

}  // namespace residua::ui
