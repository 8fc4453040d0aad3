#include "train/ranks/voice.h"

#include <cstdio>

#include "base/console.h"

namespace ds {
namespace {

int warning_rank = 0;

}  // namespace

void SpeakAsFollower(int rank, bool prints_warnings) {
  SetQuiet(true);
  if (prints_warnings) warning_rank = rank;
}

void PrintWarning(std::string_view line) {
  if (warning_rank == 0) return PrintNotice(line);
  std::fputs(fmt::format("Rank {}: {}\n", warning_rank, line).c_str(), stderr);
}

}  // namespace ds
