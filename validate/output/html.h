// Findings as a page to look at.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/dataset/dataset.h"
#include "validate/finding.h"
#include "validate/output/summary.h"

namespace ds {

// So that a slip of the hand cannot put a page in the place of data.
absl::Status CheckReportName(const std::string& path);

// One self-contained page: for each rule its first `per_rule` findings, in the
// order given, with pictures of the samples and boxes that they concern; then
// charts of the classes, sizes and positions in `datasets`.
std::string FindingsAsHtml(std::string_view title,
                           std::span<const Finding> findings,
                           const Summary& summary,
                           std::span<const Dataset* const> datasets,
                           size_t per_rule = 12);

}  // namespace ds
