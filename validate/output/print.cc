#include "validate/output/print.h"

#include <cstdio>

#include "base/console.h"
#include "base/files.h"
#include "validate/output/machine.h"
#include "validate/output/text.h"

namespace ds {

absl::Status PrintFindings(std::span<const Finding> findings,
                           const Summary& summary, const RunContext& context,
                           std::string_view format, bool all) {
  if (format == "json") {
    PrintJson(stdout, findings, summary);
  } else if (format == "sarif") {
    PrintSarif(stdout, findings);
  } else {
    if (format == "github") {
      PrintGithubAnnotations(stdout, findings);
    } else {
      fmt::print("{}",
                 FindingsAsText(findings, context,
                                {.color = UsesColor(stdout), .all = all}));
    }
    for (const std::string& line : summary.Lines()) fmt::print("{}\n", line);
  }
  if (std::fflush(stdout) != 0) return ErrnoError("write", "standard output");
  return absl::OkStatus();
}

}  // namespace ds
