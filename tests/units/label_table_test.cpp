#include "engine/units/label_table.h"

#include "engine/units/index/index.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class LabelTableTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const fs::path index_path_ = fixture("release/inputs/small.index");
  const NeuronIndex index_{index_path_};
  const std::string weights_ = index_.info().provenance.weights_hash;
  // What the samples of format 3 hold.
  const Labels sample_{
      {{kHeadSpace, 1, 0}, {"previous token", "", "Ann", "2026-01-02T03:04:05Z"}},
      {{kNeuronSpace, 0, 2}, {"=digits, café", "two\nlines", "Ann", "2026-01-02T03:04:05Z"}},
      {{kNeuronSpace, 1, 3}, {"royalty", "", "some-model", "2026-01-03T00:00:00Z", true, 0.85}}};

  LabelTable read(const std::string& text) {
    return read_label_table(sandbox_.file("labels.csv", text), index_.info());
  }

 private slots:
  void a_file_of_format_3_opens() {
    QCOMPARE(read_labels(weights_, fixture("neurons/labels_format_3.sqlite")), sample_);
  }

  void a_file_of_format_2_migrates_on_the_first_write() {
    const std::string weights =
        NeuronIndex(fixture("neurons/index_format_2.index")).info().provenance.weights_hash;
    const fs::path file =
        sandbox_.file("labels.sqlite", bytes_of(fixture("neurons/labels_format_2.sqlite")));
    Labels labels = read_labels(weights, file);
    QCOMPARE(labels.size(), 2);
    labels[{}] = sample_.at({kNeuronSpace, 1, 3});
    save_label(weights, {}, labels[{}], file);
    QCOMPARE(read_labels(weights, file), labels);
    save_label(weights, {}, {"undated"}, file);
    QCOMPARE(read_labels(weights, file)[{}].date.size(), 20);
  }

  void a_person_s_edit_makes_a_model_s_label_theirs() {
    const Label& old = sample_.at({kNeuronSpace, 1, 3});
    const Label noted = edited_label(old, old.label, "I doubt it", "Ann");
    QCOMPARE(noted.model_mark(), "model-labelled by some-model, score 0.85");
    const Label edited = edited_label(old, "kings", "", "Ann");
    QVERIFY(!edited.by_model && !edited.score && edited.author == "Ann" && edited.date != old.date);
  }

  void an_export_comes_back_exactly() {
    Labels labels;
    Index number = 0;
    for (const char* text :
         {"'s", "''", "'=1", " -1", "@a", "+", "a;\"b\"\tc", " lead ", "NA", "007"})
      labels[{kNeuronSpace, 0, number++}] = {text, text, text, "", true, 2.0 / 3};
    const fs::path csv = sandbox_.folder() / "labels.csv";
    export_labels(labels, index_.info().provenance, csv);
    const LabelTable table = read_label_table(csv, index_.info());
    QCOMPARE(table.labels, labels);
    QVERIFY(table.notes.empty());
  }

  // pandas read an export, and wrote it with its defaults, and as a German spreadsheet would.
  void tables_that_pandas_saved_are_read() {
    for (const char* name : {"neurons/labels_pandas.csv", "neurons/labels_pandas_semicolons.csv"})
      QCOMPARE(read_label_table(fixture(name), index_.info()).labels, sample_);
  }

  void the_release_s_columns_and_a_typed_table_are_read() {
    const LabelTable released =
        read("layer,neuron,label,note\r\n1,3,royalty,\"'=mostly, kings\"\r\n");
    QCOMPARE(released.labels, (Labels{{{kNeuronSpace, 1, 3}, {"royalty", "=mostly, kings"}}}));
    CHECK_CONTAINS(released.notes.at(0).c_str(), "no weights_hash");
    QCOMPARE(
        read("My labels\nLabel\tLayer\tNeuron\tDate\n's suffix\t0.0\t2\t1/2/26\n\t0\t3\t\n").labels,
        (Labels{{{kNeuronSpace, 0, 2}, {"'s suffix"}}}));
  }

  void an_unclear_table_is_refused_by_its_line() {
    const std::string start = "layer,neuron,label,weights_hash\n0,1,fine,\n";
    CHECK_REFUSED(read(start + "0,2,a,abc\n"), "line 3: its label is of other weights");
    CHECK_REFUSED(read(start + "0,999,a,\n"), "has no neuron L0N999");
    CHECK_REFUSED(read(start + "0,1.5,a,\n"), "its neuron is");
    CHECK_REFUSED(read(start + "0,1,other,\n"), "an earlier row");
    CHECK_REFUSED(read(start + "0,2,a,,b\n"), "it has 5 fields");
    CHECK_REFUSED(read("neuron,label\n1.30,a\n"), "the columns layer, neuron and label");
    CHECK_REFUSED(read("layer,neuron,label,label\n0,1,a,b\n"), "two columns");
    CHECK_REFUSED(read("layer,neuron,label,model_labelled,label_score\n0,1,a,yes,85\n"), "0 to 1");
    CHECK_REFUSED(read(""), "no labels");
  }

  void an_import_overwrites_nothing_unless_it_is_told_to() {
    const Variables own{{"XDG_DATA_HOME", sandbox_.folder().c_str()}};
    const fs::path file = fs::path(own.begin()->second.toStdString()) / "residua/labels.sqlite";
    save_label(weights_, {kNeuronSpace, 1, 3}, {"mine", "my note"}, file);
    const Labels before = read_labels(weights_, file);
    const QStringList command{"labels", index_path_.c_str(), "--json", "--import",
                              fixture("neurons/labels_pandas.csv").c_str()};
    CHECK_CONTAINS(residua_with(command, own).err, "1 unit already has another label");
    QCOMPARE(read_labels(weights_, file), before);

    const Json kept = residua_with(command + QStringList{"--keep-mine"}, own).json();
    QVERIFY(kept["imported"]["added"] == 2 && kept["labels"][2]["label"] == "mine");
    const Json replaced = residua_with(command + QStringList{"--replace"}, own).json();
    QVERIFY(replaced["imported"]["unchanged"] == 2 && replaced["labels"][2]["label_score"] == 0.85);
    // The table had no note to put in its place.
    Labels wanted = sample_;
    wanted[{kNeuronSpace, 1, 3}].note = "my note";
    QCOMPARE(read_labels(weights_, file), wanted);
    CHECK_CONTAINS(residua_with({"neurons", index_path_.c_str(), "--find", "royal"}, own).out,
                   "model-labelled");
  }
};

REGISTER_TEST(LabelTableTest)
#include "label_table_test.moc"
