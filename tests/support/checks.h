#pragma once

#include <QTest>
#include <functional>
#include <span>
#include <string>

#include "tests/support/registry.h"

namespace residua::test {

/// The largest difference. Infinite if the sizes differ, or if either side has a NaN.
double distance(std::span<const float> actual, std::span<const float> expected);

/// The message of the `Error` that `call` throws, or a sentence saying that it threw none.
QString refusal(const std::function<void()>& call);

/// Empty if `whole` contains `part`.
inline QString complaint_if_missing(const QString& whole, const QString& part) {
  return whole.contains(part) ? QString() : part + " is not in: " + whole;
}

}  // namespace residua::test

/// For numbers or lists of them. Fails on NaN.
#define CHECK_NEAR(actual, expected, tolerance)                                            \
  do {                                                                                     \
    const double gap =                                                                     \
        residua::test::distance(std::vector<float>{actual}, std::vector<float>{expected}); \
    QVERIFY2(gap <= (tolerance), qPrintable(QString(#actual " is off by %1").arg(gap)));   \
  } while (false)

#define CHECK_CONTAINS(text, part)                                             \
  do {                                                                         \
    const QString complaint = residua::test::complaint_if_missing(text, part); \
    QVERIFY2(complaint.isEmpty(), qPrintable(complaint));                      \
  } while (false)

/// For a list of conformance outcomes.
#define CHECK_PASSED(outcomes)                                                                    \
  do {                                                                                            \
    for (const auto& outcome : (outcomes)) QVERIFY2(outcome.passed(), outcome.summary().c_str()); \
  } while (false)

/// The statement must throw an `Error` whose message has these words.
#define CHECK_REFUSED(statement, words) \
  CHECK_CONTAINS(residua::test::refusal([&] { statement; }), words)
