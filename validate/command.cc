#include "validate/command.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/command_line.h"
#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/source_flags.h"
#include "validate/baseline.h"
#include "validate/fix_paths.h"
#include "validate/lint_paths.h"
#include "validate/output/diff.h"
#include "validate/output/html.h"
#include "validate/output/print.h"
#include "validate/output/reference.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr char kExamples[] = R"(Examples:
  dslint dataset/                       what is wrong, where, and how to mend it
  dslint spec.txt                       a spec, with the data that it names
  dslint dataset/ --diff --unsafe-fixes what the fixes would change
  dslint dataset/ --deep --report r.html
  dslint --explain box-convention

Exit status: 0 no errors; 1 errors, or with --strict warnings; 2 could not run.)";

struct Flags {
  LintRequest request;
  std::string format = "text";
  std::string report;
  std::string baseline;
  std::string explain;
  bool all = false;
  bool strict = false;
  bool staged = false;
  bool fix = false;
  bool unsafe_fixes = false;
  bool diff = false;
  bool write_baseline = false;
  bool rules = false;
  bool reference = false;
};

// A repeatable flag that takes one value each time, so that PATH may follow.
CLI::Option* AddList(CLI::App& app, const std::string& name,
                     std::vector<std::string>& values,
                     const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

void AddCheckFlags(CLI::App& app, Flags& flags) {
  LintRequest& request = flags.request;
  app.option_defaults()->group("What to check");
  app.add_flag("--deep", request.context.deep,
               "Decode every image, check every record, find near copies");
  AddList(app, "--select", request.select, "Only these rules, groups or globs")
      ->delimiter(',')
      ->type_name("RULES");
  AddList(app, "--ignore", request.ignore, "Not these")
      ->delimiter(',')
      ->type_name("RULES");
  app.add_flag("--strict", flags.strict, "Fail on warnings too");
  app.add_option("--config", request.settings_file,
                 "In place of the nearest dslint.toml")
      ->type_name("FILE");
  app.add_option("--baseline", flags.baseline,
                 "Accept the findings in this file")
      ->type_name("FILE");
  app.add_flag("--write-baseline", flags.write_baseline,
               "Put today's findings in the baseline");
  app.add_flag("--staged", flags.staged, "Check what git is about to commit");
  app.add_flag("--allow-absent", request.context.allow_absent,
               "Pass where images are left to Git LFS or DVC");
}

void AddPlaceFlags(CLI::App& app, Flags& flags) {
  const std::string group = "In place of discovery";
  app.option_defaults()->group(group);
  AddSourceFlags(app, flags.request.source, group);
  AddList(app, "--mount", flags.request.context.mounts,
          "Where a spec's container paths lie")
      ->type_name("HOST=CONTAINER");
}

void AddOutputFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Fixes");
  CLI::Option* const staged = app.get_option("--staged");
  app.add_flag("--fix", flags.fix, "Apply the safe fixes")->excludes(staged);
  app.add_flag("--unsafe-fixes", flags.unsafe_fixes,
               "Apply the unsafe ones too")
      ->excludes(staged);
  app.add_flag("--diff", flags.diff, "Show the fixes and change nothing")
      ->excludes(staged);
  app.option_defaults()->group("Output");
  app.add_option("--format", flags.format, "Default: text")
      ->check(CLI::IsMember({"text", "json", "sarif", "github"}))
      ->type_name("");
  app.add_flag("--all", flags.all,
               "List every finding, not a few of each rule");
  app.add_option("--report", flags.report,
                 "Also write a page with pictures and charts")
      ->type_name("FILE.html");
  // These two print no findings.
  app.get_option("--diff")->excludes("--report", "--format");
  app.get_option("--write-baseline")
      ->excludes("--fix", "--unsafe-fixes", "--diff", "--staged", "--report");
  app.add_option("--explain", flags.explain, "Describe a rule")
      ->type_name("RULE");
  app.add_flag("--rules", flags.rules, "List the rules");
  app.add_flag("--reference", flags.reference,
               "Describe all rules, in Markdown");
}

absl::Status Explain(const std::string& pattern) {
  RETURN_IF_ERROR(CheckRulePattern(pattern));
  std::string_view separator;
  for (const Rule* rule : AllRules()) {
    if (!Names({pattern}, *rule)) continue;
    fmt::print("{}{}", std::exchange(separator, "\n"), Explanation(*rule));
  }
  return absl::OkStatus();
}

absl::Status Print(const LintResult& result, const Flags& flags) {
  RETURN_IF_ERROR(PrintFindings(result.findings, result.summary,
                                flags.request.context, flags.format,
                                flags.all));
  if (flags.report.empty()) return absl::OkStatus();
  std::vector<const Dataset*> datasets;
  for (const std::unique_ptr<Linter>& linter : result.linters) {
    for (const auto& evidence : linter->datasets())
      datasets.push_back(&evidence->dataset);
  }
  const std::string title =
      fmt::format("dslint: {}", NameOf(AbsolutePath(flags.request.paths[0])));
  RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(flags.report))));
  RETURN_IF_ERROR(ReplaceFile(
      flags.report,
      FindingsAsHtml(title, result.findings, result.summary, datasets)));
  Notice("wrote {}", flags.report);
  return absl::OkStatus();
}

