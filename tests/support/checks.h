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

}  // namespace residua::test

/// For numbers or lists of them. Fails on NaN.
#define CHECK_NEAR(actual, expected, tolerance)                                            \
  do {                                                                                     \
    const double gap =                                                                     \
        residua::test::distance(std::vector<float>{actual}, std::vector<float>{expected}); \
    QVERIFY2(gap <= (tolerance), qPrintable(QString(#actual " is off by %1").arg(gap)));   \
  } while (false)

#define CHECK_CONTAINS(text, part)                                                      \
  do {                                                                                  \
    const QString& whole = (text);                                                      \
    QVERIFY2(whole.contains(part), qPrintable(QString(part) + " is not in: " + whole)); \
  } while (false)

/// For a list of conformance outcomes.
#define CHECK_PASSED(outcomes)                                                                    \
  do {                                                                                            \
    for (const auto& outcome : (outcomes)) QVERIFY2(outcome.passed(), outcome.summary().c_str()); \
  } while (false)

/// The statement must throw an `Error` whose message has these words.
#define CHECK_REFUSED(statement, words) \
  CHECK_CONTAINS(residua::test::refusal([&] { statement; }), words)
