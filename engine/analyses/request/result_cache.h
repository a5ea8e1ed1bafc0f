#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace residua {

/// The result of any analysis. Its request knows the type.
using AnyResult = std::shared_ptr<const void>;

/// The results that were used last, by their requests' keys. Safe to use from several threads.
class ResultCache {
 public:
  static constexpr std::size_t kCapacity = 48;

  /// Calls `compute` unless the result is there. What fails or is cancelled is not kept.
  AnyResult find_or(const std::string& key, const std::function<AnyResult()>& compute) {
    std::unique_lock lock(mutex_);
    for (auto each = entries_.begin(); each != entries_.end(); ++each) {
      if (each->first != key) continue;
      entries_.splice(entries_.begin(), entries_, each);
      return each->second;
    }
    lock.unlock();
    AnyResult result = compute();
    lock.lock();
    ++computed_;
    entries_.emplace_front(key, result);
    if (entries_.size() > kCapacity) entries_.pop_back();
    return result;
  }

  /// How many results have had to be computed.
  int computed() const {
    const std::lock_guard lock(mutex_);
    return computed_;
  }

 private:
  mutable std::mutex mutex_;
  std::list<std::pair<std::string, AnyResult>> entries_;  // the latest first
  int computed_ = 0;
};

}  // namespace residua
