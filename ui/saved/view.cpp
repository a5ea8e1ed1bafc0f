#include "ui/saved/view.h"

#include <QRegularExpression>
#include <algorithm>

#include "ui/charts/fields.h"

namespace residua::ui {
namespace {

// What is unset is left out, which keeps a workspace short.
QJsonObject without_blanks(QJsonObject json) {
  for (const QString& key : json.keys()) {
    const QJsonValue value = json[key];
    if (value.isNull() || value == "" || value == QJsonArray() || value == QJsonObject())
      json.remove(key);
  }
  return json;
}

template <class Id>
QString name_or_blank(const std::optional<Id>& id) {
  return id ? qt(id->name()) : QString();
}

HeadId required_head(const Fields& fields, const QString& key, const QString& name) {
  if (const auto id = head_named(name)) return *id;
  throw fields.invalid(key, "written like 5.1");
}

QJsonObject selection_json(const Place& place) {
  return without_blanks(
      {{"head", name_or_blank(place.head)},
       {"overlaid", array_of(place.heads, [](HeadId id) { return qt(id.name()); })},
       {"isolated", place.isolated ? true : QJsonValue()},
       {"partner", name_or_blank(place.partner)},
       {"virtual_head", place.virtual_head ? true : QJsonValue()},
       {"query", or_null(place.query)},
       {"key", or_null(place.key)},
       {"token", or_null(place.token)},
       {"neuron", name_or_blank(place.neuron)}});
}

Place read_selection(const Fields& fields) {
  const auto head = [&](const char* key) {
    return fields.has(key) ? std::optional(required_head(fields, key, fields.text(key)))
                           : std::nullopt;
  };
  Place place;
  for (const QString& name : fields.texts("overlaid")) {
    const HeadId id = required_head(fields, "overlaid", name);
    if (std::ranges::count(place.heads, id) == 0) place.toggle(id);
  }
  if (head("head")) place.select(*head("head"));
  place.isolated = fields.flag("isolated");
  place.partner = head("partner");
  place.virtual_head = fields.flag("virtual_head");
  place.query = fields.whole("query", 0, INT32_MAX);
  place.key = fields.whole("key", 0, INT32_MAX);
  place.token = fields.whole("token", 0, INT32_MAX);
  if (const auto neuron = head("neuron"))
    place.neuron = Unit{kNeuronSpace, neuron->layer, neuron->head};
  return place;
}

}  // namespace

std::optional<HeadId> head_named(const QString& name) {
  const auto parts = QRegularExpression(R"(^([0-9]{1,6})\.([0-9]{1,8})$)").match(name);
  if (!parts.hasMatch()) return std::nullopt;
  return HeadId{parts.captured(1).toInt(), parts.captured(2).toInt()};
}

QJsonObject to_json(const ModelLink& link) {
  return without_blanks({{"model", qt(link.source.model)},
                         {"config", qt(link.source.config)},
                         {"tokenizer", qt(link.source.tokenizer)},
                         {"weights_hash", qt(link.weights_hash)}});
}

ModelLink read_link(const Fields& fields) {
  return {{fields.bytes("model"), fields.bytes("config"), fields.bytes("tokenizer")},
          fields.bytes("weights_hash")};
}

QJsonObject to_json(const SavedView& view) {
  QJsonObject colors;
  for (const auto& [id, color] : view.colors) colors[qt(id.name())] = qint64{color};
  QJsonObject json =
      without_blanks({{"model", to_json(view.model)},
                      {"start_token", view.start_token},
                      {"folded", view.folded},
                      {"interventions", QJsonArray::fromStringList(view.interventions)},
                      {"reference", view.reference},
                      {"before", view.before ? true : QJsonValue()},
                      {"page", kPageKeys.at(static_cast<int>(view.place.page))},
                      {"selection", selection_json(view.place)},
                      {"head_colors", colors},
                      {"controls", view.controls},
                      {"index", qt(view.index)},
                      {"study", qt(view.study)}});
  if (view.prompt) json["prompt"] = *view.prompt;
  if (view.units != UnitKind::Neuron) json["units"] = key_of(view.units);
  if (!view.corpus.paths.empty()) {
    json["corpus"] = without_blanks({{"paths", array_of(view.corpus.paths, qt)},
                                     {"column", qt(view.corpus.column)},
                                     {"tokens", qint64{view.corpus.max_tokens}}});
  }
  return json;
}

SavedView read_view(const Fields& fields) {
  SavedView view{.model = read_link(fields.section("model")),
                 .start_token = fields.flag("start_token", true),
                 .folded = fields.flag("folded", true),
                 .interventions = fields.texts("interventions"),
                 .reference = fields.text("reference"),
                 .before = fields.flag("before"),
                 .place = read_selection(fields.section("selection")),
                 .controls = fields.section("controls").json(),
                 .index = fields.bytes("index"),
                 .study = fields.bytes("study")};
  if (fields.has("prompt")) view.prompt = fields.text("prompt");
  view.place.page = static_cast<Page>(fields.choice("page", kPageKeys));
  view.units = static_cast<UnitKind>(fields.choice("units", kUnitKeys));
  const Fields colors = fields.section("head_colors");
  for (const QString& name : colors.json().keys())
    view.colors[required_head(colors, name, name)] = colors.count(name, 0, Theme::kSeriesCount - 1);
  const Fields corpus = fields.section("corpus");
  for (const QString& path : corpus.texts("paths")) view.corpus.paths.push_back(path.toStdString());
  view.corpus.column = corpus.bytes("column");
  view.corpus.max_tokens =
      corpus.whole("tokens", 1, Index{1} << 50).value_or(view.corpus.max_tokens);
  return view;
}

}  // namespace residua::ui
