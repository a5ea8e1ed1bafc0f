#pragma once

#include <QApplication>

#include "tests/support/fixtures.h"
#include "tests/support/registry.h"

namespace residua::test {

/// The sandbox comes first, since it tells the application to draw offscreen.
template <class Test>
int run_with_windows(int argc, char** argv) {
  Sandbox sandbox;
  const QApplication application(argc, argv);
  Test test(sandbox);
  return QTest::qExec(&test, argc, argv);
}

}  // namespace residua::test

/// Ends the file of a test that draws or shows windows. Its constructor takes a `Sandbox&`.
#define REGISTER_WINDOW_TEST(Test) REGISTER_TEST_AS(Test, residua::test::run_with_windows<Test>)
