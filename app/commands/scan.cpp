// The commands that make a neuron index.

#include "engine/units/scan/scan.h"

#include <set>

#include <nlohmann/json.hpp>

#include "app/context.h"
#include "app/interruption.h"
#include "engine/core/strings.h"
#include "engine/units/index/index_writer.h"

namespace residua::app {
namespace {

struct ScanOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> spaces;
  std::string column;
  std::string layers;
  std::string shard;
  std::optional<Index> window;
  std::optional<Index> max_tokens;
  std::optional<Index> batch_tokens;
  std::optional<Index> save_seconds;
  bool overwrite = false;
};

ScanResult scan_until_interrupted(const FoldedModel& model, const ScanRequest& request,
                                  const Task& task) {
  try {
    return scan(model, request, until_interrupted(task));
  } catch (const Cancelled&) {
    throw Error("The scan was stopped, and what it had done is saved",
                request.overwrite && request.rank.count == 1
                    ? "The same command resumes it, without --overwrite"
                    : "The same command resumes it");
  }
}

void report(Context& context, const IndexInfo& info, const Json& more) {
  context.note("The index has " + info.summary() + ".");
  context.print(info.provenance,
                [&] {
                  const IndexedSpace* neurons = info.find(kNeuronSpace);
                  Json out{{"tokens", info.tokens()},
                           {"documents", info.documents()},
                           {"complete", info.is_complete()},
                           {"window", info.window},
                           {"layers", info.layers},
                           {"neurons", neurons != nullptr ? neurons->units() : 0}};
                  for (const IndexedSpace& space : info.spaces)
                    out["spaces"].push_back({{"key", space.key}, {"units", space.units()}});
                  out.update(more);
                  return out;
                },
                {});
}

void scan_corpus(Context& context, const ScanOptions& o) {
  if (!context.writes()) throw UsageError("scan needs -o INDEX");
  const Arguments& given = context.arguments();
  const Share shard = o.shard.empty() ? Share{} : Share::parse(o.shard);
  ScanRequest request{.corpus = {o.inputs, o.column, o.max_tokens.value_or(kAllTokens)},
                      .index = given.output,
                      .source = given.open,
                      .window = o.window.value_or(0),
                      .spaces = o.spaces,
                      .start_token = !given.no_bos,
                      .seed = given.seed,
                      .overwrite = o.overwrite,
                      .shard = shard,
                      .rank = Launch::current().rank,
                      .save_seconds = o.save_seconds};
  request.batch_tokens = o.batch_tokens.value_or(request.batch_tokens);
  const Checkpoint checkpoint = context.open();
  if (!o.layers.empty()) request.layers = parse_layers(o.layers, checkpoint.architecture());
  const ScanResult result = scan_until_interrupted(
      FoldedModel(context.load(checkpoint), !given.raw_weights), request, context.task());
  if (!result.info) return;
  for (const std::string& note : result.report.notes) context.note(note);
  if (result.resumed_tokens > 0)
    context.note("Already scanned: " + counted(result.resumed_tokens, "token") + ".");
  report(context, *result.info,
         {{"resumed_tokens", result.resumed_tokens},
          {"files", result.report.files},
          {"skipped_files", result.report.skipped_files},
          {"bad_rows", result.report.bad_rows}});
}

void merge(Context& context, const ScanOptions& o) {
  if (!context.writes()) throw UsageError("merge needs -o INDEX");
  const fs::path destination = context.arguments().output;
  const std::vector<fs::path> inputs(o.inputs.begin(), o.inputs.end());
  std::error_code ignored;
  const bool among = std::ranges::any_of(
      inputs, [&](const fs::path& input) { return fs::equivalent(input, destination, ignored); });
  if (is_file(destination) && fs::file_size(destination, ignored) > 0 && !among &&
      !(o.overwrite && NeuronIndex::is_index(destination)))
    throw Error(destination, "it exists",
                NeuronIndex::is_index(destination)
                    ? "Choose another name, or replace it with --overwrite"
                    : "Choose another name");
  const IndexInfo info = merge_indexes(inputs, destination, context.task());
  std::set<std::string> seen;
  for (const Coverage& corpus : info.corpora) {
    for (const std::string& path : corpus.request.paths) {
      if (!seen.insert(path).second)
        context.note(printable(path) +
                     " is in two of the scans, so any text that they share counts twice.");
    }
  }
  report(context, info, Json::object());
}

}  // namespace

std::vector<Command> scan_commands() {
  const auto o = std::make_shared<ScanOptions>();
  const Option overwrite{"--overwrite", "", "Start afresh, in place of any index there",
                         &o->overwrite};
  return {
      {.name = "scan",
       .summary =
           "Index what every neuron and head responds to in a corpus; the same command resumes it",
       .outputs = {kAnyOutput},
       .options = {{"CORPUS", "", "Files and folders of text, JSON Lines, CSV or TSV", &o->inputs},
                   {"--window",
                    "N",
                    "Positions read at once, with the start token (default: 128)",
                    &o->window,
                    {},
                    1},
                   {"--layers", "0,3", "Only these (default: all)", &o->layers},
                   {"--space", "KEY",
                    "Only this space's units; may be repeated (default: neurons and heads)",
                    &o->spaces},
                   {"--max-tokens",
                    "N",
                    "Read this much of the corpus (default: all)",
                    &o->max_tokens,
                    {},
                    1,
                    kAllTokens},
                   {"--column", "NAME", "The corpus's text column (default: found)", &o->column},
                   {"--shard", "I/N", "Only the I-th of N equal shares, to merge later", &o->shard},
                   {"--batch-tokens",
                    "N",
                    "Run this many together (default: 1,024)",
                    &o->batch_tokens,
                    {},
                    1},
                   {"--save-every", "SECONDS",
                    "Between saves (default: 40 times as long as one takes)", &o->save_seconds},
                   overwrite},
       .run = [o](Context& context) { scan_corpus(context, *o); },
       .runs_in_ranks = true},
      {.name = "merge",
       .summary = "Make one neuron index of several shards or corpora",
       .takes_model = false,
       .outputs = {kAnyOutput},
       .options = {{"INDEX", "", "Scans of one model with the same settings", &o->inputs},
                   overwrite},
       .run = [o](Context& context) { merge(context, *o); }}};
}

}  // namespace residua::app
