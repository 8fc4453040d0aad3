#include "formats/labels/yolo_config.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/lookalikes.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/label_file.h"
#include "formats/labels/layout/folder_names.h"

namespace ds {
namespace {

// yaml-cpp shares the nodes of aliases, and we look only two levels down, so
// these bound what aliases can multiply.
constexpr size_t kMaxValueBytes = 1024;
constexpr size_t kMaxSources = 10'000;

using Value = YoloIndex::Value;

std::string TooManyPaths() {
  return fmt::format("more than {} paths", WithCommas(kMaxSources));
}

std::optional<int> ParseIndex(std::string_view text) {
  const double number = ParseNumber(text).value_or(-1);
  if (number < 0 || number >= kMaxClasses || number != std::floor(number)) {
    return std::nullopt;
  }
  return static_cast<int>(number);
}

// As in "train:images".
bool LacksSpaceAfterKey(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = Trim(TakeLine(text));
    const size_t end =
        line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789");
    if (end > 0 && end != line.npos && end + 1 < line.size() &&
        line[end] == ':' && line[end + 1] != ' ' && line[end + 1] != '\t') {
      return true;
    }
  }
  return false;
}

// yaml-cpp tells where it gave up, which for a stray character is a later line.
std::string LikelyCause(std::string_view text, const std::string& complaint) {
  const auto has = [&](std::string_view part) { return text.contains(part); };
  if (has("\n\t"))
    return "a line is indented with a tab; YAML takes only spaces";
  if (has("\u00A0"))
    return "the file has a no-break space where a space belongs";
  if (has("```")) return "the file has Markdown's ``` lines";
  if (complaint.contains("escape"))
    return "a backslash between double quotes; write '/'";
  if (LacksSpaceAfterKey(text)) return "a key's colon needs a space after it";
  return complaint;
}

class YamlReader {
 public:
  explicit YamlReader(TextFile& file) : file_(file) {}

  // Throws YAML::Exception.
  YoloIndex Read() {
    const YAML::Node document =
        YAML::Load(WithLineFeeds(std::string(file_.text())));
    if (!document.IsMap()) {
      Refuse(document,
             LikelyCause(file_.text(),
                         "expected keys such as train, val and names"));
    }
    // As in PyYAML, the later of two equal keys counts.
    std::map<std::string, YAML::Node> values;
    for (const auto& pair : document) {
      const std::string& key = pair.first.Scalar();
      if (key.size() > kMaxValueBytes) continue;
      // What such a space seems to indent has become a key of its own.
      if (key.starts_with("\u00A0")) {
        Refuse(pair.first, "the line is indented with a no-break space");
      }
      const std::string name(WithoutQuotes(key));
      values.erase(name);
      values.emplace(name, pair.second);
    }
    for (const auto& [key, node] : values) {
      if (!node.IsNull()) ReadKey(key, node);
    }
    return std::move(config_);
  }

 private:
  [[noreturn]] static void Refuse(const YAML::Node& node,
                                  const std::string& message) {
    throw YAML::Exception(node.Mark(), message);
  }

  Value ValueOf(const YAML::Node& node) const {
    if (!node.IsScalar() && !node.IsNull()) Refuse(node, "expected one value");
    const std::string_view text = file_.text();
    std::string_view rest =
        text.substr(std::clamp<int>(node.Mark().pos, 0, text.size()));
    // A class may be called "null".
    if (node.IsNull()) {
      rest = rest.substr(0, LowerCase(rest.substr(0, 4)) == "null" ? 4 : 0);
      return {std::string(rest), rest};
    }
    if (node.Scalar().size() > kMaxValueBytes) {
      Refuse(node,
             fmt::format("a value of more than {} bytes", kMaxValueBytes));
    }
    if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
    const std::string_view scalar = node.Scalar();
    // YAML tags a value that has none of its own quotes with "?".
    const std::string_view value =
        node.Tag() == "?" ? WithoutQuotes(scalar) : scalar;
    // Escapes, anchors and block scalars are not written as they read.
    return {std::string(value),
            rest.starts_with(scalar)
                ? rest.substr(value.data() - scalar.data(), value.size())
                : rest.substr(0, 0)};
  }

  void ReadKey(const std::string& written_key, const YAML::Node& node) {
    const std::string key = LowerCase(written_key);
    const FolderMeaning meaning = MeaningOf(key);
    if (key == "path") {
      config_.root = ValueOf(node);
    } else if (key == "nc") {
      config_.count = ValueOf(node);
    } else if (key == "names") {
      ReadNames(node);
    } else if (key == "kpt_shape" && node.IsSequence() && node.size() == 2) {
      config_.pose_values =
          ParseIndex(node[0].Scalar()).value_or(0) *
          std::min(ParseIndex(node[1].Scalar()).value_or(0), 3);
    } else if (!meaning.split.empty() && !meaning.holds_labels &&
               key != "trainval" && !node.IsMap()) {
      path_count_ += std::max<size_t>(node.size(), 1);
      if (path_count_ > kMaxSources) Refuse(node, TooManyPaths());
      const auto add = [&](const YAML::Node& path) {
        Value value = ValueOf(path);
        if (value.text.empty()) return;
        config_.sources.push_back(
            {meaning.split, written_key, std::move(value)});
      };
      if (node.IsScalar()) add(node);
      for (const YAML::Node& path : node) add(path);
    }
  }

