#include <fmt/format.h>

#include "app/command.h"
#include "engine/analyses/request/unit_options.h"
#include "engine/analyses/study_report.h"
#include "engine/study/scan_arms.h"
#include "engine/units/scan/scan.h"

namespace residua::app {
namespace {

using study::Study;
constexpr auto kAppend = study::Journal::Access::Append;

void print_status(Context& context, const Study& study, const Json& more = Json::object()) {
  Json json = study::status_json(study);
  json.update(more);
  context.print(provenance_of(study), json,
                to_text(study::progress_table(study)) +
                    (!study.unblinded().empty() ? "Unblinded at " + study.unblinded()
                     : !study.locked().empty()  ? "Blind, and locked at " + study.locked()
                                                : "Blind, and open for answers") +
                    ".\n");
}

void list_study(Parameters& p, std::string& file) {
  p("study", file, "The study's file").argument("STUDY").input();
}

void list_packet(Parameters& p, std::string& file) {
  p("packet", file, "A rater's packet").argument("PACKET").input();
}

struct NewStudy {
  static constexpr About about{"study new", "Freeze a plan and draw its neurons", kReadsFiles,
                               kWritesNothing};

  std::string file;
  study::Plan plan;
  std::vector<std::string> arms;
  std::string task = "rating";
  std::optional<Index> overlap;
  std::string layers;
  std::string like_training;
  CorpusRequest corpus;
  std::optional<Index> max_tokens;

  void parameters(Parameters& p) {
    list_study(p, file);
    p("arm", arms, "An arm. NAME@125M gives it a size; a model in place of an index is scanned")
        .shown_as("NAME=INDEX")
        .several()
        .required();
    p("rater", plan.raters, "A rater").shown_as("NAME").several().required();
    p("neurons", plan.neurons, "For each arm").range(1, study::kMostItems);
    Parameter& tasks = p("task", task, "What raters do");
    for (const std::string& name : study::task_names()) tasks.options.push_back({name});
    p("overlap", overlap, "Raters for each neuron (default: all)").range(1, 1'000'000);
    p("layers", layers, "To sample from (default: all that were scanned)").shown_as("0,3-5");
    list_space(p, plan.space);
    p("dead-below", plan.least_windows, "Exclude neurons that are positive in fewer windows")
        .range(1, 20);
    p("seconds", plan.guide_seconds, "The guide for one item").range(1, 3600);
    p("before", plan.tokens_before, "Tokens shown before the peak").range(0, 127);
    p("after", plan.tokens_after, "Tokens shown after it").range(0, 16);
    p("whole-words", plan.whole_words, "Shade words, so that arms may differ in tokenizer");
    p("guess", plan.asks_guess, "Ask raters to guess the arm; packets then hold the arms' labels");
    p("like-training-data", like_training, "Whether the corpus resembles it").options = {{"yes"},
                                                                                         {"no"}};
    p("corpus", corpus.paths, "To scan models on (default: that of an arm with an index)")
        .shown_as("PATH")
        .input(InputKind::Corpus);
    p("column", corpus.column, "Of the corpus's text").shown_as("NAME");
    p("max-tokens", max_tokens, "Of the corpus").range(1, kAllTokens);
  }

  void run(Context& context) {
    for (const std::string& arm : arms) {
      const std::size_t equals = arm.find('=');
      refuse_if(equals == arm.npos || equals == 0 || equals + 1 == arm.size(),
                "--arm is NAME=INDEX, not '" + arm + "'");
      plan.arms.push_back({arm.substr(0, equals), arm.substr(equals + 1)});
    }
    const auto chosen = layers.empty() ? plan.layers : parse_indices(layers, 1 << 12);
    refuse_if(!chosen, "--layers is a list such as 0,3-5");
    plan.layers = *chosen;
    plan.overlap = overlap.value_or(plan.overlap);
    plan.task = study::task_named(task);
    if (!like_training.empty()) plan.like_training_data = like_training == "yes";
    plan.seed = context.seed();
    corpus.max_tokens = max_tokens.value_or(kAllTokens);
    Study::check_name(file);
    study::scan_arms(plan, file, corpus, *context.devices, context.task);
    Study::create(file, plan, context.task);
    const Study study(file);
    std::ranges::for_each(study.warnings(), context.note);
    context.note(plan.forecast());
    context.note(
        fmt::format("The seed is {}. After a pilot, give another --seed, or raters will meet "
                    "neurons that have been unblinded.",
                    plan.seed));
    print_status(context, study);
  }
};

struct TakeAnswers {
  static constexpr About about{"study answer", "Put a script's answers into a packet", kReadsFiles,
                               kWritesNothing};

  std::string file;
  std::string answers;
  std::string by;

  void parameters(Parameters& p) {
    list_packet(p, file);
    p("answers", answers, "A JSON list of answers").argument("FILE").input();
    p("by", by, "What gave them, such as a model's name (default: a script)");
  }

