// dstrain audit: the faults in labels that only a trained model can see.
#pragma once

#include <string>

#include "base/status.h"
#include "formats/open_dataset.h"
#include "validate/gate.h"

namespace ds {

struct AuditOptions {
  std::string source;
  SourceOptions source_options;
  GateOptions gate;
  std::string split = "all";
  std::string model_path;
  std::string device;
  std::string format = "text";  // As dslint's.
  bool all = false;
  std::string report = "runs/audit/audit.html";
};

absl::Status RunAudit(const AuditOptions& options);

}  // namespace ds
