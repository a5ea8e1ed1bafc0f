#pragma once

#include "engine/analyses/request/options.h"
#include "engine/core/strings.h"
#include "engine/study/report_data.h"
#include "engine/study/report_tables.h"
#include "engine/study/report_text.h"

namespace residua {

inline Provenance provenance_of(const study::Study& study) {
  return {.model = study.path().filename(), .device = "cpu", .seed = study.plan().seed};
}

struct StudyReportAnalysis {
  static constexpr About about{"study report",
                               "Results; with -o, the whole report as PDF or the answers as CSV",
                               kReadsFiles};

  enum class Figure { Arms, Raters, Layers, SpectrumTask, SpectrumByRank, Tables };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Arms, "arms"},
                                          {Raters, "raters"},
                                          {Layers, "layers"},
                                          {SpectrumTask, "spectrum"},
                                          {SpectrumByRank, "spectrum-by-rank"},
                                          {Tables, "tables"}});
  }

  struct Results {
    std::shared_ptr<const study::Study> study;  ///< The report points into it.
    study::Report report;
  };

  std::string file;
  std::optional<Figure> figure;
  bool marks = false;

  void parameters(Parameters& p) {
    p("study", file, "The study's file").argument("STUDY").input();
    p("figure", figure, "Write only this figure, or its data").presentation();
    p("marks", marks, "As CSV, the spectrum task's marks").presentation();
  }

  /// With no figure, a CSV file has the answers and a PDF the whole report.
  void resolve(Session& session) {
    refuse_if(marks && (!session.writes(".csv") || figure),
              "--marks goes with -o FILE.csv, and with no --figure");
    if (!figure && !session.writes(".csv") && !session.writes(".pdf")) figure = Figure::Arms;
    file = fs::absolute(file);
  }

  Results run(Session&) const {
    const auto opened = std::make_shared<const study::Study>(file);
    study::Report report = analyse(*opened);
    return {opened, std::move(report)};
  }

  Provenance provenance(const Results& results, Session&) const {
    return provenance_of(results.report.study);
  }

  Json to_json(const Results& results, Session&) const { return study::to_json(results.report); }

  std::string to_terminal(const Results& results, Session&) const {
    return terminal_text_of(results.report);
  }

  bool write(const Results& results, Session& session) const {
    if (figure || !session.writes(".csv")) return false;
    CsvWriter csv(session.output);
    marks ? write_marks(results.report, csv) : write_answers(results.report, csv);
    csv.commit();
    return true;
  }
};

}  // namespace residua
