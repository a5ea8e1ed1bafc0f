#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "app/weight_command.h"
#include "engine/core/strings.h"

namespace residua::app {
namespace {

void run_corpus(Context& context, const WeightOptions& options) {
  if (options.corpus.empty()) throw UsageError("corpus needs --corpus");
  const Vocabulary vocabulary = open_vocabulary(context.arguments().open, context.task());
  const TokenCorpus corpus = read_named_corpus(context, vocabulary, options);
  std::vector<TokenId> ids = distinct(corpus.ids);
  std::ranges::stable_sort(ids, std::greater(), [&](TokenId id) { return corpus.counts[id]; });
  if (context.writes()) {
    CsvWriter csv(context.arguments().output);
    csv.row("id", "token", "count");
    for (const TokenId id : ids) csv.row(Index{id}, vocabulary.text_of(id), corpus.counts[id]);
    csv.commit();
  }
  const CorpusReport& report = corpus.report;
  Json result{{"tokens", corpus.ids.size()},
              {"documents", report.documents},
              {"files", report.files},
              {"skipped_files", report.skipped_files},
              {"bad_rows", report.bad_rows}};
  ids.resize(std::min(options.top.value_or(10), std::ssize(ids)));
  for (const TokenId id : ids)
    result["commonest"].push_back({{"id", id},
                                   {"text", escape_invalid_utf8(vocabulary.text_of(id))},
                                   {"count", corpus.counts[id]}});
  const std::string text = to_tables(result);
  result["notes"] = report.notes;
  context.print(
      {.model = context.arguments().open.model, .device = context.cpu().name()},
      [&] { return result; }, [&] { return std::string(text); });
}

}  // namespace

Command corpus_command() {
  const auto list = [](WeightOptions& o) {
    return o.corpus_options() + std::vector{o.top_option()};
  };
  Command command = weight_command<WeightOptions>(
      "corpus", "Count a corpus's tokens, and say what could not be read", list, run_corpus);
  command.outputs = {"csv"};
  return command;
}

}  // namespace residua::app
