#pragma once

#include <QString>
#include <string>

namespace residua::ui {

/// Text that a figure shows. Scripts read a figure's CSV, so where the text has been reworded, or
/// names a head as L5H1, this also holds the spelling that the CSV keeps.
class Wording : public QString {
 public:
  Wording() = default;
  Wording(const char* text) : QString(text) {}
  Wording(QString text) : QString(std::move(text)) {}
  Wording(QString shown, QString in_csv) : QString(std::move(shown)), in_csv_(std::move(in_csv)) {}

  const QString& in_csv() const { return in_csv_.isEmpty() ? *this : in_csv_; }
  std::string csv() const { return in_csv().toStdString(); }

 private:
  QString in_csv_;
};

/// Joins both spellings of each part.
inline Wording concatenated(std::initializer_list<Wording> parts) {
  QString shown;
  QString in_csv;
  for (const Wording& part : parts) {
    shown += part;
    in_csv += part.in_csv();
  }
  return {shown, in_csv};
}

}  // namespace residua::ui
