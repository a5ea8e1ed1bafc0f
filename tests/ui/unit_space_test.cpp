// A unit space that the program does not have is defined here, and then used as a neuron would be.
// Every expected number comes from the raw residual stream, by plain loops.

#include <QComboBox>
#include <QTableView>
#include <numeric>

#include <nlohmann/json.hpp>

#include "engine/core/random.h"
#include "engine/model/forward.h"
#include "engine/paths/prompt_run.h"
#include "engine/study/report.h"
#include "engine/study/scan_arms.h"
#include "engine/units/hypothesis.h"
#include "engine/units/labels.h"
#include "engine/units/similar.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;

namespace {

using Ids = std::vector<TokenId>;

constexpr const char* kProbes = "probe";
constexpr Index kCount = 11;
constexpr Index kLayer = 1;
constexpr Index kWindow = 16;

// Of length one, and not at right angles to the others.
std::vector<float> direction_of(Index index, Index width) {
  Random random(index);
  std::vector<float> row(width);
  for (float& value : row) value = static_cast<float>(random.normal());
  const float length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0F));
  for (float& value : row) value /= length;
  return row;
}

// Fixed directions in the residual stream, in one layer only.
class Probes : public UnitSpace {
 public:
  Probes() : UnitSpace({.key = kProbes, .label = "Probes", .noun = "probe"}) {}

  Index size(const Architecture&) const override { return kCount; }
  std::vector<Index> layers(const Architecture&) const override { return {kLayer}; }
  bool is_signed(const Architecture&) const override { return true; }
  Site site(const Architecture&, Index layer) const override { return {SiteKind::ResidPre, layer}; }
  Encoder encoder(const FoldedModel& model, Index layer) const override {
    return [columns = inputs(model, layer).transposed()](const Matrix& x) { return x * columns; };
  }
  Matrix inputs(const FoldedModel& model, Index) const override {
    const Index width = model.architecture().d_model;
    std::vector<float> all;
    for (Index i = 0; i < kCount; ++i)
      std::ranges::copy(direction_of(i, width), std::back_inserter(all));
    Backend& backend = *model.model().backend;
    return Matrix::of(backend, backend.upload(all, width));
  }
  Matrix outputs(const FoldedModel& model, Index layer) const override {
    return inputs(model, layer);
  }
};

// One probe's activation on each row of the stream.
std::vector<float> along(const std::vector<float>& stream, Index index, Index width) {
  const std::vector<float> direction = direction_of(index, width);
  std::vector<float> values(stream.size() / width);
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = std::inner_product(direction.begin(), direction.end(), &stream[i * width], 0.0F);
  return values;
}

}  // namespace

class UnitSpaceTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  const std::shared_ptr<const Model> model_ = open_model({fixture("models/gpt2")});
  const Index width_ = model_->architecture.d_model;
  const Index first_ = model_->vocabulary.start_token ? 1 : 0;
  const fs::path corpus_ = sandbox_.file("ids.jsonl", id_corpus(80));
  std::map<Ids, std::vector<float>> streams_;
  std::vector<Ids> windows_;
  fs::path index_;

  std::vector<float> expected(const Ids& ids, Index probe) {
    if (!streams_.contains(ids))
      streams_[ids] = BruteForce(*model_, ids).original(SiteKind::ResidPre, kLayer).values();
    return along(streams_[ids], probe, width_);
  }

  // Each token of the corpus, with the probe's activation on it, strongest first.
  std::vector<std::pair<float, TokenId>> firings(Index probe) {
    std::vector<std::pair<float, TokenId>> all;
    for (const Ids& ids : windows_) {
      const std::vector<float> values = expected(ids, probe);
      for (Index i = first_; i < std::ssize(ids); ++i) all.emplace_back(values[i], ids[i]);
    }
    std::ranges::sort(all, std::greater());
    return all;
  }

  // What adding the probe's direction to the last stream does to each logit, the scale aside.
  std::vector<float> logit_effects(Index probe) const {
    std::vector<float> direction = direction_of(probe, width_);
    const std::vector<float> gain = model_->backend->download(model_->weights.ln_final.gain);
    const float mean = std::reduce(direction.begin(), direction.end()) / static_cast<float>(width_);
    for (Index i = 0; i < width_; ++i) direction[i] = (direction[i] - mean) * gain[i];
    const std::vector<float> rows =
        model_->backend->download(model_->weights.unembed.matrix.transposed());
    std::vector<float> logits(rows.size() / width_);
    for (Index i = 0; i < std::ssize(logits); ++i)
      logits[i] = std::inner_product(direction.begin(), direction.end(), &rows[i * width_], 0.0F);
    const float shift =
        std::reduce(logits.begin(), logits.end()) / static_cast<float>(logits.size());
    for (float& logit : logits) logit -= shift;
    return logits;
  }

  // The loss when the probe is given these activations, and nothing else in the stream moves.
  float loss_with(const Ids& ids, Index probe, const std::vector<float>& wanted) {
    const std::vector<float> had = expected(ids, probe);
    const std::vector<float> direction = direction_of(probe, width_);
    std::vector<float> stream = streams_[ids];
    for (Index i = 0; i < std::ssize(stream); ++i)
      stream[i] += (wanted[i / width_] - had[i / width_]) * direction[i % width_];
    const BruteForce slow(*model_, ids);
    const Matrix changed = Matrix::of(*model_->backend, model_->backend->upload(stream, width_));
    return slow.loss({slow.replace(SiteKind::ResidPre, kLayer, changed)});
  }

 public:
  explicit UnitSpaceTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase() {
    register_space(std::make_unique<Probes>());
    CHECK_REFUSED(register_space(std::make_unique<Probes>()), "cannot be the key");
    QVERIFY(model_->architecture.d_mlp != kCount);
    cut_windows(model_->vocabulary, {{{corpus_}}, kWindow, model_->vocabulary.start_token},
                [&](CutWindow&& window) { windows_.push_back(window.ids); });
    index_ = scanned(sandbox_, model_,
                     {.corpus = {{corpus_}}, .window = kWindow, .spaces = {kProbes, kNeuronSpace}});
  }

  void it_is_scanned() {
    const NeuronIndex index(index_);
    QCOMPARE(index.info().space(kProbes), (IndexedSpace{kProbes, kCount, {kLayer}, true}));
    QVERIFY(index.info().find(kHeadSpace) == nullptr);
    for (Index probe = 0; probe < kCount; ++probe) {
      const UnitReport report = index.report({kProbes, kLayer, probe});
      const auto all = firings(probe);
      CHECK_NEAR(report.max, all[0].first, 1e-4);
      const auto above = std::ranges::count_if(all, [](auto each) { return each.first > 0; });
      CHECK_NEAR(report.density * static_cast<float>(all.size()), static_cast<float>(above), 1.01);
      QVERIFY(all.back().first >= 0 || report.intervals.back().low < 0);
      std::vector<Snippet> snippets = report.strongest;
      for (const Interval& each : report.intervals) snippets.push_back(each.samples.at(0));
      for (const Snippet& each : snippets)
        CHECK_NEAR(each.at(each.marked), expected(each.ids, probe)[each.marked], 1e-4);
    }
    CHECK_REFUSED(index.report({kProbes, 0, 0}), "no probe '0.0'");
    CHECK_REFUSED(index.report({kProbes, kLayer, kCount}), "probes run from 0 to 10");
  }

  void its_scan_is_resumed_and_kept_apart_from_others() {
    ScanRequest request{
        .corpus = {{corpus_}}, .window = kWindow, .spaces = {kProbes}, .shard = {0, 2}};
    request.index = scanned(sandbox_, model_, request);
    request.shard = {};
    // Its records are the same whatever is scanned beside it.
    QCOMPARE(difference(scanned(sandbox_, model_, request), index_), "");
    request.spaces.clear();
    CHECK_REFUSED(scanned(sandbox_, model_, request), "has the spaces probe");
    request.spaces = {kProbes};
    request.layers = {0};
    CHECK_REFUSED(scanned(sandbox_, model_, request), "none of the chosen layers");
    request.spaces = {"probes"};
    CHECK_REFUSED(scanned(sandbox_, model_, request), "head, negative, random, probe");
  }

  void the_model_reads_it() {
    const FoldedModel folded(model_);
    const Unit unit{kProbes, kLayer, 4};
    CHECK_NEAR(activations_of(folded, unit, {windows_[0]})[0], expected(windows_[0], 4), 1e-5);
    CHECK_NEAR(logit_weights(folded, unit, 1).raised[0].value, std::ranges::max(logit_effects(4)),
               1e-4);
    const NeuronLinks links = neuron_links(folded, unit, 1000);
    for (const auto& [list, layer] :
         {std::pair(&links.from_heads, 0), std::pair(&links.from_neurons, 0),
          std::pair(&links.to_heads, 1), std::pair(&links.to_neurons, 1)}) {
      QVERIFY(!list->empty());
      for (const Link& link : *list) QCOMPARE(link.component.layer, layer);
    }
    const NeuronIndex index(index_);
    QCOMPARE(test_hypothesis(index, &folded, {unit, R"(\d+)"}).levels[0].precision.value, 1);
    QCOMPARE(std::ssize(similar_units(index, unit, index, 100)), kCount - 1);
  }

  void it_is_ablated() {
    const Prompt prompt = model_->vocabulary.encode({.text = "3 1 4 1 5 9", .as_ids = true});
    const Prompt other = model_->vocabulary.encode({.text = "2 7 1 8 2 8", .as_ids = true});
    const PromptRunRequest request{prompt, model_->architecture.n_layers, true};
    const auto before = std::make_shared<const PromptRun>(run_prompt(model_, request));
    const std::vector<float> own = expected(prompt.ids, 7);
    const std::vector<float> drawn = expected(other.ids, 7);
    const float mean = std::reduce(drawn.begin() + first_, drawn.end()) / 6;
    std::vector<float> at_two = own;
    at_two[2] = 0;
    const std::map<std::string, std::vector<float>> cases{
        {"zero:probe/1.7", std::vector<float>(own.size())},
        {"zero:probe/1.7@2", at_two},
        {"mean:probe/1.7", std::vector(own.size(), mean)},
        {"resample:probe/1.7", drawn}};
    for (const auto& [text, wanted] : cases) {
      const Intervention each = Intervention::parse(text, model_->architecture);
      QCOMPARE(each.spelling(), text);
      const float loss = mean_loss(intervene(before, request, {{each}, other}).token_losses);
      CHECK_NEAR(loss, loss_with(prompt.ids, 7, wanted), 1e-5);
      QVERIFY(std::abs(loss - mean_loss(before->token_losses)) > 1e-4);
    }
    CHECK_REFUSED(Intervention::parse("zero:probe/0.7", model_->architecture), "from 1.0 to 1.10");
  }

  void it_is_browsed_labelled_and_ablated_in_the_window() {
    WindowDriver user;
    const auto cell = [&](int row, int column) {
      return user.find<QTableView>("Neurons").model()->index(row, column).data().toString();
    };
    const auto choose = [&](const char* box, const char* text) {
      user.find<QComboBox>(box).setCurrentText(text);
      user.settle();
    };
    user.open(fixture("models/gpt2"));
    user.type("Prompt", "3 1 4 1 5 9");
    user.bench.open({index_});
    user.settle();
    QCOMPARE(user.find<QComboBox>("Units").count(), 2);
    choose("Units", "Probes");
    CHECK_CONTAINS(user.shown_text(), "11 probes");
    for (int probe = 0; probe < kCount; ++probe)
      CHECK_NEAR(cell(probe, 2).toFloat(), firings(probe)[0].first, 0.006);

    user.type("Search", "1.7");
    const ui::Caption caption = user.view("Strongest examples").figure()->caption();
    QCOMPARE(caption.title, "Probe L1N7: strongest examples");
    CHECK_CONTAINS(caption.command, "1.7 --space probe");
    // The program knows nothing of the space, and the index is enough for it.
    QVERIFY(residua_with({"neuron", index_.c_str(), "1.7", "--space", kProbes, "--json"})
                .json()["kind"] == kProbes);
    WindowDriver by_view;
    by_view.bench.views.restore(
        ui::read_view({to_json(user.bench.views.capture_page()), "a view"}));
    by_view.settle();
    QCOMPARE(by_view.shown_commands(), user.shown_commands());
    WindowDriver by_request;
    by_request.show(*user.view("Strongest examples").figure());
    QVERIFY(by_request.shown_commands().contains(caption.command));

    user.type("Label", "seventh");
    QCOMPARE(read_labels(model_->weights_hash).size(), 1);
    QCOMPARE(read_labels(model_->weights_hash).at({kProbes, kLayer, 7}).label, "seventh");
    user.type("Search", "SEVEN");
    QCOMPARE(cell(0, 0) + cell(0, 4) + cell(1, 0), "L1N7seventh");
    user.press("Zero-ablate");
    const Ids ids = user.bench.prompt.run()->prompt.ids;
    CHECK_NEAR(mean_loss(user.bench.prompt.run()->token_losses),
               loss_with(ids, 7, std::vector<float>(ids.size())), 1e-5);
    user.press("Logit weights");
    CHECK_CONTAINS(user.view("Logit weights").figure()->caption().title, "Probe L1N7");

    choose("Search by", "Promotes");
    user.type("Search", "5");
    std::vector<float> promotions(kCount);
    for (Index probe = 0; probe < kCount; ++probe) promotions[probe] = logit_effects(probe)[5];
    QCOMPARE(cell(0, 0),
             QString("L1N%1").arg(std::ranges::max_element(promotions) - promotions.begin()));
    choose("Search by", "Fires on");
    const auto strongest = firings(7)[0];
    user.type("Search", QString::number(strongest.second));
    QStringList found;
    for (int row = 0; row < kCount; ++row) found << cell(row, 0);
    QVERIFY(strongest.first > 0 && found.contains("L1N7"));

    // The neuron of the same name has not taken its label.
    choose("Search by", "Name or label");
    choose("Units", "Neurons");
    user.type("Search", "seven");
    CHECK_CONTAINS(user.shown_text(), "0 neurons");
  }

  void it_is_rated_in_a_study() {
    const fs::path path = sandbox_.folder() / "a.study";
    study::Plan plan{.arms = {{"A", fixture("models/gpt2")}},
                     .raters = {"Ann"},
                     .neurons = 4,
                     .space = kProbes,
                     .least_windows = 5};
    Devices devices({Device::Cpu});
    study::scan_arms(plan, path, {{corpus_}}, devices);
    QCOMPARE(NeuronIndex(plan.arms[0].index).info().space_keys(),
             std::vector<std::string>{kProbes});
    plan.arms[0].index = index_;
    study::Study::create(path, plan);
    const fs::path packet = answer_all(path, 0, sandbox_.folder(), [](const study::Item& item) {
      const study::Passage& top = item.snippets[0];
      return study::Answer{.interpretable = true, .rule = top.spans[top.marked].text};
    });
    study::Study rated(path, study::Journal::Access::Append);
    rated.import(packet);
    rated.lock();
    rated.unblind();
    const study::Report report = study::analyse(rated);
    QVERIFY(report.arms[0].share.yes == 4 && rated.plan().space == kProbes);
    save_label(model_->weights_hash, {kProbes, kLayer, 7}, {});
    QCOMPARE(adopt_rules(report), 4);
    const Labels labels = read_labels(model_->weights_hash);
    QCOMPARE(std::ssize(labels), 4);
    // Each rule is the token that the rater saw at the peak.
    for (const auto& [unit, label] : labels) {
      QVERIFY(unit.space == kProbes && unit.layer == kLayer);
      QCOMPARE(label.label, std::to_string(firings(unit.index)[0].second));
    }
  }
};

REGISTER_WINDOW_TEST(UnitSpaceTest)
#include "unit_space_test.moc"
