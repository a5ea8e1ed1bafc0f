#include "engine/corpus/parquet/parquet_rows.h"

#include <algorithm>

#include "engine/core/strings.h"
#include "engine/corpus/parquet/column_reader.h"

namespace residua::parquet {
namespace {

constexpr std::size_t kMaxColumns = 20'000;

// The numbers of fields and of choices are those of parquet.thrift.
struct FooterField {
  static constexpr int kSchema = 2, kRowGroups = 4;
};
struct GroupField {
  static constexpr int kColumns = 1, kRows = 3, kColumnMetaData = 3;
};
struct SchemaField {
  static constexpr int kType = 1, kRepetition = 3, kName = 4, kChildren = 5, kConverted = 6,
                       kLogical = 10;
};
struct Repetition {
  static constexpr Index kRequired = 0, kRepeated = 2;
};
// Each as the older "converted" type, and as the newer "logical" one.
struct Annotation {
  int converted;
  int logical;

  bool marks(const Thrift& element) const {
    return element[SchemaField::kLogical].has(logical) ||
           (element.has(SchemaField::kConverted) &&
            element[SchemaField::kConverted].number == converted);
  }
};
constexpr Annotation kString{0, 1};
constexpr Annotation kList{3, 3};

// One field on the way from a row down to a column's values.
struct Step {
  std::optional<std::string_view> key;  // A list's own wrappers have none.
  bool is_repeated = false;
  Levels levels;
};

struct Leaf {
  std::vector<Step> path;
  std::optional<Type> type;  // Nothing for a column that is not read.
  std::unique_ptr<ColumnReader> reader;
};

std::optional<Type> type_of(const Thrift& element) {
  for (const Type type : {Type::Int32, Type::Int64, Type::Double, Type::ByteArray}) {
    if (element[SchemaField::kType].number == static_cast<Index>(type) &&
        (type != Type::ByteArray || kString.marks(element)))
      return type;
  }
  return std::nullopt;
}

// The schema lists its tree depth first. `wrappers` is how many levels from here are a list's own.
void add_leaves(const std::vector<Thrift>& schema, std::size_t& at, std::vector<Step> path,
                int wrappers, std::vector<Leaf>& leaves) {
  if (at >= schema.size() || std::ssize(path) >= kMaxJsonDepth / 2 || leaves.size() == kMaxColumns)
    throw Fault("its list of columns is cut short, or nested or long past the limits");
  const Thrift& element = schema[at++];
  const std::string_view name = element[SchemaField::kName].text;
  const Index repetition = element[SchemaField::kRepetition].number;
  const Index children = element[SchemaField::kChildren].number;
  Step step{wrappers > 0 ? std::nullopt : std::optional(name), repetition == Repetition::kRepeated,
            path.empty() ? Levels{} : path.back().levels};
  step.levels.definition += repetition == Repetition::kRequired ? 0 : 1;
  step.levels.repetition += step.is_repeated ? 1 : 0;
  path.push_back(step);
  if (children <= 0) {
    const std::optional<Type> type = type_of(element);
    // A real number may be a token id, but a list of them is an embedding.
    leaves.push_back(
        {path, type == Type::Double && step.levels.repetition > 0 ? std::nullopt : type});
  }
  // In older files the repeated group is itself the item.
  const bool wraps_item =
      wrappers == 2 && children == 1 && name != "array" && !name.ends_with("_tuple");
  for (Index child = 0; child < children; ++child)
    add_leaves(schema, at, path, kList.marks(element) ? 2 : wraps_item ? 1 : 0, leaves);
}

// `items` has the place of the current item in each list on the way.
void put(Json& row, const Leaf& leaf, std::uint64_t definition,
         const std::vector<std::size_t>& items, Json value) {
  Json* place = &row;
  for (const Step& step : leaf.path) {
    if (step.key) place = &(*place)[std::string(*step.key)];
    if (step.is_repeated && place->is_null()) *place = Json::array();
    if (definition < step.levels.definition) return;
    if (step.is_repeated) place = &(*place)[items[step.levels.repetition]];
  }
  *place = std::move(value);
}

class ParquetRows final : public RowReader {
 public:
  ParquetRows(const fs::path& path, Index& bytes_read) : file_(path), bytes_read_(bytes_read) {
    try {
      read_footer();
    } catch (const Fault& fault) {
      throw error_for(fault);
    }
  }

