// TAO's status.json: one JSON object a line, for scripts that watch a task.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/status.h"

namespace ds {

class StatusLog {
 public:
  // A number that is not finite is written as null.
  using Value = std::variant<int64_t, double, std::string>;
  using Fields = std::vector<std::pair<std::string, Value>>;

  enum class Mode { kAppend, kTruncate };

  // Writes STARTED to `folder`/status.json, creating both. With an empty
  // `folder` the log writes nothing.
  static absl::StatusOr<StatusLog> Start(const std::string& folder,
                                         std::string_view message,
                                         Mode mode = Mode::kAppend);

  // Writes RUNNING. `event`, such as the epoch, comes first on the line.
  absl::Status Running(std::string_view message, const Fields& event = {});

  // Writes SUCCESS with `message`, or FAILURE with the text of `outcome`.
  // Returns `outcome`, or if that is fine, a failure to write.
  absl::Status Finish(absl::Status outcome, std::string_view message);

  // Once set, these repeat on every later line.
  std::map<std::string, Fields> categorical;
  Fields graphical;
  Fields kpi;

 private:
  absl::Status Write(std::string_view state, std::string_view message,
                     const Fields& event, Mode mode = Mode::kAppend) const;

  std::string path_;
};

}  // namespace ds
