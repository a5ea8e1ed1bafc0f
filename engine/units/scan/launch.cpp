#include "engine/units/scan/launch.h"

#include <algorithm>
#include <array>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua {
namespace {

// Slurm writes the tasks on each node as "4(x2),3".
std::optional<Index> number_in(const char* variable) {
  const std::string text = environment({variable}).value_or("");
  return parse_index(text.substr(0, text.find_first_of("(,")));
}

}  // namespace

Share Share::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto number = parse_index(text.substr(0, slash));
  const auto count = slash == text.npos ? std::nullopt : parse_index(text.substr(slash + 1));
  if (number && count && *number >= 1 && *number <= *count && *count <= 1'000'000)
    return {*number - 1, *count};
  throw Error("'" + excerpt(text) + "' is not a shard",
              "Write 1/4 for the first of four, up to 4/4");
}

Launch Launch::current() {
  if (environment({"RESIDUA_NO_RANKS"}).value_or("0") != "0") return {};
  // mpirun inside a Slurm job sets both kinds, and its own are the right ones.
  constexpr std::array<std::array<const char*, 4>, 3> kLaunchers{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_LOCAL_SIZE"},
       {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}}};
  for (const auto& names : kLaunchers) {
    const auto rank = number_in(names[0]);
    const auto size = number_in(names[1]);
    if (!rank || !size || *rank >= *size) continue;
    if (&names == &kLaunchers.back() && environment({"SLURM_PTY_PORT"})) break;
    const auto& local = number_in(names[2]) ? names : kLaunchers.back();
    return {{*rank, *size},
            {number_in(local[2]).value_or(0), std::max<Index>(number_in(local[3]).value_or(1), 1)}};
  }
  return {};
}

int Launch::threads() const {
  const Index shared = number_in("SLURM_CPUS_ON_NODE").value_or(container_cores());
  return static_cast<int>(std::clamp<Index>(shared / on_node.count, 1, available_cores()));
}

}  // namespace residua
