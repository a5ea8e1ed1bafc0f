#pragma once

#include <any>

#include "engine/analyses/request/session.h"

namespace residua {

class JsonReader;

/// An entry of the registry: one analysis, for code that does not know its type. Each function
/// takes the analysis's own struct, and calls its member of the same name.
struct Analysis {
  About about;
  std::any defaults;
  void (*parameters)(std::any&, Parameters&);
  void (*resolve)(std::any&, Session&);
  AnyResult (*run)(const std::any&, Session&);
  Provenance (*provenance)(const std::any&, const AnyResult&, Session&);
  Json (*to_json)(const std::any&, const AnyResult&, Session&);
  std::string (*to_terminal)(const std::any&, const AnyResult&, Session&);
  /// Writes `Session::output`, and returns true, if that is not for a figure.
  bool (*write)(const std::any&, const AnyResult&, Session&);
};

/// In the order of the help.
const std::vector<Analysis>& all_analyses();
/// Throws if there is none.
const Analysis& analysis_named(std::string_view name);

/// All that decides one result and its figure: an analysis, its own parameters, and its inputs.
class Request {
 public:
  explicit Request(const Analysis& analysis) : analysis_(&analysis), own_(analysis.defaults) {}
  template <class Own>
  Request(Own own, Inputs given)
      : inputs(std::move(given)),
        analysis_(&analysis_named(Own::about.name)),
        own_(std::move(own)) {}

  static Request from_json(const JsonReader& stored);
  /// From a command's words, less the program's name. It may also have those of `more`.
  static Request from_words(const std::vector<std::string>& words, const Parameters& more = {});

  const Analysis& analysis() const { return *analysis_; }
  const About& about() const { return analysis_->about; }
  /// Null if it is of another analysis.
  template <class Own>
  const Own* as() const {
    return std::any_cast<Own>(&own_);
  }

  /// These refer to this object, and set its members.
  void list_own(Parameters& list) { analysis_->parameters(own_, list); }
  Parameters own_parameters();
  Parameters parameters();

  /// {"analysis": …, "parameters": …}
  Json to_json() const;
  std::vector<std::string> words() const;
  /// Differs whenever the request does, or a file of its own has been rewritten.
  std::string key() const;
  /// What decides its result: all that is only for presentation is at its default.
  Request without_presentation() const;
  bool operator==(const Request& other) const { return to_json() == other.to_json(); }

  /// Makes the dictionary one of its inputs, if it runs a model and asks for features. Its start
  /// token stays as it is.
  void offer_dictionary(const Dictionary& dictionary);
  /// Gives the session these inputs, checks the request against them, and fills in its defaults.
  void resolve(Session& session);
  /// Of a resolved request. It comes from the session's cache if it is there.
  AnyResult run(Session& session) const;

  Provenance provenance(const AnyResult& result, Session& session) const;
  Json result_json(const AnyResult& result, Session& session) const {
    return analysis_->to_json(own_, result, session);
  }
  std::string result_text(const AnyResult& result, Session& session) const {
    return analysis_->to_terminal(own_, result, session);
  }
  /// Writes `Session::output`, and returns true, if that is not for a figure.
  bool write(const AnyResult& result, Session& session) const;

  Inputs inputs;

 private:
  const Analysis* analysis_;
  std::any own_;
};

/// What `--json` prints: a result, with how it was made.
std::string json_document(Json result, Provenance origin, const Session& session);

template <class Own>
using ResultOf = decltype(std::declval<const Own&>().run(std::declval<Session&>()));

/// The result of another analysis of the same inputs, for one that builds on it.
template <class Own>
std::shared_ptr<const ResultOf<Own>> result_of(Own own, Session& session) {
  return std::static_pointer_cast<const ResultOf<Own>>(
      Request(std::move(own), session.inputs).run(session));
}

}  // namespace residua
