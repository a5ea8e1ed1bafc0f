#include "tests/support/scans.h"

#include <numeric>

#include "engine/core/random.h"
#include "tests/support/checks.h"

namespace residua::test {

std::string id_corpus(Index documents, std::uint64_t seed) {
  Random random(seed);
  std::string lines;
  for (Index document = 0; document < documents; ++document) {
    lines += R"({"text": ")";
    for (Index left = 1 + random.below(40); left > 0; --left)
      lines += std::to_string(2 + random.below(random.below(2) == 0 ? 3 : 30)) + " ";
    lines += "\"}\n";
  }
  return lines;
}

fs::path scanned(Sandbox& sandbox, const std::shared_ptr<const Model>& model, ScanRequest request,
                 const Task& task) {
  if (request.index.empty()) request.index = sandbox.folder() / "scan.index";
  request.source = {model->name};
  scan(FoldedModel(model), request, task);
  return request.index;
}

QString difference(const fs::path& first, const fs::path& second) {
  const NeuronIndex a(first);
  const NeuronIndex b(second);
  if (a.info().ones != b.info().ones || a.info().summary() != b.info().summary())
    return "the tokens differ";
  const auto values = [](const std::vector<Example>& examples) {
    std::vector<float> all(examples.size());
    std::ranges::transform(examples, all.begin(), &Example::value);
    return all;
  };
  // Rounding can carry a value over the edge of a bin or a level, but seldom.
  Index units = 0;
  Index uneven = 0;
  for (const Group& group : a.info().groups()) {
    const GroupRecord ours = a.record(group);
    const GroupRecord theirs = b.record(group);
    if (distance(ours.sums.sketch, theirs.sums.sketch) >
        1e-4 * static_cast<double>(a.info().tokens()))
      return "the sketches differ";
    for (Index i = 0; i < std::ssize(ours.units); ++i, ++units) {
      const UnitRecord& x = ours.units[i];
      const UnitRecord& y = theirs.units[i];
      if (distance(values(x.strongest()), values(y.strongest())) > 1e-4)
        return "the strongest examples differ";
      const auto our_counts = ours.sums.counts_of(i);
      const auto their_counts = theirs.sums.counts_of(i);
      if (std::reduce(our_counts.begin(), our_counts.end()) !=
          std::reduce(their_counts.begin(), their_counts.end()))
        return "the counts differ";
      uneven +=
          !std::ranges::equal(our_counts, their_counts) ||
                  !std::ranges::equal(x.samples(), y.samples(), {}, &Example::key, &Example::key)
              ? 1
              : 0;
    }
  }
  return uneven * 10 > units
             ? QString("%1 of %2 units have other samples or counts").arg(uneven).arg(units)
             : QString();
}

}  // namespace residua::test
