#include "engine/analyses/request/registry.h"
namespace residua {
namespace {

template <class Own>
std::string space_of_units(const Own& request) {
  if constexpr (requires { request.space; }) return request.space;
  if constexpr (requires { request.unit.space; }) return request.unit.space;
  return kNeuronSpace;
}

template <class Own>
const Own& own(const std::any& request) {
  return *std::any_cast<Own>(&request);
}

template <class Own>
const ResultOf<Own>& typed(const AnyResult& result) {
  return *static_cast<const ResultOf<Own>*>(result.get());
}

// An analysis must have `parameters`, `run` and `to_json`. Here are the defaults of the rest.
template <class Own>
Analysis entry_for() {
  using Any = const std::any&;
  return {
      Own::about,
      Own{},
      [](std::any& request, Parameters& list) { std::any_cast<Own&>(request).parameters(list); },
      []([[maybe_unused]] std::any& request, [[maybe_unused]] Session& session) {
        if constexpr (requires { &Own::resolve; }) std::any_cast<Own&>(request).resolve(session);
      },
      [](Any request, Session& session) -> AnyResult {
        return std::make_shared<const ResultOf<Own>>(own<Own>(request).run(session));
      },
      []([[maybe_unused]] Any request, [[maybe_unused]] const AnyResult& result, Session& session) {
        if constexpr (requires { &Own::provenance; }) {
          return own<Own>(request).provenance(typed<Own>(result), session);
        } else {
          if (Own::about.reads.task && session.inputs.task.is_given())
            return session.task_provenance();
          if (Own::about.reads.interventions) return session.run()->provenance;
          Provenance origin = session.weights().provenance();
          origin.seed = session.seed();
          return origin;
        }
      },
      [](Any request, const AnyResult& result, Session& session) {
        return own<Own>(request).to_json(typed<Own>(result), session);
      },
      [](Any request, const AnyResult& result, Session& session) {
        if constexpr (requires { &Own::to_terminal; }) {
          return own<Own>(request).to_terminal(typed<Own>(result), session);
        } else {
          return to_tables(
              with_labelled_parts(own<Own>(request).to_json(typed<Own>(result), session),
                                  space_of_units(own<Own>(request))));
        }
      },
      []([[maybe_unused]] Any request, [[maybe_unused]] const AnyResult& result,
         [[maybe_unused]] Session& session) {
        if constexpr (requires { &Own::write; }) {
          return own<Own>(request).write(typed<Own>(result), session);
        } else {
          return false;
        }
      }};
}

}  // namespace

const std::vector<Analysis>& all_analyses() {
  static const auto all = []<class... Own>(TypeList<Own...>) {
    return std::vector{entry_for<Own>()...};
  }(Registry{});
  return all;
}

}  // namespace residua