  std::optional<DataRow> next() override try {
    while (left_in_group_ <= 0) {
      if (group_ == groups().size()) {
        file_.check_unchanged();
        return std::nullopt;
      }
      begin_group(groups()[group_++]);
    }
    --left_in_group_;
    DataRow row{Json::object(), "row " + std::to_string(++rows_)};
    for (const Leaf& leaf : leaves_) {
      if (leaf.reader) read_into(row, leaf);
      if (!leaf.type && rows_ == 1) row.value.emplace(*leaf.path[0].key, nullptr);
    }
    return row;
  } catch (const Fault& fault) {
    throw error_for(fault);
  } catch (const Json::type_error&) {
    throw error_for(Fault("its columns do not fit together"));
  }

  void keep_only(const std::string& column) override {
    for (Leaf& leaf : leaves_) {
      if (leaf.path[0].key == column) continue;
      leaf.type.reset();
      leaf.reader.reset();
    }
  }

 private:
  const std::vector<Thrift>& groups() const { return footer_[FooterField::kRowGroups].items; }

  Error error_for(const Fault& fault) const {
    if (!fault.is_unsupported)
      return {file_.path(), "this Parquet file is damaged: " + fault.why,
              "Download or save it again"};
    return {file_.path(), "this Parquet file " + fault.why + ", which Residua does not read",
            "Save it again with pyarrow's defaults, or as JSON Lines"};
  }

  // A file ends with its footer, the footer's length, and the four letters that it begins with.
  void read_footer() {
    const std::string_view all = file_.bytes();
    if (all.ends_with("PARE")) throw Fault("is encrypted", true);
    if (all.size() < 12 || !all.ends_with("PAR1")) throw Fault("its end is missing");
    const std::uint64_t length = Bytes{all.substr(all.size() - 8)}.fixed(4);
    if (length > all.size() - 12) throw Fault("its footer is longer than the file");
    Bytes bytes{all.substr(all.size() - 8 - length, length)};
    footer_ = Thrift::read(bytes);
    const std::vector<Thrift>& schema = footer_[FooterField::kSchema].items;
    for (std::size_t at = 1; at < schema.size();) add_leaves(schema, at, {}, 0, leaves_);
    if (std::ranges::none_of(leaves_, [](const Leaf& leaf) { return leaf.type.has_value(); }))
      throw Error(file_.path(), "this Parquet file has no column of text",
                  "Save its text as strings, not as bytes");
  }

  void begin_group(const Thrift& group) {
    const std::vector<Thrift>& chunks = group[GroupField::kColumns].items;
    if (chunks.size() != leaves_.size()) throw Fault("a row group has other columns than the file");
    bytes_read_ = file_.stamp().size / std::ssize(groups()) * static_cast<Index>(group_ - 1);
    left_in_group_ =
        std::ranges::any_of(leaves_, [](const Leaf& leaf) { return leaf.type.has_value(); })
            ? group[GroupField::kRows].number
            : 0;
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      Leaf& leaf = leaves_[i];
      if (leaf.reader && leaf.reader->peek())
        throw Fault("a column has more rows than its row group");
      if (leaf.type && left_in_group_ > 0)
        leaf.reader = std::make_unique<ColumnReader>(file_, chunks[i][GroupField::kColumnMetaData],
                                                     *leaf.type, leaf.path.back().levels);
    }
  }

  static void read_into(DataRow& row, const Leaf& leaf) {
    std::vector<std::size_t> items(leaf.path.back().levels.repetition + 1);
    Index bytes = 0;
    for (Index count = 0;; ++count) {
      const std::optional<Levels> levels = leaf.reader->peek();
      if (count > 0 && (!levels || levels->repetition == 0)) return;
      if (!levels || (count == 0 && levels->repetition > 0))
        throw Fault("a column has fewer rows than its row group");
      ++items[levels->repetition];
      std::fill(items.begin() + static_cast<Index>(levels->repetition) + 1, items.end(), 0);
      Json value = leaf.reader->take();
      bytes += value.is_string() ? std::ssize(value.get_ref<const std::string&>()) : 0;
      if (count >= kMaxRowValues || bytes > LineReader::kMaxLineBytes)
        throw Fault("has a row of more than " + counted(kMaxRowValues, "value") + " or " +
                        byte_size(LineReader::kMaxLineBytes),
                    true);
      put(row.value, leaf, levels->definition, items, std::move(value));
    }
  }

  MappedFile file_;
  Index& bytes_read_;
  Thrift footer_;
  std::vector<Leaf> leaves_;
  std::size_t group_ = 0;
  Index left_in_group_ = 0;
  Index rows_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> read_rows(const fs::path& path, Index& bytes_read) {
  return std::make_unique<ParquetRows>(path, bytes_read);
}

}  // namespace residua::parquet
