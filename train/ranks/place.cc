#include "train/ranks/place.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "base/console.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr char kStoreFile[] = "DSKIT_STORE_FILE";
constexpr int kTorchPort = 29500;

struct Names {
  const char* count;
  const char* rank;
  const char* local_rank;
};

constexpr Names kTorchrun = {"WORLD_SIZE", "RANK", "LOCAL_RANK"};
// Not SLURM_NTASKS, which the lone process of a batch script has too.
constexpr Names kSlurm = {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID",
                          "SLURM_LOCALID"};

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

absl::StatusOr<int> NumberIn(const char* name, int low, int high, int absent) {
  const std::string text = Variable(name);
  if (text.empty()) return absent;
  const double number = ParseNumber(text).value_or(NAN);
  if (number >= low && number <= high && number == std::floor(number))
    return static_cast<int>(number);
  return CannotRun(
      "{} is \"{}\" in the environment, not a number from {} to {}", name, text,
      low, high);
}

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

absl::StatusOr<Place> PlaceInEnvironment() {
  const bool slurm = Variable(kTorchrun.rank).empty();
  const Names& names = slurm ? kSlurm : kTorchrun;
  Place place = {.store_file = Variable(kStoreFile),
                 .address = Variable("MASTER_ADDR"),
                 .launcher_hosts_store =
                     Variable("TORCHELASTIC_USE_AGENT_STORE") == "True"};
  ASSIGN_OR_RETURN(place.count, NumberIn(names.count, 1, kMaxRanks, 1));
  if (place.count == 1) return Place();
  if (!place.store_file.empty()) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  } else if (place.address.empty() && slurm) {
    // The tasks of a sweep each run a spec of their own.
    Notice("Without MASTER_ADDR, each of Slurm's {} tasks trains alone.",
           place.count);
    return Place();
  } else if (place.address.empty()) {
    return WithHint(CannotRun("RANK is set, and MASTER_ADDR is not"),
                    "set it to the machine of rank 0, or unset RANK");
  }
  const int last = place.count - 1;
  ASSIGN_OR_RETURN(place.rank, NumberIn(names.rank, 0, last, 0));
  ASSIGN_OR_RETURN(place.local_rank, NumberIn(names.local_rank, 0, last, 0));
  ASSIGN_OR_RETURN(place.port, NumberIn("MASTER_PORT", 1, 65535, kTorchPort));
  place.one_machine =
      slurm ? Variable("SLURM_STEP_NUM_NODES") == "1"
            : Variable("LOCAL_WORLD_SIZE") == Variable(names.count);
  return place;
}

absl::Status ChooseCard(size_t index) {
  constexpr char kVisible[] = "CUDA_VISIBLE_DEVICES";
  std::string card = std::to_string(index);
  if (std::getenv(kVisible) != nullptr) {
    const std::string visible = Variable(kVisible);
    std::vector<std::string> cards;
    for (const auto name : std::views::split(visible, ','))
      cards.emplace_back(name.begin(), name.end());
    if (index >= cards.size()) {
      return WithHint(CannotRun("there is no card {}: {} lists {}", index,
                                kVisible, Counted(std::ssize(cards), "card")),
                      "--gpu_index counts those from 0, and --gpus can be at "
                      "most their number");
    }
    card = cards[index];
  }
  setenv(kVisible, card.c_str(), 1);
  return absl::OkStatus();
}

absl::StatusOr<Place> LocalRanks::Start(
    int count, std::span<const std::string> arguments) {
  // Inherited, and in no folder: it needs no port and leaves nothing behind.
  const int store = memfd_create("ranks", 0);
  if (store < 0) return ErrnoError("create", "the ranks' store");
  Place place = {.count = count,
                 .store_file = fmt::format("/proc/self/fd/{}", store)};

  std::vector<std::string> command = {
      std::filesystem::read_symlink("/proc/self/exe")};
  command.append_range(arguments);
  for (int rank = 1; rank < count; ++rank) {
    // Of two variables with one name, the first counts.
    std::vector<std::string> variables = {
        fmt::format("{}={}", kStoreFile, place.store_file),
        fmt::format("{}={}", kTorchrun.count, count),
        fmt::format("{}={}", kTorchrun.rank, rank),
        fmt::format("{}={}", kTorchrun.local_rank, rank),
        fmt::format("LOCAL_WORLD_SIZE={}", count)};
    for (char** variable = environ; *variable != nullptr; ++variable)
      variables.emplace_back(*variable);
    pid_t child = 0;
    errno =
        posix_spawn(&child, command[0].c_str(), nullptr, nullptr,
                    PointersTo(command).data(), PointersTo(variables).data());
    if (errno != 0) return ErrnoError("start", command[0]);
    children_.push_back(child);
  }
  return place;
}

LocalRanks::~LocalRanks() {
  // They write nothing, so there is nothing to wait for.
  for (const pid_t child : children_) kill(child, SIGKILL);
  for (const pid_t child : children_) waitpid(child, nullptr, 0);
}

}  // namespace ds
