// The commands that plan a study.

#include <fmt/format.h>

#include "app/commands/study.h"
#include "engine/analyses/request/unit_options.h"
#include "engine/analyses/study_report.h"
#include "engine/core/atomic_file.h"
#include "engine/core/text_decoder.h"
#include "engine/study/forecast.h"
#include "engine/study/registration.h"
#include "engine/study/scan_arms.h"
#include "engine/units/scan/scan.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/study_documents.h"

namespace residua::app {
namespace {

void list_expectation(Parameters& p, study::Expectation& expected) {
  p("expect-treatment", expected.treatment, "The treatment's expected share, in percent");
  p("expect-baseline", expected.baseline, "The baseline's");
  p("seed-deviation", expected.seed_deviation,
    "The expected standard deviation of a share between seeds, in points");
  p("power", expected.power, "The power that is wanted, in percent");
}

std::pair<std::string, std::string> split_at_equals(const std::string& text, const char* form) {
  const std::size_t equals = text.find('=');
  refuse_if(equals == text.npos || equals == 0 || equals + 1 == text.size(),
            fmt::format("{}, not '{}'", form, text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

struct NewStudy {
  static constexpr About about{"study new", "Freeze a plan and draw its neurons", kReadsFiles,
                               kWritesNothing};

  std::string file;
  study::Plan plan;
  std::vector<std::string> arms;
  std::vector<std::string> arm_spaces;
  std::vector<study::Control> controls;
  std::optional<Index> overlap;
  std::string layers;
  std::string like_training;
  std::string instruction_file;
  CorpusRequest corpus;
  std::optional<Index> max_tokens;

  void parameters(Parameters& p) {
    list_study(p, file);
    p("arm", arms,
      "An arm. NAME@125M gives it a size, the same name again adds a seed, and a model in place of "
      "an index is scanned")
        .shown_as("NAME=INDEX")
        .several()
        .required();
    p("rater", plan.raters, "A rater").shown_as("NAME").several().required();
    p("control", controls, "Add a control of the treatment").several();
    p("neurons", plan.neurons, "For each arm").range(1, study::kMostItems);
    p("task", plan.task, "What raters do");
    p("shading", plan.shading, "Of every token, or of the peak alone, which hides the arm better");
    p("overlap", overlap, "Raters for each neuron (default: all)").range(1, 1'000'000);
    p("layers", layers, "To sample from (default: all that were scanned)").shown_as("0,3-5");
    list_space(p, plan.space);
    p("arm-space", arm_spaces,
      "Another space for one arm, such as after_ln, negative, or feature for those of --dictionary")
        .shown_as("NAME=KEY")
        .several();
    p("dead-below", plan.least_windows, "Exclude neurons that are positive in fewer windows")
        .range(1, 20);
    p("seconds", plan.guide_seconds, "The guide for one item").range(1, 3600);
    p("before", plan.tokens_before, "Tokens shown before the peak").range(0, 127);
    p("after", plan.tokens_after, "Tokens shown after it").range(0, 16);
    p("whole-words", plan.whole_words, "Shade words, so that arms may differ in tokenizer");
    p("guess", plan.asks_guess, "Ask raters to guess the arm; packets then hold the arms' labels");
    p("hypothesis", plan.hypothesis, "What you expect, in words");
    p("treatment", plan.treatment, "The primary contrast's first arm (default: the second)")
        .shown_as("NAME");
    p("baseline", plan.baseline, "The arm that is subtracted from it (default: the first)")
        .shown_as("NAME");
    list_expectation(p, plan.expected);
    p("instruction", instruction_file, "A text file that replaces the raters' instruction")
        .shown_as("FILE")
        .input();
    p("attention-checks", plan.attention_checks, "Items with one plain answer, for each rater")
        .range(0, study::kMostChecks);
    p("most-failed", plan.most_failed_checks, "Leave out a rater who fails more of them")
        .range(0, study::kMostChecks);
    p("like-training-data", like_training, "Whether the corpus resembles it").options = {{"yes"},
                                                                                         {"no"}};
    p("corpus", corpus.paths, "To scan models on (default: that of an arm with an index)")
        .shown_as("PATH")
        .input(InputKind::Corpus);
    p("column", corpus.column, "Of the corpus's text").shown_as("NAME");
    p("max-tokens", max_tokens, "Of the corpus").range(1, kAllTokens);
  }

  void read_arms(Context& context) {
    for (const std::string& arm : arms) {
      const auto [name, source] = split_at_equals(arm, "--arm is NAME=INDEX");
      study::add_source(plan.arms, {name, source});
    }
    for (const std::string& each : arm_spaces) {
      const auto [name, space] = split_at_equals(each, "--arm-space is NAME=KEY");
      const auto arm = std::ranges::find(plan.arms, name, &study::Arm::name);
      refuse_if(arm == plan.arms.end(), "--arm-space names '" + name + "', and no --arm does");
      arm->space = space;
    }
    for (const study::Arm& arm : plan.arms) {
      if (arm.seeds() > 1)
        context.note(fmt::format("The arm '{}' has {} seeds.", printable(arm.name), arm.seeds()));
    }
    if (const std::string twins = study::twin_arms(plan); !twins.empty()) context.note(twins + ".");
    for (const study::Control control : controls) plan.add_control(control);
  }

  void run(Context& context) {
    read_arms(context);
    const auto chosen = layers.empty() ? plan.layers : parse_indices(layers, 1 << 12);
    refuse_if(!chosen, "--layers is a list such as 0,3-5");
    plan.layers = *chosen;
    plan.overlap = overlap.value_or(plan.overlap);
    if (!like_training.empty()) plan.like_training_data = like_training == "yes";
    if (!instruction_file.empty()) {
      const std::string text = read_text_file(instruction_file, 1 << 20);
      plan.instruction = trimmed(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"));
      if (plan.instruction.empty()) throw Error(instruction_file, "it has no text", "");
    }
    plan.seed = context.seed();
    corpus.max_tokens = max_tokens.value_or(kAllTokens);
    refuse_if(context.inputs.dictionary.is_given() &&
                  std::ranges::none_of(
                      plan.arms,
                      [&](const study::Arm& arm) { return is_feature_space(plan.space_of(arm)); }),
              "--dictionary needs an arm of its features: add --arm-space NAME=feature");
    study::Study::check_name(file);
    study::scan_arms(plan, file, corpus, *context.devices, context.task, context.inputs.dictionary,
                     context.note);
    study::Study::create(file, plan, context.task);
    const study::Study study(file);
    std::ranges::for_each(study.warnings(), context.note);
    if (const study::DisplayCheck check = study.display_check(); !check.fires()) {
      if (plan.arms.size() > 1) context.note(finding_of(check, plan));
    } else if (check.is_of_shading) {
      context.note(
          "To do so, delete this study before any packet goes out, and make it again with "
          "--shading peak. The scans are kept.");
    }
    context.note(forecast_of(plan));
    if (plan.arms.size() > 1) context.note(power_in_words(plan));
    context.note(
        fmt::format("The seed is {}. After a pilot, give another --seed, or raters will meet "
                    "neurons that have been unblinded.",
                    plan.seed));
    print_status(context, study);
  }
};

struct StudyPower {
  static constexpr About about{"study power", "The power of a study, and the sample that it needs",
                               kReadsFiles, kWritesNothing};

  study::Plan plan{{{"the baseline"}, {"the treatment"}}, {"A rater"}};
  Index seeds = 1;

  void parameters(Parameters& p) {
    constexpr Index kMostInEach = study::kMostItems / 2;
    p("neurons", plan.neurons, "For each arm").range(1, kMostInEach);
    p("seeds", seeds, "Trained models in each arm").range(1, 100);
    list_expectation(p, plan.expected);
  }

  void run(Context& context) {
    for (study::Arm& arm : plan.arms) arm.other_seeds.resize(seeds - 1);
    plan.validate();
    const study::PlannedPower planned = power_of(plan).value_or(study::PlannedPower{});
    context.print({},
                  {{"power", planned.power},
                   {"neurons_needed", planned.needed ? Json(*planned.needed) : Json()}},
                  power_in_words(plan) + "\n");
  }
};

struct ExportPlan {
  static constexpr About about{"study plan", "The frozen plan and its hashes, to pre-register",
                               kReadsFiles, "pdf, txt"};

  std::string file;

  void parameters(Parameters& p) { list_study(p, file); }

  void run(Context& context) const {
    const study::Study study(file);
    const std::string text = plain_text_of(registration_of(study));
    if (context.writes(".txt")) write_atomically(context.output, text);
    if (context.writes(".pdf"))
      Context::with_qt([&] { ui::write_study_plan(study, context.output); });
    context.print(provenance_of(study), registration_json(study), text);
  }
};

}  // namespace

std::vector<Command> study_plan_commands() {
  return {workflow<StudyPower>(), workflow<NewStudy>(), workflow<ExportPlan>()};
}

}  // namespace residua::app
