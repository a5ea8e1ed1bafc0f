#include "engine/analyses/request/inputs.h"

#include "engine/text/tokenizer.h"

namespace residua {

void Inputs::list_subject(Parameters& p, const Reads& reads) {
  if (reads.model) {
    p("model", open.model,
      "A folder, a weights file, a hub id (gpt2, org/name, org/name@revision), or a bundled model "
      "(tiny-attn-2l)")
        .argument("MODEL")
        .input(InputKind::Model);
  }
  if (reads.text) {
    list_text(p);
    p("ids", prompt.ids, "Token ids in place of text").shown_as("\"N N ...\"");
    p("max-tokens", prompt.max_tokens, "Keep only this many positions of a longer text")
        .range(1, kMaxTextBytes);
  }
  if (reads.interventions) {
    p("intervene", prompt.interventions,
      "Such as zero:5.1, mean:mlp3@4,7-9, resample:mlp9.652, freeze:all or cut:4.11:5.1.k; may be "
      "repeated")
        .shown_as("SPEC");
    p("reference", prompt.reference,
      "To take means over and resample from (default: the text, shuffled to resample)");
  }
}

void Inputs::list_text(Parameters& p) {
  p("text", prompt.text, "The text");
  p("text-file", prompt.text_file, "A file of text, taken byte for byte; - for standard input")
      .shown_as("FILE")
      .input();
}

void Inputs::list_settings(Parameters& p) {
  p("config", open.config, "A config.json to use, or JSON settings to lay over the model's")
      .shown_as("FILE|JSON")
      .input();
  p("tokenizer", open.tokenizer, "A tokenizer.json, a folder or a hub id")
      .shown_as("SOURCE")
      .input();
  p("device", device.device, "Where to compute");
  p("precision", device.precision, "Of products, where the device has it");
  p("seed", seed, "For whatever is random (default: 0)").range(0, INT64_MAX);
  p("raw-weights", raw_weights, "Read the weights as loaded, not folded");
  p("no-bos", prompt.no_bos, "Do not prepend the start token");
}

void Inputs::take_text(const About& about) {
  if (int{prompt.text.has_value()} + int{prompt.ids.has_value()} + int{!prompt.text_file.empty()} >
      1)
    throw UsageError("choose one of --text, --text-file and --ids");
  if (about.reads.text && !about.reads.text_is_optional && !prompt.has_text())
    throw UsageError(std::string(about.name) + " needs --text, --text-file or --ids");
  const std::string file = std::exchange(prompt.text_file, {});
  if (!file.empty()) prompt.text = read_file(file == "-" ? "/dev/stdin" : file, kMaxTextBytes);
}

}  // namespace residua
