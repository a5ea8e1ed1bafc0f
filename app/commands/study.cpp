#include "app/commands/study.h"

#include <fmt/format.h>

#include "engine/analyses/study_report.h"
#include "engine/study/one_token.h"

namespace residua::app {
namespace {

using study::Study;
constexpr auto kAppend = study::Journal::Access::Append;

void list_packet(Parameters& p, std::string& file) {
  p("packet", file, "A rater's packet").argument("PACKET").input();
}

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
    p("packet", packets, "Packets, or answers from their web pages, that have come back")
        .argument("PACKET")
        .input();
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

struct WritePackets {
  static constexpr About about{"study packets", "Write each rater's packet", kReadsFiles,
                               kWritesFolder};

  std::string file;
  bool html = false;

  void parameters(Parameters& p) {
    list_study(p, file);
    p("html", html, "As web pages, which need only a browser");
  }

  void run(Context& context) const {
    const Study study(file);
    if (const study::DisplayCheck check = study.display_check(); check.fires())
      context.note(finding_of(check, study.plan()));
    Json packets = Json::array();
    for (Index rater = 0; rater < std::ssize(study.plan().raters); ++rater) {
      const fs::path path = html ? study.write_page(context.output, rater)
                                 : study.write_packet(context.output, rater);
      packets.push_back({{"rater", study.plan().raters[rater]}, {"path", path.string()}});
    }
    context.print(provenance_of(study), {{"packets", packets}});
  }
};

void answer_by_script(Context& context, const std::string& file) {
  study::Packet packet(file, kAppend);
  const Index recorded = answer_by_one_token(packet);
  context.print({}, {{"answered", packet.answered()}, {"recorded", recorded}},
                "Recorded " + counted(recorded, "new answer") + ", as a script's.\n");
}

std::string marked_lines(const std::vector<study::Passage>& passages, study::Shading shading) {
  std::string text;
  for (std::size_t i = 0; i < passages.size(); ++i)
    text += fmt::format("{:4}  {}\n", i, shaded_line(passages[i], shading));
  return text;
}

void list_items(Context& context, const std::string& file) {
  const study::Packet packet(file, study::Journal::Access::Read);
  const study::PacketCover& cover = packet.cover();
  Json items = Json::array();
  std::string text = study::printable_lines(instruction_of(cover)) + "\nThe marked token is in ⟦⟧.";
  if (cover.shading == study::Shading::Graded)
    text += " Other shaded text is in ⟨⟩, and the number after a bar is the shade, from 1 to 6.";
  if (!cover.guesses.empty())
    text += "\nGuess each item's group, if you can: " + printable(join(cover.guesses, ", ")) + ".";
  text += '\n';
  for (const study::Item& item : packet.items()) {
    items.emplace_back(readable_json(item))["answered"] = packet.answer_to(item.id) != nullptr;
    text += fmt::format("\nItem {}\n{}", printable(item.id),
                        marked_lines(item.snippets, cover.shading));
    if (!item.examples.empty()) text += "  Examples\n" + marked_lines(item.examples, cover.shading);
  }
  context.print({},
                {{"rater", cover.rater},
                 {"task", name_of(cover.task)},
                 {"instruction", instruction_of(cover)},
                 {"shading", key_of(cover.shading)},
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
                void (*list)(Parameters&, std::string&) = list_study) {
  const auto file = std::make_shared<std::string>();
  return {{name, summary, kReadsFiles, kWritesNothing},
          [=](Parameters& p) { list(p, *file); },
          [=](Context& context) { run(context, *file); }};
}

}  // namespace

void print_status(Context& context, const study::Study& study, const Json& more) {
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

std::vector<Command> study_commands() {
  const std::vector later{
      workflow<WritePackets>(),
      on_file("study items", "List a packet's items, for a script to rate", list_items,
              list_packet),
      workflow<TakeAnswers>(),
      on_file("study script", "Answer a packet by the one-token rule, with no rater",
              answer_by_script, list_packet),
      workflow<ImportPackets>(),
      on_file("study status", "Show each rater's progress", show_status),
      on_file("study lock", "Make the answers final", lock),
      on_file("study unblind", "Open the key of a locked study", unblind),
      on_file("study labels", "Label unlabelled neurons with their raters' rules", label_neurons)};
  std::vector<Command> all = study_plan_commands();
  all.insert(all.end(), later.begin(), later.end());
  return all;
}

}  // namespace residua::app
