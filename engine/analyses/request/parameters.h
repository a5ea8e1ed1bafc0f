#pragma once

#include <deque>
#include <functional>

#include <nlohmann/json.hpp>

#include "engine/core/choices.h"
#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/model/architecture.h"

namespace residua {

/// A mistake in how something was asked for. A command then exits with status 2.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& cause) : Error(cause, "") {}
};

/// Reads "5.1" or "L5H1", whatever the model.
std::optional<HeadId> head_named(std::string_view name);

/// What a parameter that names a file or a folder has Residua read.
enum class InputKind {
  File,    ///< The file, or a folder's data files.
  Corpus,  ///< The file, or everything under the folder.
  Model,   ///< A model's weights, config and tokenizer, wherever its name leads.
};

/// One member of a request. Its flag, help, stored form and control all follow from this.
struct Parameter {
  enum class Type { Flag, Whole, Real, Text, Head };

  struct Option {
    std::string key;
    std::string label;
  };

  /// A flag that stands for one value, such as --value-weighted.
  struct Alias {
    std::string key;
    Json value;
    std::string help;
  };

  /// Null if it is unset. A head is its name, and an enum its key.
  Json get() const { return read(); }
  /// Takes what `get` gives, or a command's words for it. Throws if the value does not fit.
  void set(const Json& value) const;
  /// The items of a list, else the value if it is set and not empty.
  std::vector<Json> values() const;
  /// "--top", or "MODEL".
  std::string spelling() const { return is_argument ? value_name : "--" + key; }

  // These describe it further, and can be chained.
  Parameter& shown_as(const char* name);
  Parameter& range(long double low, long double high);
  Parameter& required();
  /// It is given by its place in the command, with no flag.
  Parameter& argument(const char* name);
  /// A list's values may follow one flag, as well as one each.
  Parameter& several();
  Parameter& input(InputKind kind = InputKind::File);
  /// It changes only how the result is drawn or printed, so requests that differ in it share one.
  Parameter& presentation();
  Parameter& on_page(Json value);
  /// Its text names heads or neurons. `get` then gives "5.1" even if the member holds "L5H1".
  Parameter& naming_parts();
  Parameter& alias(const char* flag, Json value, const char* text);

  std::string key;  ///< In files, and after two dashes in commands. It never changes.
  std::string help;
  const void* member = nullptr;
  std::function<Json()> read;
  std::function<void(const Json&)> write;
  Type type = Type::Text;
  bool is_list = false;
  bool is_optional = false;
  std::vector<Option> options;  ///< Empty if any value will do.
  std::string value_name = "TEXT";
  long double least = 0;
  long double most = 1'000'000;
  bool is_required = false;
  bool is_argument = false;
  bool takes_several = false;
  bool is_presentation = false;
  bool names_parts = false;
  std::optional<InputKind> input_kind;
  Json page_default;  ///< Null where a page's default is the command's.
  std::vector<Alias> aliases;
};

/// Converts one kind of member to JSON and back, and says what kind it is.
template <class T>
struct Codec {
  static Json encode(const T& value) {
    if constexpr (HasChoices<T>) {
      return key_of(value);
    } else if constexpr (std::same_as<T, HeadId>) {
      return value.name();
    } else {
      return value;
    }
  }

  static T decode(const Json& value) {
    if constexpr (HasChoices<T>) {
      return *from_key<T>(value.get<std::string>());
    } else if constexpr (std::same_as<T, HeadId>) {
      return *head_named(value.get<std::string>());
    } else {
      return value.get<T>();
    }
  }

  static void describe(Parameter& to) {
    if constexpr (HasChoices<T>) {
      for (const Choice<T>& each : kChoices<T>) to.options.push_back({each.key, each.label});
      to.value_name.clear();
    } else if constexpr (std::same_as<T, HeadId>) {
      to.shown_as("L.H").type = Parameter::Type::Head;
    } else if constexpr (std::same_as<T, bool>) {
      to.type = Parameter::Type::Flag;
    } else if constexpr (std::integral<T>) {
      to.shown_as("N").type = Parameter::Type::Whole;
    } else if constexpr (std::floating_point<T>) {
      to.shown_as("X").type = Parameter::Type::Real;
    }
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static Json encode(const std::optional<T>& value) {
    return value ? Codec<T>::encode(*value) : Json();
  }
  static std::optional<T> decode(const Json& value) {
    return value.is_null() ? std::nullopt : std::optional(Codec<T>::decode(value));
  }
  static void describe(Parameter& to) {
    Codec<T>::describe(to);
    to.is_optional = true;
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static Json encode(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(Codec<T>::encode(value));
    return list;
  }
  static std::vector<T> decode(const Json& list) {
    std::vector<T> values(list.size());
    std::transform(list.begin(), list.end(), values.begin(), Codec<T>::decode);
    return values;
  }
  static void describe(Parameter& to) {
    Codec<T>::describe(to);
    to.is_list = true;
  }
};

/// The list that a struct fills in its `parameters` function. It refers to that struct's members,
/// so the struct must outlive it and stay where it is.
class Parameters : public std::deque<Parameter> {
 public:
  Parameters() = default;
  template <class Owner>
    requires requires(Owner& owner, Parameters& list) { owner.parameters(list); }
  explicit Parameters(Owner& owner) {
    owner.parameters(*this);
  }

  template <class T>
  Parameter& operator()(const char* key, T& member, const char* help = "") {
    Parameter& added =
        emplace_back(Parameter{key, help, &member, [&member] { return Codec<T>::encode(member); },
                               [&member](const Json& value) { member = Codec<T>::decode(value); }});
    Codec<T>::describe(added);
    return added;
  }

  /// Null if there is none.
  const Parameter* find(std::string_view key) const;
  /// By key, with nothing for what is unset or empty.
  Json to_json() const;
  /// Sets those that the object has. Throws for any other key.
  void set(const Json& object) const;
  /// Gives those that have one their page's default.
  void use_page_defaults() const;
  /// Throws if a required one is unset. `owner` is the command's name.
  void check_required(const std::string& owner) const;
  /// Lets `change` rewrite every path that is read.
  void change_paths(const std::function<void(std::string&)>& change) const;
};

/// `request` with the defaults that a page has where they differ from the command's.
template <class Own>
Own for_page(Own request) {
  Parameters(request).use_page_defaults();
  return request;
}

}  // namespace residua
