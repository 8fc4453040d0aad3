#include "validate/output/machine.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/printable.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

using Json = nlohmann::ordered_json;

// File names need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// One element a line, so that no second copy of all findings is held.
void PrintArray(std::FILE* out, std::span<const Finding> findings,
                Json (*convert)(const Finding&)) {
  std::string_view separator = "\n";
  for (const Finding& finding : findings) {
    fmt::print(out, "{}{}", std::exchange(separator, ",\n"),
               Dump(convert(finding)));
  }
}

Json NumberOrNull(int number) { return number > 0 ? Json(number) : Json(); }

Json ToJson(const Finding& finding) {
  Json json = {{"rule", finding.rule->name},
               {"severity", ToString(finding.severity)},
               {"path", finding.at.path},
               {"line", NumberOrNull(finding.at.line)},
               {"column", NumberOrNull(finding.at.column)},
               {"message", finding.message},
               {"hint", finding.HintText()},
               {"count", finding.count},
               {"related", Json::array()},
               {"fix", nullptr}};
  for (const Related& related : finding.related) {
    json["related"].push_back({{"path", related.at.path},
                               {"line", NumberOrNull(related.at.line)},
                               {"message", related.note}});
  }
  if (finding.fix) {
    json["fix"] = {{"safe", finding.fix->safe}, {"message", FixTitle(finding)}};
  }
  if (finding.sighting) {
    const auto& [box, name, suspicion] = *finding.sighting;
    const auto rounded = [](double value, int steps) {
      return std::round(value * steps) / steps;
    };
    json["suspicion"] = rounded(suspicion, 1000);
    json["image"] = finding.sample->name;
    json["class"] = name;
    json["box"] = {rounded(box.x_min, 10), rounded(box.y_min, 10),
                   rounded(box.x_max, 10), rounded(box.y_max, 10)};
  }
  return json;
}

std::string PercentEncoded(std::string_view text, bool (*is_special)(uint8_t)) {
  std::string encoded;
  for (const uint8_t byte : text) {
    encoded +=
        is_special(byte) ? fmt::format("%{:02X}", byte) : std::string(1, byte);
  }
  return encoded;
}

// In a SARIF message, braces mark arguments and brackets mark links.
Json SarifMessage(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

Json SarifLocation(const Location& at) {
  const std::string uri = PercentEncoded(at.path, [](uint8_t c) {
    return std::isalnum(c) == 0 && !std::string_view("/-._~").contains(c);
  });
  Json place = {{"artifactLocation",
                 {{"uri", uri.starts_with('/') ? "file://" + uri : uri}}}};
  if (at.line > 0) place["region"]["startLine"] = at.line;
  if (at.line > 0 && at.column > 0) place["region"]["startColumn"] = at.column;
  return {{"physicalLocation", place}};
}

Json ToSarif(const Finding& finding) {
  Json result = {
      {"ruleId", finding.rule->name},
      {"ruleIndex",
       std::ranges::find(AllRules(), finding.rule) - AllRules().begin()},
      {"level", ToString(finding.severity)},
      {"message", SarifMessage(fmt::format("{}\nHint: {}", finding.message,
                                           finding.HintText()))},
      {"locations", Json::array({SarifLocation(finding.at)})},
      {"occurrenceCount", std::max<int64_t>(finding.count, 1)}};
  for (size_t i = 0; i < finding.related.size(); ++i) {
    Json related = SarifLocation(finding.related[i].at);
    related["id"] = i;
    related["message"] = SarifMessage(finding.related[i].note);
    result["relatedLocations"].push_back(std::move(related));
  }
  return result;
}

}  // namespace

void PrintJson(std::FILE* out, std::span<const Finding> findings,
               const Summary& summary) {
  fmt::print(out, "{{\"findings\":[");
  PrintArray(out, findings, ToJson);
  fmt::print(out, "\n],\"summary\":{}}}\n",
             Dump({{"errors", summary.errors},
                   {"warnings", summary.warnings},
                   {"notes", summary.notes},
                   {"images", summary.images},
                   {"boxes", summary.boxes},
                   {"images_without_size", summary.unsized},
                   {"specs", summary.specs},
                   {"safe_fixes", summary.safe_fixes},
                   {"unsafe_fixes", summary.unsafe_fixes},
                   {"fixed", summary.fixed},
                   {"in_baseline", summary.in_baseline}}));
}

void PrintSarif(std::FILE* out, std::span<const Finding> findings) {
  Json driver = {{"name", "dslint"}, {"version", DSKIT_VERSION}};
  for (const Rule* rule : AllRules()) {
    driver["rules"].push_back(
        {{"id", rule->name},
         {"shortDescription", SarifMessage(rule->name)},
         {"fullDescription", SarifMessage(rule->why)},
         {"help", SarifMessage(rule->hint)},
         {"defaultConfiguration", {{"level", ToString(rule->severity)}}}});
  }
  fmt::print(
      out,
      R"({{"$schema":"https://json.schemastore.org/sarif-2.1.0.json",)"
      R"("version":"2.1.0","runs":[{{"tool":{{"driver":{}}},"results":[)",
      Dump(driver));
  PrintArray(out, findings, ToSarif);
  fmt::print(out, "\n]}}]}}\n");
}

void PrintGithubAnnotations(std::FILE* out, std::span<const Finding> findings) {
  const auto ends_message = [](uint8_t c) { return c == '%' || c == '\n'; };
  const auto ends_property = [](uint8_t c) {
    return c == '%' || c == ':' || c == ',';
  };
  for (const Finding& finding : findings) {
    std::string place =
        "file=" + PercentEncoded(Printable(finding.at.path), ends_property);
    if (finding.at.line > 0) place += fmt::format(",line={}", finding.at.line);
    if (finding.at.column > 0)
      place += fmt::format(",col={}", finding.at.column);
    std::string message = Printable(finding.message);
    for (const Related& related : finding.related) {
      message += Printable(ToString(related.at)).insert(0, "\n") + ": " +
                 Printable(related.note);
    }
    message += "\nHint: " + Printable(finding.HintText());
    fmt::print(out, "::{} {},title={}::{}\n",
               finding.severity == Severity::kNote ? "notice"
                                                   : ToString(finding.severity),
               place, finding.rule->name,
               PercentEncoded(message, ends_message));
  }
}

}  // namespace ds
