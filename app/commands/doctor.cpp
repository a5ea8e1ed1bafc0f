#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "app/command.h"
#include "engine/compute/check/conformance.h"
#include "engine/compute/gpu.h"
#include "engine/compute/source_hashes.h"
#include "engine/core/csv.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::app {
namespace {

struct Finding {
  std::string device;
  std::string state = "unavailable";  // or "passed", or "failed"
  std::string description;
  std::string detail;
  std::vector<check::Outcome> outcomes;
};

void examine(Backend& backend, Finding& finding) {
  finding.description = backend.description();
  finding.outcomes = check::run_suite(backend, check::Scope::SelfTest);
  const auto worst = std::ranges::max(finding.outcomes, {},
                                      [](const auto& each) { return each.error / each.tolerance; });
  finding.state = worst.passed() ? "passed" : "failed";
  finding.detail = fmt::format("{} against double precision. Worst: {}.",
                               counted(std::ssize(finding.outcomes), "case"), worst.summary());
}

// Having no card is no fault. Having one that Residua cannot use is.
Finding examine_gpu(const DeviceRequest& request, int threads, CardList& list) {
  Finding finding{"cuda"};
  try {
    list = find_cards();
    finding.state = "failed";
    examine(*open_gpu(request.precision, threads), finding);
  } catch (const Error& error) {
    finding.detail = error.what();
  }
  return finding;
}

Json to_json(const std::vector<Finding>& findings, const CardList& list) {
  Json out{{"cuda_sources", cuda_sources_hash()},
           {"cards", Json::array()},
           {"driver", list.cards.empty() ? Json() : Json(list.driver)}};
  for (const Card& card : list.cards) {
    out["cards"].push_back(
        {{"name", card.name}, {"memory_bytes", card.memory}, {"capability", card.capability}});
  }
  for (const Finding& finding : findings) {
    Json cases = Json::array();
    for (const check::Outcome& each : finding.outcomes)
      cases.push_back({{"name", each.name}, {"error", each.error}, {"passed", each.passed()}});
    out["devices"].push_back({{"device", finding.device},
                              {"state", finding.state},
                              {"description", finding.description},
                              {"detail", finding.detail},
                              {"cases", cases}});
  }
  return out;
}

std::string to_report(const std::vector<Finding>& findings, const CardList& list) {
  std::string out = fmt::format("Residua {}, CUDA sources {}\n", version(), cuda_sources_hash());
  for (const Card& card : list.cards) {
    out += fmt::format("{}, {}, capability {}, driver for CUDA {}\n", card.name,
                       byte_size(card.memory), card.capability, list.driver);
  }
  for (const Finding& finding : findings) {
    out += fmt::format("\n{:<6}{}{}\n      {}\n", finding.device, finding.state,
                       finding.description.empty() ? "" : " (" + finding.description + ")",
                       finding.detail);
  }
  return out;
}

void run(Context& context) {
  const DeviceRequest& request = context.inputs.device;
  CardList list;
  std::vector<Finding> findings{{"cpu"}};
  examine(*context.devices->cpu(), findings[0]);
  if (request.device != Device::Cpu)
    findings.push_back(examine_gpu(request, context.devices->cpu()->threads(), list));
  if (context.writes()) {
    CsvWriter csv(context.output);
    csv.row("device", "state", "description", "detail");
    for (const Finding& finding : findings)
      csv.row(finding.device, finding.state, finding.description, finding.detail);
    csv.commit();
  }
  context.print({}, to_json(findings, list), to_report(findings, list));
  for (const Finding& finding : findings) {
    if (finding.state == "passed" ||
        (finding.state == "unavailable" && request.device != Device::Cuda))
      continue;
    throw Error("The " + finding.device + " device cannot be used: " + finding.detail, "");
  }
}

}  // namespace

Command doctor_command() {
  return {{"doctor", "Show the devices, and test each", kReadsFiles, kWritesTable},
          [](Parameters&) {},
          run};
}

}  // namespace residua::app
