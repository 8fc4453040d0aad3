#include "validate/fix_paths.h"

#include <chrono>
#include <set>
#include <utility>

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/text.h"
#include "validate/edits.h"

namespace ds {
namespace {

constexpr int kMaxPasses = 50;

absl::Status Unsettled() {
  return WithHint(
      CannotRun("the fixes had not settled after {} passes", kMaxPasses),
      "apply them a group at a time, with --select");
}

// The disk as a plan without renames would leave it.
class PlannedView : public FileView {
 public:
  explicit PlannedView(const FixPlan& plan) : plan_(plan) {}

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) const override {
    ASSIGN_OR_RETURN(std::vector<FolderEntry> entries, FileView::List(folder));
    const std::string real = RealPath(folder);
    const std::set<std::string>& made = plan_.empty_files;
    for (auto path = made.lower_bound(real);
         path != made.end() && path->starts_with(real); ++path) {
      if (FolderOf(*path) == real)
        entries.push_back({std::string(NameOf(*path))});
    }
    return entries;
  }

  absl::StatusOr<std::string> Read(const std::string& path,
                                   int64_t max_bytes) const override {
    const std::string real = RealPath(path);
    if (plan_.empty_files.contains(real)) return std::string();
    const auto file = plan_.files.find(real);
    if (file == plan_.files.end()) return FileView::Read(path, max_bytes);
    ASSIGN_OR_RETURN(std::string bytes, EditedBytes(real, file->second.edits));
    if (std::ssize(bytes) > max_bytes) bytes.resize(max_bytes);
    return bytes;
  }

 private:
  const FixPlan& plan_;
};

FixPolicy PolicyOf(const LintRequest& request, bool unsafe) {
  return {unsafe, request.paths, std::chrono::system_clock::now()};
}

absl::StatusOr<Proposal> Propose(LintRequest request, const FixPolicy& policy) {
  Proposal proposal;
  FixPlan& plan = proposal.plan;
  ASSIGN_OR_RETURN(proposal.today, LintPaths(request));
  if (AddFixes(proposal.today.findings, policy, plan) == 0) return proposal;
  // So that only one pass's data is in memory.
  proposal.today.findings.clear();
  proposal.today.linters.clear();

  const PlannedView view(plan);
  request.context.files = &view;
  for (int pass = 1; plan.renames.empty(); ++pass) {
    if (pass == kMaxPasses) return Unsettled();
    ASSIGN_OR_RETURN(const LintResult result, LintPaths(request));
    if (AddFixes(result.findings, policy, plan) == 0) break;
  }
  return proposal;
}

void MentionRefusals(const FixPlan& plan) {
  if (plan.refused.empty()) return;
  const auto& [path, reason] = *plan.refused.begin();
  Notice("not fixing {}: {}{}", Printable(PathBelow(path, AbsolutePath("."))),
         reason,
         plan.refused.size() > 1
             ? fmt::format(" (nor {})",
                           Counted(plan.refused.size() - 1, "other file"))
             : "");
}

}  // namespace

absl::StatusOr<LintResult> FixPaths(const LintRequest& request, bool unsafe) {
  std::set<std::string> backed_up;
  int64_t fixed = 0;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const FixPolicy policy = PolicyOf(request, unsafe);
    ASSIGN_OR_RETURN(Proposal proposal, Propose(request, policy));
    if (proposal.plan.findings > 0) {
      RETURN_IF_ERROR(ApplyFixes(proposal.plan, policy, backed_up));
      fixed += proposal.plan.findings;
      continue;
    }
    MentionRefusals(proposal.plan);
    if (!backed_up.empty()) {
      Notice("kept a copy of {} in .dslint-backup/",
             Counted(backed_up.size(), "file"));
    }
    proposal.today.summary.fixed = fixed;
    return std::move(proposal.today);
  }
  return Unsettled();
}

absl::StatusOr<Proposal> ProposeFixes(const LintRequest& request, bool unsafe) {
  ASSIGN_OR_RETURN(Proposal proposal,
                   Propose(request, PolicyOf(request, unsafe)));
  MentionRefusals(proposal.plan);
  return proposal;
}

}  // namespace ds
