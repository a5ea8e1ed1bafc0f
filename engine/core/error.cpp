#include "engine/core/error.h"

#include <new>

#include "engine/core/strings.h"

namespace residua {
namespace {

// Messages quote files and arguments, which may hold any bytes.
std::string sentence(const std::string& text) {
  if (text.empty()) return text;
  const bool closed = text.back() == '.' || text.back() == '?';
  return printable(text) + (closed ? "" : ".");
}

}  // namespace

Error::Error(const std::string& cause, const std::string& remedy)
    : std::runtime_error(sentence(cause) + (remedy.empty() ? "" : " " + sentence(remedy))),
      problem_(sentence(cause)),
      remedy_(sentence(remedy)) {}

Error::Error(const std::string& subject, const std::string& cause, const std::string& remedy)
    : Error(subject + ": " + cause, remedy) {}

Error Error::with_detail(std::string lines) const {
  Error longer = *this;
  longer.detail_ = std::move(lines);
  return longer;
}

void expect(bool holds, const char* contract) {
  if (!holds) throw std::logic_error(contract);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {"There is not enough memory", "Close other programs, or use a smaller model or text"};
  } catch (const std::logic_error& error) {
    return {"Internal error", error.what(), "Please report it, with the steps that led to it"};
  } catch (const std::exception& error) {
    return {error.what(), ""};
  }
}

}  // namespace residua
