#include "ui/state/prompt_store.h"

#include "engine/analyses/run.h"
#include "ui/state/examples.h"

namespace residua::ui {

namespace {

// A trace this small is always kept, so that a breakdown needs no run of its own.
constexpr Index kSmallTrace = 32 << 20;

TokenFlowPtr flow_of(PromptRun run, const PromptInputs& inputs) {
  TokenFlowPtr flow = std::make_shared<const TokenFlow>(
      std::make_shared<const LabelledRun>(std::move(run), inputs));
  flow->widths();
  return flow;
}

// Turns named positions into numbers, and leaves out any intervention at a name that the prompt
// lacks.
std::vector<Intervention> placed_on(const Prompt& prompt, const std::vector<Intervention>& list,
                                    const TaskPtr& task) {
  const Index length = std::ssize(prompt.ids);
  NamedPositions named{{kEndPosition, length - 1}};
  for (const PromptPair& row : task ? std::span(task->rows) : std::span<const PromptPair>()) {
    if (row.clean.ids == prompt.ids) named = row.positions;
  }
  std::vector<Intervention> placed;
  for (const Intervention& each : list) {
    if (has_names(named, each.position_names)) placed.push_back(each.placed(named, length));
  }
  return placed;
}

}  // namespace

PromptStore::PromptStore(JobRunner& runner, ModelStore& models, std::uint64_t seed)
    : models_(models), interventions_{.seed = seed}, reading_(runner, Lane::Interactive) {
  pause_.setSingleShot(true);
  pause_.setInterval(50);
  connect(&pause_, &QTimer::timeout, this, &PromptStore::read);
  connect(&models, &ModelStore::current_changed, this, &PromptStore::follow_model);
  connect(this, &PromptStore::interventions_changed, this,
          &PromptStore::shown_interventions_changed);
}

void PromptStore::set_text(const QString& text) {
  if (text == text_) return;
  text_ = text;
  text_is_default_ = false;
  pause_.start();
  emit text_changed();
}

void PromptStore::restore_text(const QString& text, bool is_default) {
  set_text(text);
  text_is_default_ = is_default;
}

void PromptStore::set_answers(std::pair<std::string, std::string> answers) {
  if (answers == answers_) return;
  answers_ = std::move(answers);
  emit answers_changed();
}

void PromptStore::set_start_token(bool on) {
  if (on == std::exchange(start_token_, on)) return;
  read();
  emit start_token_changed();
}

void PromptStore::set_interventions(std::vector<Intervention> list) {
  interventions_.list = std::move(list);
  shows_before_ = false;
  emit interventions_changed();
  read();
}

void PromptStore::toggle(const Intervention& intervention) {
  std::vector<Intervention> list = interventions_.list;
  if (std::erase(list, intervention) == 0) list.push_back(intervention);
  set_interventions(std::move(list));
}

Interventions PromptStore::shown_interventions() const {
  Interventions shown = interventions_;
  if (shows_before_) shown.list.clear();
  return shown;
}

void PromptStore::set_task(TaskPtr task) {
  const auto has_names = [](const Intervention& each) { return !each.position_names.empty(); };
  task_ = std::move(task);
  if (std::ranges::any_of(interventions_.list, has_names)) read();
}

void PromptStore::set_reference(const QString& text) {
  reference_ = text;
  pause_.start();
}

void PromptStore::set_folded(bool folded) {
  if (folded == std::exchange(interventions_.folded, folded) || interventions_.list.empty()) return;
  emit shown_interventions_changed();
  read();
}

void PromptStore::show_before(bool before) {
  if (before == std::exchange(shows_before_, before)) return;
  emit shown_interventions_changed();
  emit reading_.changed();
}

void PromptStore::keep_trace() {
  if (!std::exchange(keeps_trace_, true)) read();
}

TokenFlowPtr PromptStore::flow(bool before) const {
  const auto& reading = reading_.value();
  return !reading ? nullptr : before || shows_before_ ? reading->before : reading->after;
}

RunPtr PromptStore::intervened() const {
  const auto& reading = reading_.value();
  return reading && reading->after != reading->before ? reading->after->run() : nullptr;
}

void PromptStore::follow_model() {
  reading_.set(nullptr);
  interventions_.list.clear();
  keeps_trace_ = false;
  emit interventions_changed();
  if (text_is_default_ && models_.current()) {
    text_ = first_prompt(*models_.current()->model);
    emit text_changed();
  }
  read();
}

void PromptStore::read() {
  pause_.stop();
  const ModelPtr open = models_.current();
  if (!open) return;
  const PromptRequest request{.text = text_.toStdString(),
                              .start_token = start_token_,
                              .limit = std::min(open->architecture().n_ctx, kMaxTokens),
                              .truncate = true};
  const TokenFlowPtr last = reading_.value() ? reading_.value()->before : nullptr;
  reading_.compute(
      "Reading the prompt",
      [open, request, last = std::weak_ptr(last), traces = keeps_trace_, asked = interventions_,
       rows = task_, reference = reference_.toStdString()](const Task& task) {
        const Architecture& a = open->architecture();
        const Vocabulary& vocabulary = open->model->vocabulary;
        PromptRunRequest wanted{.prompt = vocabulary.encode(request),
                                .attention_layers = a.n_layers,
                                .losses = true,
                                .top_k = RunAnalysis{}.top};
        wanted.traced =
            traces || std::ssize(wanted.prompt.ids) * a.n_layers * a.d_model * 12 <= kSmallTrace;
        PromptInputs inputs{.text = request.text, .no_bos = !request.start_token};
        if (wanted.prompt.cut > 0) inputs.max_tokens = request.limit;
        TokenFlowPtr before = last.lock();
        if (!before || before->run()->inputs != inputs || before->run()->traced != wanted.traced) {
          before = flow_of(before ? run_prompt_after(*before->run(), wanted, task)
                                  : run_prompt(open->model, wanted, task),
                           inputs);
        }
        Interventions changes = asked;
        changes.list = placed_on(wanted.prompt, asked.list, rows);
        if (changes.list.empty()) return Reading{before, before};
        if (changes.uses_reference() && !reference.empty()) {
          PromptRequest own = request;
          own.text = inputs.reference = reference;
          changes.reference = vocabulary.encode(own);
        }
        inputs.interventions = spell_briefly(changes.list, a);
        return Reading{before, flow_of(intervene(before->run(), wanted, changes, task), inputs)};
      });
}

std::optional<std::pair<int, int>> PromptStore::span_of(Index position) const {
  const RunPtr current = run();
  if (!current || position >= current->length() || qt(*current->inputs.text) != text_) return {};
  const std::string_view bytes = *current->inputs.text;
  auto [begin, end] = current->prompt.ranges[position];
  if (begin == end) return {};
  const auto inside_character = [&](std::size_t at) {
    return at < bytes.size() && (bytes[at] & 0xC0) == 0x80;
  };
  while (inside_character(begin)) --begin;
  while (inside_character(end)) ++end;
  return std::pair<int, int>(qt(bytes.substr(0, begin)).size(), qt(bytes.substr(0, end)).size());
}

}  // namespace residua::ui