  void ReadNames(const YAML::Node& node) {
    if (node.IsScalar()) {
      config_.names_file = ValueOf(node);
      return;
    }
    if (node.size() > kMaxClasses) {
      Refuse(node, fmt::format("more than {} names", WithCommas(kMaxClasses)));
    }
    std::map<int, Value> names;
    for (const auto& entry : node) {
      if (node.IsSequence()) {
        names.emplace(names.size(), ValueOf(entry));
        continue;
      }
      const std::optional<int> id = ParseIndex(entry.first.Scalar());
      if (!id) Refuse(entry.first, "expected a class id, from 0 to 99999");
      if (!names.emplace(*id, ValueOf(entry.second)).second) {
        Refuse(entry.first, fmt::format("the id {} is named twice", *id));
      }
    }
    auto& entries = config_.names.entries;
    std::vector<std::pair<const char*, int>> places;
    for (auto& [id, name] : names) {
      if (id > std::ssize(entries) || name.text.empty()) {
        const int gap = entries.size();
        file_.Report(
            name.part,
            {"class-count-mismatch", fmt::format("the id {} has no name", gap),
             "number the names from 0, without gaps", true});
      }
      while (id >= std::ssize(entries)) {
        entries.push_back(
            {std::to_string(entries.size()), std::to_string(entries.size())});
      }
      if (name.text.empty()) continue;
      file_.CheckEncoding(name.text, name.part);
      entries[id].name = std::move(name.text);
      places.emplace_back(name.part.data(), id);
    }
    std::ranges::sort(places);  // Places are quick to find only in order.
    for (const auto& [place, id] : places) {
      entries[id].source = file_.SpanOf(names[id].part);
    }
  }

  TextFile& file_;
  size_t path_count_ = 0;
  YoloIndex config_{.names = {file_.path()}};
};

}  // namespace

YoloIndex ParseDataYaml(TextFile& file) {
  if (file.has_problems()) return {};
  const auto report = [&](const YAML::Mark& mark, const std::string& message) {
    const int offset = std::clamp<int>(mark.pos, 0, file.text().size());
    file.Report(file.text().substr(offset), {"label-parse-error", message});
  };
  try {
    return YamlReader(file).Read();
  } catch (const YAML::DeepRecursion& error) {
    report(error.mark, fmt::format("values nest {} deep", error.depth()));
  } catch (const YAML::ParserException& error) {
    report(error.mark,
           "not valid YAML: " + LikelyCause(file.text(), error.msg));
  } catch (const YAML::Exception& error) {
    report(error.mark, error.msg);
  }
  return {};
}

YoloIndex ParseObjData(TextFile& file) {
  YoloIndex config;
  for (std::string_view rest = file.text(); !rest.empty();) {
    const std::string_view line = TrimBlanks(TakeLine(rest));
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    const size_t equals = line.find('=');
    if (equals == line.npos) {
      file.Report(line, {"label-parse-error", "expected KEY = VALUE"});
      continue;
    }
    const std::string key = LowerCase(TrimBlanks(line.substr(0, equals)));
    std::string_view part = line.substr(equals + 1);
    part = EntryOf(part.substr(0, std::min(part.find(" #"), part.find("\t#"))));
    if (part.empty()) continue;
    Value value{std::string(part), part};
    if (key == "classes") {
      config.count = std::move(value);
    } else if (key == "names") {
      config.names_file = std::move(value);
    } else if (key != "eval" &&
               !SplitOf(key).empty()) {  // eval names a metric.
      if (config.sources.size() == kMaxSources) {
        file.Report(line, {"label-parse-error", TooManyPaths()});
        return {};
      }
      config.sources.push_back({SplitOf(key), key, std::move(value)});
    }
  }
  return config;
}

ClassList ParseNames(TextFile& file, bool ids_matter) {
  ClassList list{file.path()};
  std::string_view rest = TrimBlanks(file.text());
  const bool is_label_map = rest.starts_with("# label:");
  for (int lines = 1; !rest.empty(); ++lines) {
    const std::string_view line = TakeLine(rest);
    if (lines > kMaxClasses) {
      file.Report(line,
                  {"label-parse-error",
                   fmt::format("more than {} names", WithCommas(kMaxClasses))});
      break;
    }
    std::string_view name = EntryOf(line);
    if (is_label_map) name = name.substr(0, name.find(':'));
    // CVAT lists the colour of a mask's background.
    if (is_label_map && (name.starts_with('#') || name == "background"))
      continue;
    if (name.empty() || TrimBlanks(line).starts_with("# ")) {
      if (!ids_matter) continue;
      file.Report(line, {"class-count-mismatch",
                         fmt::format("{} names: some tools give it an id and "
                                     "others do not",
                                     name.empty() ? "a blank line between"
                                                  : "a comment among"),
                         "remove the line, or give it a name"})
          .mend.push_back(
              RemoveLine(file.path(), file.text(), file.SpanOf(line)));
    } else {
      file.CheckEncoding(name, name);
      list.entries.push_back({std::to_string(list.entries.size()),
                              std::string(name), file.SpanOf(name)});
    }
  }
  return list;
}

}  // namespace ds
