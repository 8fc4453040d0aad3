#include "validate/settings.h"

#include <fnmatch.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr int64_t kMaxSettingsBytes = 1'000'000;
// toml++ bounds the nesting of brackets but not that of dotted keys, and walks
// both by recursion.
constexpr int64_t kMaxSettingsDots = 5'000;

bool Matches(const std::string& pattern, const Rule& rule) {
  return fnmatch(pattern.c_str(), std::string(rule.name).c_str(), 0) == 0 ||
         pattern == GroupOf(rule);
}

// Takes the values of one dslint.toml, and keeps its first fault.
class SettingsParser {
 public:
  explicit SettingsParser(const std::string& file) : file_(file) {
    settings_.folder = FolderOf(AbsolutePath(file));
  }

  absl::StatusOr<Settings> Parse(const toml::table& table) {
    for (const auto& [key, value] : table) Take(key.str(), value);
    RETURN_IF_ERROR(status_);
    return settings_;
  }

 private:
  void Take(std::string_view key, const toml::node& value) {
    if (key == "select") {
      settings_.select = Rules(value);
    } else if (key == "ignore") {
      settings_.ignore = Rules(value);
    } else if (key == "strict") {
      settings_.strict = As<bool>(value, "true or false");
    } else if (key == "deep") {
      settings_.deep = As<bool>(value, "true or false");
    } else if (key == "baseline") {
      const auto path = As<std::string>(value, "a path in quotes");
      if (!path.empty()) settings_.baseline = Anchored(path);
    } else if (key == "mounts") {
      for (const std::string& mount : Strings(value)) {
        settings_.mounts.push_back(Anchored(mount));
      }
    } else if (key == "per-path-ignores") {
      if (!value.is_table())
        return Fail(value, CannotRun("expected the table [per-path-ignores]"));
      for (const auto& [pattern, rules] : *value.as_table()) {
        settings_.path_ignores.push_back(
            {NormalPath(pattern.str()), Rules(rules)});
      }
    } else {
      Fail(value,
           WithHint(CannotRun("there is no setting {}", key),
                    "the settings are select, ignore, strict, deep, baseline, "
                    "mounts and the table [per-path-ignores]"));
    }
  }

  template <typename T>
  T As(const toml::node& value, std::string_view expected) {
    if (!value.is<T>()) Fail(value, CannotRun("expected {}", expected));
    return value.value_or(T());
  }

  // A single string counts as a list of one.
  std::vector<std::string> Strings(const toml::node& value) {
    if (!value.is_array()) return {As<std::string>(value, "a list of strings")};
    std::vector<std::string> strings;
    for (const toml::node& element : *value.as_array()) {
      strings.push_back(As<std::string>(element, "a string in quotes"));
    }
    return strings;
  }

  std::vector<std::string> Rules(const toml::node& value) {
    std::vector<std::string> patterns = Strings(value);
    for (const std::string& pattern : patterns) {
      Fail(value, CheckRulePattern(pattern));
    }
    return patterns;
  }

  std::string Anchored(const std::string& path) const {
    return JoinPath(settings_.folder, path);
  }

  void Fail(const toml::node& at, const absl::Status& status) {
    const int line = at.source().begin.line;
    status_.Update(WithLocation(status, {file_, line}));
  }

  const std::string& file_;
  Settings settings_;
  absl::Status status_;
};

}  // namespace

absl::Status AsCannotRun(const absl::Status& status) {
  return WithHint(
      WithLocation(CannotRun("{}", MessageOf(status)), LocationOf(status)),
      HintOf(status));
}

bool Names(const std::vector<std::string>& patterns, const Rule& rule) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return Matches(pattern, rule);
  });
}

absl::Status CheckRulePattern(const std::string& pattern) {
  const auto matches = [&](const Rule* rule) {
    return Matches(pattern, *rule);
  };
  if (std::ranges::any_of(AllRules(), matches)) return absl::OkStatus();
  const Rule* const nearest =
      std::ranges::min(AllRules(), {}, [&](const Rule* rule) {
        return EditDistance(std::string_view(pattern).substr(0, 100),
                            rule->name);
      });
  return WithHint(CannotRun("there is no rule {}", pattern),
                  fmt::format("the nearest is {}; `dslint --rules` lists all",
                              nearest->name));
}

bool Settings::Enables(const Rule& rule) const {
  return (select.empty() || Names(select, rule)) && !Names(ignore, rule);
}

bool Settings::IgnoresAt(const Rule& rule, const std::string& path) const {
  if (path_ignores.empty()) return false;
  const std::string below(PathBelow(AbsolutePath(path), folder));
  return std::ranges::any_of(path_ignores, [&](const PathIgnore& entry) {
    // Without FNM_PATHNAME, `*` also crosses folders.
    const bool covers =
        entry.pattern.empty() || IsWithin(below, entry.pattern) ||
        fnmatch(entry.pattern.c_str(), below.c_str(), FNM_LEADING_DIR) == 0;
    return covers && Names(entry.rules, rule);
  });
}

absl::StatusOr<Settings> ReadSettings(const std::string& file) {
  const absl::StatusOr<std::string> text =
      ReadTextFile(file, kMaxSettingsBytes);
  if (absl::IsNotFound(text.status())) {
    return WithHint(AsCannotRun(text.status()),
                    "correct the path, or leave out --config");
  }
  if (!text.ok()) return AsCannotRun(text.status());
  if (std::ranges::count(*text, '.') > kMaxSettingsDots) {
    return WithHint(
        WithLocation(CannotRun("more than {} dots, the limit for settings",
                               WithCommas(kMaxSettingsDots)),
                     {file}),
        "name folders or globs in place of files, or use a baseline");
  }
  try {
    return SettingsParser(file).Parse(toml::parse(WithLineFeeds(*text)));
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    return WithHint(
        WithLocation(
            CannotRun("{}", error.description()),
            {file, static_cast<int>(at.line), static_cast<int>(at.column)}),
        "write TOML, with straight quotes and / in paths, such as ignore = "
        "['box-outlier'] or strict = true");
  }
}

absl::StatusOr<Settings> FindSettings(const std::string& path) {
  const std::string start = AbsolutePath(path);
  for (std::string_view folder = start;; folder = FolderOf(folder)) {
    const std::string file = JoinPath(folder, "dslint.toml");
    if (IsFile(file)) return ReadSettings(file);
    if (folder.size() <= 1) return Settings();
  }
}

}  // namespace ds
