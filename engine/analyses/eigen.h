#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/eigenvalues.h"

namespace residua {

struct EigenAnalysis {
  static constexpr About about{"eigen", "Eigenvalues of the heads' circuits"};

  enum class Figure { Plane, Grid, Histogram, Tests, Induction };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Plane, "plane"},
                                          {Grid, "grid"},
                                          {Histogram, "histogram"},
                                          {Tests, "tests"},
                                          {Induction, "induction"}});
  }

  Circuit circuit = Circuit::FullOv;
  std::optional<HeadId> head;
  Embedding embedding = Embedding::Raw;
  Index distance = 0;
  std::optional<HeadId> through;
  bool tests = false;
  std::optional<Figure> figure;

  void parameters(Parameters& p) {
    p("circuit", circuit, "The matrix");
    p("head", head, "Only this head");
    list_embedding(p, embedding).on_page(key_of(Embedding::Auto));
    list_distance(p, distance);
    p("through", through, "Read the keys, or for OV the values, through this earlier head");
    p("tests", tests, "Add the diagonal and own-top-k tests of copying").presentation();
    list_figure(p, figure);
  }

  Figure chosen_figure() const { return figure.value_or(head ? Figure::Plane : Figure::Grid); }

  void resolve(Session& session) {
    figure = chosen_figure();
    tests = tests || figure == Figure::Tests;
    refuse_if(tests && !head, "the tests of copying need --head");
    refuse_if(figure == Figure::Plane && !head, "--figure plane needs --head");
    refuse_if(figure == Figure::Tests && circuit != Circuit::FullOv,
              "--figure tests is of --circuit full-ov");
    note_distance(distance, session);
    if (figure != Figure::Induction) return;
    circuit = Circuit::FullQk;
    if (!through)
      through = session.scores()->previous_token_head(session.architecture().n_layers - 1);
  }

  Spectra run(Session& session) const {
    return head_spectra(session.weights(),
                        {circuit, embedding, through, distance, head, session.seed()},
                        session.task);
  }

  CopyingTests copying(Session& session) const {
    return copying_tests(session.weights(),
                         {.head = *head, .embedding = embedding, .values_through = through},
                         session.seed(), session.task);
  }

  /// Of every head, to set beside their matching.
  std::shared_ptr<const Spectra> full_ov(Session& session) const {
    return std::static_pointer_cast<const Spectra>(
        Request(EigenAnalysis{.embedding = embedding}, session.inputs).run(session));
  }

  Json to_json(const Spectra& spectra, Session& session) const {
    Json out{{"heads", Json::array()},
             {"circuit", key_of(spectra.request.circuit)},
             {"embedding", key_of(spectra.request.embedding)}};
    for (const HeadSpectrum& each : spectra.heads) {
      Json& entry = out["heads"].emplace_back(Json{
          {"head", each.head.name()}, {"positivity", tidy(static_cast<float>(each.positivity))}});
      for (const std::complex<double> z : each.eigenvalues)
        entry["eigenvalues"].push_back(
            {tidy(static_cast<float>(z.real())), tidy(static_cast<float>(z.imag()))});
      if (figure != Figure::Induction) continue;
      entry["full_ov_positivity"] =
          tidy(static_cast<float>(full_ov(session)->find(each.head)->positivity));
      entry["induction"] = tidy(session.scores()->of(HeadScore::Induction, each.head));
    }
    if (figure == Figure::Induction) {
      out["through"] = through->name();
    } else if (tests) {
      const CopyingTests shares = copying(session);
      out.update({{"sample", shares.sample},
                  {"positive_diagonal", tidy(shares.positive_diagonal)},
                  {"own_top_1", tidy(shares.own_top_1)},
                  {"own_top_5", tidy(shares.own_top_5)}});
    }
    return out;
  }
};

}  // namespace residua
