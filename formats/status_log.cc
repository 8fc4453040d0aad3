#include "formats/status_log.h"

#include <ctime>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/output_file.h"
#include "base/paths.h"

namespace ds {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const StatusLog::Fields& fields) {
  Json json = Json::object();
  for (const auto& [key, value] : fields) {
    json[key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return json;
}

// As after a full disk.
bool EndsMidLine(const std::string& path) {
  std::ifstream file(path);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

}  // namespace

absl::StatusOr<StatusLog> StatusLog::Start(const std::string& folder,
                                           std::string_view message,
                                           Mode mode) {
  StatusLog log;
  if (!folder.empty()) log.path_ = JoinPath(folder, "status.json");
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(log.Write("STARTED", message, {}, mode));
  return log;
}

absl::Status StatusLog::Running(std::string_view message, const Fields& event) {
  return Write("RUNNING", message, event);
}

absl::Status StatusLog::Finish(absl::Status outcome, std::string_view message) {
  if (outcome.ok()) return Write("SUCCESS", message, {});
  const std::string cause = outcome.message().empty()
                                ? "the input has faults; see the console"
                                : Describe(outcome);
  Write("FAILURE", cause, {}).IgnoreError();
  return outcome;
}

absl::Status StatusLog::Write(std::string_view state, std::string_view message,
                              const Fields& event, Mode mode) const {
  if (path_.empty()) return absl::OkStatus();
  const std::time_t seconds = std::time(nullptr);
  std::tm now = {};
  localtime_r(&seconds, &now);

  Json line = ToJson(event);
  // Unpadded and month first, as TAO writes them.
  line["date"] =
      fmt::format("{}/{}/{}", now.tm_mon + 1, now.tm_mday, now.tm_year + 1900);
  line["time"] = fmt::format("{}:{}:{}", now.tm_hour, now.tm_min, now.tm_sec);
  line["status"] = state;
  line["verbosity"] = "INFO";
  if (!message.empty()) line["message"] = message;
  for (const auto& [key, fields] : categorical) {
    line["categorical"][key] = ToJson(fields);
  }
  if (!graphical.empty()) line["graphical"] = ToJson(graphical);
  if (!kpi.empty()) line["kpi"] = ToJson(kpi);

  const char* lead = mode == Mode::kAppend && EndsMidLine(path_) ? "\n" : "";
  std::ofstream file(path_,
                     mode == Mode::kAppend ? std::ios::app : std::ios::trunc);
  file << lead + line.dump(-1, ' ', false, Json::error_handler_t::replace) +
              '\n';
  file.close();
  return file ? absl::OkStatus() : ErrnoError("write", path_);
}

}  // namespace ds
