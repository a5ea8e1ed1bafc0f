// The coordinator's steps of a blinded study, and a script's way to rate.

#include "engine/study/study.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/core/strings.h"
#include "engine/study/report_data.h"
#include "engine/study/report_text.h"
#include "engine/study/scan_arms.h"
#include "engine/units/scan/scan.h"
#include "ui/figures/study_figures.h"

namespace residua::app {
namespace {

using study::Study;
constexpr auto kAppend = study::Journal::Access::Append;

struct StudyOptions {
  std::string file;
  std::vector<std::string> arms;
  std::vector<std::string> raters;
  std::vector<std::string> corpus;
  std::vector<std::string> packets;
  std::string task = "rating";
  std::string layers;
  std::string space;
  std::string like_training;
  std::string column;
  std::string answers;
  std::string by;
  std::string figure;
  std::optional<Index> neurons, overlap, least_windows, seconds, before, after, max_tokens;
  bool after_ln = false;
  bool whole_words = false;
  bool guess = false;
  bool merge = false;
  bool marks = false;
};

void print_status(Context& context, const Study& study, const Json& more = Json::object()) {
  context.print(
      ui::provenance_of(study),
      [&] {
        Json json = study::status_json(study);
        json.update(more);
        return json;
      },
      [&] {
        return to_text(study::progress_table(study)) +
               (!study.unblinded().empty() ? "Unblinded at " + study.unblinded()
                : !study.locked().empty()  ? "Blind, and locked at " + study.locked()
                                           : "Blind, and open for answers") +
               ".\n";
      });
}

study::Plan plan_of(const StudyOptions& o, std::uint64_t seed) {
  if (o.arms.empty() || o.raters.empty())
    throw UsageError("study new needs --arm NAME=INDEX and --rater NAME");
  study::Plan plan;
  for (const std::string& arm : o.arms) {
    const std::size_t equals = arm.find('=');
    if (equals == arm.npos || equals == 0 || equals + 1 == arm.size())
      throw UsageError("--arm is NAME=INDEX, not '" + arm + "'");
    plan.arms.push_back({arm.substr(0, equals), arm.substr(equals + 1)});
  }
  if (!o.layers.empty()) {
    const auto layers = parse_indices(o.layers, 1 << 12);
    if (!layers) throw UsageError("--layers is a list such as 0,3-5");
    plan.layers = *layers;
  }
  plan.raters = o.raters;
  plan.neurons = o.neurons.value_or(plan.neurons);
  if (o.after_ln && !o.space.empty()) throw UsageError("choose one of --space and --after-ln");
  if (o.after_ln) plan.space = kAfterLnSpace;
  if (!o.space.empty()) plan.space = o.space;
  plan.least_windows = o.least_windows.value_or(plan.least_windows);
  plan.overlap = o.overlap.value_or(plan.overlap);
  plan.task = study::task_named(o.task);
  plan.guide_seconds = o.seconds.value_or(plan.guide_seconds);
  plan.tokens_before = o.before.value_or(plan.tokens_before);
  plan.tokens_after = o.after.value_or(plan.tokens_after);
  plan.whole_words = o.whole_words;
  plan.asks_guess = o.guess;
  if (!o.like_training.empty()) plan.like_training_data = o.like_training == "yes";
  plan.seed = seed;
  return plan;
}

void new_study(Context& context, const StudyOptions& o) {
  study::Plan plan = plan_of(o, context.arguments().seed);
  Study::check_name(o.file);
  study::scan_arms(plan, o.file, {o.corpus, o.column, o.max_tokens.value_or(kAllTokens)},
                   context.devices(), context.task());
  Study::create(o.file, plan, context.task());
  const Study study(o.file);
  for (const std::string& warning : study.warnings()) context.note(warning);
  context.note(plan.forecast());
  context.note(
      fmt::format("The seed is {}. After a pilot, give another --seed, or raters will meet "
                  "neurons that have been unblinded.",
                  plan.seed));
  print_status(context, study);
}

void write_packets(Context& context, const StudyOptions& o) {
  if (!context.writes()) throw UsageError("study packets needs -o FOLDER");
  const Study study(o.file);
  Json packets = Json::array();
  for (Index rater = 0; rater < std::ssize(study.plan().raters); ++rater) {
    const fs::path path = study.write_packet(context.arguments().output, rater);
    packets.push_back({{"rater", study.plan().raters[rater]}, {"path", path.string()}});
  }
  context.print(ui::provenance_of(study), [&] { return Json{{"packets", packets}}; }, {});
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

void list_items(Context& context, const StudyOptions& o) {
  const study::Packet packet(o.file, study::Journal::Access::Read);
  const study::PacketCover& cover = packet.cover();
  context.print(
      {},
      [&] {
        Json items = Json::array();
        for (const study::Item& item : packet.items()) {
          items.push_back(readable_json(item));
          items.back()["answered"] = packet.answer_to(item.id) != nullptr;
        }
        return Json{{"rater", cover.rater},
                    {"task", name_of(cover.task)},
                    {"instruction", instruction_for(cover.task)},
                    {"guesses", cover.guesses},
                    {"items", std::move(items)}};
      },
      [&] {
        std::string text = instruction_for(cover.task) + "\n";
        for (const study::Item& item : packet.items()) {
          text += "\nItem " + printable(item.id) + "\n" + marked_lines(item.snippets) +
                  (item.examples.empty() ? "" : "  Examples\n" + marked_lines(item.examples));
        }
        return text;
      });
}

void take_answers(Context& context, const StudyOptions& o) {
  study::Packet packet(o.file, kAppend);
  const Index recorded = packet.record_file(o.answers, o.by);
  const Index remaining = std::ssize(packet.items()) - packet.answered();
  context.print(
      {},
      [&] {
        return Json{
            {"answered", packet.answered()}, {"recorded", recorded}, {"remaining", remaining}};
      },
      [&] {
        return fmt::format("Recorded {}, as not a person's. Left: {}.\n",
                           counted(recorded, "new answer"), counted(remaining, "item"));
      });
}

void import_packets(Context& context, const StudyOptions& o) {
  Study study(o.file, kAppend);
  Json imported = Json::array();
  std::vector<std::string> failures;
  // One bad packet does not hold up the rest.
  for (const std::string& packet : o.packets) {
    try {
      const study::Imported each = study.import(packet, o.merge);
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

void report_study(Context& context, const StudyOptions& o) {
  if (o.marks && (!context.writes(".csv") || !o.figure.empty()))
    throw UsageError("--marks goes with -o FILE.csv, and with no --figure");
  const Study study(o.file);
  const study::Report report = analyse(study);
  const fs::path output = context.arguments().output;
  if (o.figure.empty() && context.writes(".csv")) {
    CsvWriter csv(output);
    o.marks ? write_marks(report, csv) : write_answers(report, csv);
    csv.commit();
  } else if (o.figure.empty() && context.writes(".pdf")) {
    Context::with_qt([&] { ui::write_study_report(report, output); });
  } else if (context.writes()) {
    const auto& names = ui::study_figure_names();
    const Index which = o.figure.empty() ? 0 : std::ranges::find(names, o.figure) - names.begin();
    context.write_figure(ui::study_figure(report, static_cast<ui::StudyFigure>(which)));
  }
  context.print(
      ui::provenance_of(study), [&] { return to_json(report); },
      [&] {
        std::string text;
        for (const TextTable& table : tables_of(report)) text += to_text(table) + "\n";
        return text + "Methods\n" + printable(methods_of(report)) + "\n";
      });
}

std::vector<Option> plan_options(StudyOptions& o) {
  return {
      {.name = "--arm",
       .value_name = "NAME=INDEX",
       .help = "An arm. NAME@125M gives it a size; a model in place of an index is scanned",
       .value = &o.arms,
       .takes_several = true},
      {.name = "--rater",
       .value_name = "NAME",
       .help = "A rater",
       .value = &o.raters,
       .takes_several = true},
      {"--neurons", "N", "For each arm (default: 60)", &o.neurons, {}, 1, study::kMostItems},
      {"--task", "", "What raters do (default: rating)", &o.task, study::task_names()},
      {"--overlap", "N", "Raters for each neuron (default: all)", &o.overlap, {}, 1},
      {"--layers", "0,3-5", "To sample from (default: all that were scanned)", &o.layers},
      {"--space", "KEY", "The space of the units to rate (default: neuron)", &o.space},
      {"--after-ln", "", "Read SoLU neurons after their LayerNorm", &o.after_ln},
      {"--dead-below",
       "N",
       "Exclude neurons that are positive in fewer windows (default: 20)",
       &o.least_windows,
       {},
       1,
       20},
      {"--seconds", "N", "The guide for one item (default: 120)", &o.seconds, {}, 1, 3600},
      {"--before", "N", "Tokens shown before the peak (default: 32)", &o.before, {}, 0, 127},
      {"--after", "N", "Tokens shown after it (default: 8)", &o.after, {}, 0, 16},
      {"--whole-words", "", "Shade words, so that arms may differ in tokenizer", &o.whole_words},
      {"--guess", "", "Ask raters to guess the arm; packets then hold the arms' labels", &o.guess},
      {"--like-training-data",
       "",
       "Whether the corpus resembles it",
       &o.like_training,
       {"yes", "no"}},
      {"--corpus", "PATH", "To scan models on (default: that of an arm with an index)", &o.corpus},
      {"--column", "NAME", "Of the corpus's text", &o.column},
      {"--max-tokens", "N", "Of the corpus", &o.max_tokens, {}, 1, kAllTokens}};
}

}  // namespace

std::vector<Command> study_commands() {
  const auto o = std::make_shared<StudyOptions>();
  const auto command = [&](const char* name, const char* summary, bool of_packet,
                           void (*run)(Context&, const StudyOptions&),
                           std::vector<Option> options = {},
                           std::vector<std::string> outputs = {}) {
    options.insert(options.begin(), of_packet ? Option{"PACKET", "", "A rater's packet", &o->file}
                                              : Option{"STUDY", "", "The study's file", &o->file});
    return Command{name,
                   summary,
                   false,
                   false,
                   std::move(outputs),
                   std::move(options),
                   [o, run](Context& context) { run(context, *o); }};
  };
  const auto lock = [](Context& context, const StudyOptions& given) {
    Study study(given.file, kAppend);
    if (!study.lock()) context.note("It was locked already.");
    print_status(context, study);
  };
  const auto unblind = [](Context& context, const StudyOptions& given) {
    Study study(given.file, kAppend);
    if (!study.unblind()) context.note("It was unblinded already.");
    print_status(context, study);
  };
  const auto status = [](Context& context, const StudyOptions& given) {
    print_status(context, Study(given.file));
  };
  const auto labels = [](Context& context, const StudyOptions& given) {
    const Study study(given.file);
    const Index adopted = adopt_rules(analyse(study));
    context.print(
        ui::provenance_of(study), [&] { return Json{{"labelled", adopted}}; },
        [&] { return "Labelled " + counted(adopted, "neuron") + ".\n"; });
  };
  return {
      command("study new", "Freeze a plan and draw its neurons", false, new_study,
              plan_options(*o)),
      command("study packets", "Write each rater's packet", false, write_packets, {},
              {kFolderOutput}),
      command("study items", "List a packet's items, for a script to rate", true, list_items),
      command(
          "study answer", "Put a script's answers into a packet", true, take_answers,
          {{"FILE", "", "A JSON list of answers", &o->answers},
           {"--by", "TEXT", "What gave them, such as a model's name (default: a script)", &o->by}}),
      command("study import", "Take in the answers of packets", false, import_packets,
              {{"PACKET", "", "Packets that have come back", &o->packets},
               {"--merge", "", "Also take a copy that has diverged", &o->merge}}),
      command("study status", "Show each rater's progress", false, status),
      command("study lock", "Make the answers final", false, lock),
      command("study unblind", "Open the key of a locked study", false, unblind),
      command("study report", "Results; with -o, the whole report as PDF or the answers as CSV",
              false, report_study,
              {{"--figure", "", "Write only this figure, or its data", &o->figure,
                ui::study_figure_names()},
               {"--marks", "", "As CSV, the spectrum task's marks", &o->marks}},
              {"pdf", "csv", "svg", "png"}),
      command("study labels", "Label unlabelled neurons with their raters' rules", false, labels)};
}

}  // namespace residua::app