absl::Status Verdict(const LintResult& result, const Flags& flags) {
  const bool fails =
      result.summary.errors > 0 ||
      ((flags.strict || result.strict) && result.summary.warnings > 0);
  return fails ? AlreadyReported() : absl::OkStatus();
}

absl::Status ShowDiff(const Flags& flags) {
  ASSIGN_OR_RETURN(const Proposal proposal,
                   ProposeFixes(flags.request, flags.unsafe_fixes));
  ASSIGN_OR_RETURN(const std::string diff,
                   DiffOf(proposal.plan, isatty(STDOUT_FILENO) == 1));
  fmt::print("{}", diff);
  Notice("would fix {}{}; nothing was changed",
         Counted(proposal.plan.findings, "finding"),
         proposal.plan.renames.empty() ? "" : ", and what the renames uncover");
  if (!flags.unsafe_fixes && proposal.today.summary.unsafe_fixes > 0)
    Notice("add --unsafe-fixes to see the likely repairs too");
  return Verdict(proposal.today, flags);
}

absl::Status SaveBaseline(Flags& flags) {
  LintRequest& request = flags.request;
  ASSIGN_OR_RETURN(const Settings settings,
                   request.settings_file.empty()
                       ? FindSettings(request.paths[0])
                       : ReadSettings(request.settings_file));
  const std::string path = request.baseline.value_or(settings.baseline);
  if (path.empty()) {
    return WithHint(CannotRun("--write-baseline needs a file"),
                    "add --baseline FILE, or set `baseline` in dslint.toml");
  }
  request.baseline = "";
  ASSIGN_OR_RETURN(const LintResult result, LintPaths(request));
  RETURN_IF_ERROR(WriteBaseline(path, result.findings));
  fmt::print("Accepted {} in {}.\n", Counted(result.findings.size(), "finding"),
             path);
  return absl::OkStatus();
}

absl::Status LintStaged(Flags& flags) {
  LintRequest& request = flags.request;
  ASSIGN_OR_RETURN(std::vector<StagedChange> changes, StagedChanges());
  // With nothing staged, as under `pre-commit run --all-files`, all is checked.
  if (changes.empty()) {
    ASSIGN_OR_RETURN(changes, TrackedFiles());
  }
  std::erase_if(changes, [](const StagedChange& change) {
    return !MayConcernData(change.path);
  });
  StagedFiles staged;
  if (!changes.empty()) {
    ASSIGN_OR_RETURN(staged, OpenStagedFiles());
    request.context.files = staged.view.get();
    request.left_out = std::move(staged.hidden);
    for (const StagedChange& change : changes) {
      if (change.deleted) request.left_out.push_back(change.path);
    }
  }
  request.changes = std::move(changes);
  request.context.allow_absent = true;
  for (std::string& path : request.paths) {
    path = RelativePath(AbsolutePath(path), AbsolutePath("."));
  }
  ASSIGN_OR_RETURN(const LintResult result, LintPaths(request));
  if (result.linters.empty() && flags.format == "text") return absl::OkStatus();
  RETURN_IF_ERROR(Print(result, flags));
  return Verdict(result, flags);
}

absl::Status Run(Flags& flags) {
  if (flags.rules || flags.reference) {
    fmt::print("{}", flags.rules ? RuleList() : RuleReference());
    return absl::OkStatus();
  }
  if (!flags.explain.empty()) return Explain(flags.explain);

  LintRequest& request = flags.request;
  for (const std::vector<std::string>* patterns :
       {&request.select, &request.ignore}) {
    for (const std::string& pattern : *patterns)
      RETURN_IF_ERROR(CheckRulePattern(pattern));
  }
  if (!flags.report.empty()) RETURN_IF_ERROR(CheckReportName(flags.report));
  if (request.paths.empty()) request.paths = {"."};
  if (!flags.baseline.empty()) request.baseline = flags.baseline;

  if (flags.write_baseline) return SaveBaseline(flags);
  if (flags.staged) return LintStaged(flags);
  if (flags.diff) return ShowDiff(flags);
  ASSIGN_OR_RETURN(const LintResult result,
                   flags.fix || flags.unsafe_fixes
                       ? FixPaths(request, flags.unsafe_fixes)
                       : LintPaths(request));
  RETURN_IF_ERROR(Print(result, flags));
  return Verdict(result, flags);
}

}  // namespace

int RunDslint(std::vector<std::string> arguments) {
  CLI::App app(
      "Finds the faults in detection datasets, records and training specs.",
      "dslint");
  Flags flags;
  AddCommonFlags(app);
  app.add_option("PATH", flags.request.paths,
                 "A dataset, a spec, or a folder with both (default: .)")
      ->check(RefuseEmpty)
      ->type_name("");
  AddCheckFlags(app, flags);
  AddOutputFlags(app, flags);
  AddPlaceFlags(app, flags);
  app.footer(kExamples);
  return ParseAndRun(app, std::move(arguments), [&] { return Run(flags); });
}

}  // namespace ds
