// A test program holds many test classes, and runs one of them in each process.
#pragma once

#include <QCoreApplication>
#include <QTest>

namespace residua::test {

using TestMain = int (*)(int argc, char** argv);

/// Adds a test to the program, under the name of its source file.
bool register_test(const char* source, TestMain start) noexcept;

template <class Test>
int run_without_windows(int argc, char** argv) {
  const QCoreApplication application(argc, argv);
  Test test;
  return QTest::qExec(&test, argc, argv);
}

}  // namespace residua::test

#define REGISTER_TEST_AS(name, start)                    \
  [[maybe_unused]] static const bool registered_##name = \
      residua::test::register_test(__FILE__, start);

/// For a test that starts in a way of its own: `start` is like a `main` function.
#define REGISTER_TEST_MAIN(start) REGISTER_TEST_AS(start, start)

/// Ends the file of a test that shows nothing. See windowed.h for the others.
#define REGISTER_TEST(Test) REGISTER_TEST_AS(Test, residua::test::run_without_windows<Test>)
