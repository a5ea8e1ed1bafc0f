#pragma once

#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include "cmake/precompiled/engine.h"
