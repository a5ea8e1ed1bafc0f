#pragma once

#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include "cmake/precompiled/window.h"