  void run(Context& context) const {
    study::Packet packet(file, kAppend);
    std::set<std::string> unread;
    const Index recorded = packet.record_file(answers, by, unread);
    if (!unread.empty()) {
      context.note(
          printable(answers) + ": keys not read: " + quoted_list({unread.begin(), unread.end()}) +
          ". An answer's keys are id, interpretable, rule, fits, intruder, skip and guess.");
    }
    const Index remaining = std::ssize(packet.items()) - packet.answered();
    context.print(
        {}, {{"answered", packet.answered()}, {"recorded", recorded}, {"remaining", remaining}},
        fmt::format("Recorded {}, as not a person's. Left: {}.\n", counted(recorded, "new answer"),
                    counted(remaining, "item")));
  }
};

struct ImportPackets {
  static constexpr About about{"study import", "Take in the answers of packets", kReadsFiles,
                               kWritesNothing};

  std::string file;
  std::vector<std::string> packets;
  bool merge = false;

  void parameters(Parameters& p) {
    list_study(p, file);
    p("packet", packets, "Packets that have come back").argument("PACKET").input();
    p("merge", merge, "Also take a copy that has diverged");
  }

  void run(Context& context) const {
    Study study(file, kAppend);
    Json imported = Json::array();
    std::vector<std::string> failures;
    // One bad packet does not hold up the rest.
    for (const std::string& packet : packets) {
      try {
        const study::Imported each = study.import(packet, merge);
        context.note(each.summary());
        imported.push_back({{"rater", each.rater}, {"answers", each.answers}, {"late", each.late}});
      } catch (const Error& error) {
        failures.emplace_back(error.what());
      }
    }
    for (std::size_t i = 0; i + 1 < failures.size(); ++i) context.note(failures[i]);
    if (!failures.empty()) throw Error(failures.back(), "");
    print_status(context, study, {{"imported", imported}});
  }
};

void write_packets(Context& context, const std::string& file) {
  const Study study(file);
  Json packets = Json::array();
  for (Index rater = 0; rater < std::ssize(study.plan().raters); ++rater) {
    const fs::path path = study.write_packet(context.output, rater);
    packets.push_back({{"rater", study.plan().raters[rater]}, {"path", path.string()}});
  }
  context.print(provenance_of(study), {{"packets", packets}});
}

std::string marked_lines(const std::vector<study::Passage>& passages) {
  std::string text;
  for (const study::Passage& passage : passages) {
    text += fmt::format("{:4}  ", &passage - passages.data());
    for (Index i = passage.first; i <= passage.last; ++i) {
      const std::string span = printable(replace_all(passage.spans[i].text, "\n", "↵"));
      text += i == passage.marked ? "⟦" + span + "⟧" : span;
    }
    text += '\n';
  }
  return text;
}

void list_items(Context& context, const std::string& file) {
  const study::Packet packet(file, study::Journal::Access::Read);
  const study::PacketCover& cover = packet.cover();
  Json items = Json::array();
  std::string text = instruction_for(cover.task) + "\n";
  for (const study::Item& item : packet.items()) {
    items.emplace_back(readable_json(item))["answered"] = packet.answer_to(item.id) != nullptr;
    text += "\nItem " + printable(item.id) + "\n" + marked_lines(item.snippets) +
            (item.examples.empty() ? "" : "  Examples\n" + marked_lines(item.examples));
  }
  context.print({},
                {{"rater", cover.rater},
                 {"task", name_of(cover.task)},
                 {"instruction", instruction_for(cover.task)},
                 {"guesses", cover.guesses},
                 {"items", std::move(items)}},
                text);
}

void show_status(Context& context, const std::string& file) { print_status(context, Study(file)); }

void lock(Context& context, const std::string& file) {
  Study study(file, kAppend);
  if (!study.lock()) context.note("It was locked already.");
  print_status(context, study);
}

void unblind(Context& context, const std::string& file) {
  Study study(file, kAppend);
  if (!study.unblind()) context.note("It was unblinded already.");
  print_status(context, study);
}

void label_neurons(Context& context, const std::string& file) {
  const Study study(file);
  const Index adopted = adopt_rules(analyse(study));
  context.print(provenance_of(study), {{"labelled", adopted}},
                "Labelled " + counted(adopted, "neuron") + ".\n");
}

// A command whose only parameter is a file.
Command on_file(const char* name, const char* summary, void (*run)(Context&, const std::string&),
                void (*list)(Parameters&, std::string&) = list_study,
                std::string_view writes = kWritesNothing) {
  const auto file = std::make_shared<std::string>();
  return {{name, summary, kReadsFiles, writes},
          [=](Parameters& p) { list(p, *file); },
          [=](Context& context) { run(context, *file); }};
}

}  // namespace

std::vector<Command> study_commands() {
  return {
      workflow<NewStudy>(),
      on_file("study packets", "Write each rater's packet", write_packets, list_study,
              kWritesFolder),
      on_file("study items", "List a packet's items, for a script to rate", list_items,
              list_packet),
      workflow<TakeAnswers>(),
      workflow<ImportPackets>(),
      on_file("study status", "Show each rater's progress", show_status),
      on_file("study lock", "Make the answers final", lock),
      on_file("study unblind", "Open the key of a locked study", unblind),
      on_file("study labels", "Label unlabelled neurons with their raters' rules", label_neurons)};
}

}  // namespace residua::app
