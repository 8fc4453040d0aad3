// Findings for other programs. Each form lists them all.
#pragma once

#include <cstdio>
#include <span>

#include "validate/finding.h"
#include "validate/output/summary.h"

namespace ds {

// {"findings": [...], "summary": {...}}, as docs/dslint.md describes it.
void PrintJson(std::FILE* out, std::span<const Finding> findings,
               const Summary& summary);

// SARIF 2.1.0.
void PrintSarif(std::FILE* out, std::span<const Finding> findings);

// GitHub Actions' workflow commands, which annotate a pull request.
void PrintGithubAnnotations(std::FILE* out, std::span<const Finding> findings);

}  // namespace ds
