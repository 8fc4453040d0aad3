#include "train/ranks/team.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstring>

#include "base/parallel.h"
#include "base/text.h"
#include "train/compute/device.h"
#include "train/ranks/voice.h"

namespace ds {
namespace {

using namespace std::chrono_literals;

// The others wait while the leader lints, downloads, scores and writes.
constexpr auto kPatience = 2h;

// A process that ends closes its sockets, which the next beat notices. A
// machine that vanishes shows only by its silence.
constexpr auto kBeat = 1s;
constexpr auto kSilence = 60s;
constexpr auto kTimeToLeave = 15s;

struct Seat {
  std::array<char, HOST_NAME_MAX + 1> machine;
  cpu_set_t cores;
};

bool Overlap(const cpu_set_t& some, const cpu_set_t& others) {
  cpu_set_t both;
  CPU_AND(&both, &some, &others);
  return CPU_COUNT(&both) > 0;
}

// False if it was told to stop.
bool Sleep(const std::stop_token& stop, std::chrono::seconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time,
                                         [] { return false; });
  return !stop.stop_requested();
}

absl::Status TakeCard(const Place& place, const TeamOptions& options) {
  if (!options.uses_cards) return absl::OkStatus();
  if (place.local_rank < std::ssize(options.cards))
    return ChooseCard(options.cards[place.local_rank]);
  if (!options.cards.empty()) {
    return WithHint(
        CannotRun("--gpu_index names {}, too few for this machine's ranks",
                  Counted(std::ssize(options.cards), "card")),
        "name one for each rank, as in --gpus 2 --gpu_index 1 3");
  }
  // A scheduler may have given each task one card of its own, or none.
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool given = visible != nullptr && !std::strchr(visible, ',') &&
                     (place.store_file.empty() || *visible == 0);
  return place.count == 1 || given ? absl::OkStatus()
                                   : ChooseCard(place.local_rank);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Team>> Team::Join(const TeamOptions& options) {
  std::unique_ptr<Team> team(new Team);
  ASSIGN_OR_RETURN(Place place, PlaceInEnvironment());
  if (options.local_count > 1 && place.count == 1) {
    ASSIGN_OR_RETURN(place, team->local_ranks_.Start(options.local_count,
                                                     options.arguments));
  } else if (options.local_count > 1 && options.local_count != place.count) {
    return WithHint(
        CannotRun("--gpus is {}, and the launcher has started {}",
                  options.local_count, Counted(place.count, "rank")),
        "leave --gpus out, and start one process for each card");
  }
  if (place.rank > 0) SpeakAsFollower(place.rank, !options.quiet);
  // It sets a variable, which is safe only before the meeting's threads start.
  absl::Status card = TakeCard(place, options);
  if (place.count > 1) RETURN_IF_ERROR(team->Meet(place, options));
  RETURN_IF_ERROR(team->Guard([&] { return card; }));
  return team;
}

absl::Status Team::Meet(const Place& place, const TeamOptions& options) try {
  std::signal(SIGPIPE, SIG_IGN);  // A lost rank's sockets raise it.
  meeting_.emplace(place);
  // The impatient group comes first, so that a wrong route fails in a minute.
  watcher_ = std::jthread(std::bind_front(&Team::Watch, this),
                          meeting_->Open("beat", kSilence));
  ranks_ = meeting_->Open("host", kPatience);
  ShareMachine(options.shares_cores);
  return absl::OkStatus();
} catch (const std::exception& error) {
  return WithHint(
      CannotRun("rank {} of {} cannot reach the others: {}", place.rank,
                place.count, MessageOf(StatusOf(error))),
      "all must have started, with one MASTER_ADDR and a free MASTER_PORT; "
      "GLOO_SOCKET_IFNAME names the network between the machines");
}

void Team::ShareMachine(bool shares_cores) {
  Seat own = {};
  gethostname(own.machine.data(), own.machine.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  std::vector<Seat> seats = ranks_.Gather(own);
  std::erase_if(seats,
                [&](const Seat& it) { return it.machine != own.machine; });
  neighbours_ = seats.size();
  // Slurm may have bound each task to cores of its own already.
  const int rivals = std::ranges::count_if(
      seats, [&](const Seat& it) { return Overlap(it.cores, own.cores); });
  if (shares_cores && rivals > 1)
    SetThreadCount(std::max(ThreadCount() / rivals, 1));
}

void Team::UseCards() {
  if (meeting_)
    ranks_ = meeting_->Open("cards", kPatience, Meeting::Sums::kOnCard);
}

absl::Status Team::Guard(const std::function<absl::Status()>& work) const {
  absl::Status status;
  try {
    status = work();
  } catch (const RankLost&) {
    return WhyLost(ranks_);
  } catch (const std::exception& error) {
    status = StatusOf(error);
  }
  if (meeting_ && !status.ok() &&
      (ranks_.leads() || !status.message().empty())) {
    meeting_->LeaveWord(fmt::format("{}rank {}: {}", ExitCodeOf(status),
                                    ranks_.rank(), Describe(status)));
  }
  return status;
}

absl::Status Team::WhyLost(const Ranks& ranks) const {
  const std::string word = meeting_->ReadWord();
  if (word.empty()) {
    return WithHint(
        CannotRun("rank {} has lost another of the {} ranks", ranks.rank(),
                  ranks.count()),
        "the same command goes on from the last checkpoint, also with another "
        "number of ranks");
  }
  // It starts with an exit status. Only the leader repeats it.
  const std::string cause = ranks.leads() ? word.substr(1) : "";
  return word[0] == '1' ? BadInput({}, "{}", cause) : CannotRun("{}", cause);
}

void Team::Part() const try { ranks_.WaitForAll(); } catch (const RankLost&) {
  return;  // The first to be through closes its sockets.
}

void Team::OnStuck(std::function<void(const absl::Status&)> last_words) {
  const std::lock_guard lock(mutex_);
  last_words_ = std::move(last_words);
}

void Team::Watch(const std::stop_token& stop, const Ranks& heartbeat) try {
  while (Sleep(stop, kBeat)) heartbeat.WaitForAll();
} catch (const RankLost&) {
  if (!Sleep(stop, kTimeToLeave)) return;
  const absl::Status cause = WhyLost(heartbeat);
  const std::lock_guard lock(mutex_);
  if (last_words_) last_words_(cause);
  if (!cause.message().empty())
    std::fputs(fmt::format("dstrain: {}\n", Describe(cause)).c_str(), stderr);
  std::_Exit(ExitCodeOf(cause));
}

}  // namespace ds
