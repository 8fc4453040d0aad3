// Whole processes, timed as a user calls them, beside their peers. A case is a
// function in cases/:
//
//   absl::Status VocToYolo(Bench& bench) {
//     ASSIGN_OR_RETURN(const std::string data, bench.Data(kPhotos));
//     ASSIGN_OR_RETURN(const Timing ours, bench.Time({"dsprep", ..., "out"}));
//     ASSIGN_OR_RETURN(const Timing peer, bench.Time(Peer("globox", {data})));
//     bench.Compare("VOC to YOLO", ours, "globox", peer, 20);
//     return absl::OkStatus();
//   }
//   const Case kVocToYolo("prep/voc-to-yolo", VocToYolo);
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "benchmarks/photos.h"

namespace ds {

// A program and its arguments. The built programs are first on the PATH.
using Command = std::vector<std::string>;

// Runs benchmarks/peers/NAME.py, with $DSKIT_PEER_PYTHON or else python3.
Command Peer(std::string_view name, const Command& arguments = {});

// A file of this repository, which is the working directory of dskit_bench.
std::string RepositoryPath(std::string_view name);

struct Timing {
  double seconds = 0;      // Of the fastest run, from launch to exit.
  int64_t peak_bytes = 0;  // The most resident memory of any one process.
  std::string output;      // The standard output of the fastest run.
};

struct TimingOptions {
  // It runs again, up to `max_runs` times, until this many seconds are spent.
  double seconds = 3;
  int max_runs = 5;
  int exit_code = 0;  // Any other fails the case.
  // The last line of its output is the time in seconds, for work that only a
  // part of a process does.
  bool times_itself = false;
  // Where it runs; by default a folder that is empty before each run.
  std::string folder;
  // Leaves each run's files until the end. ext4 is slow to create files for
  // seconds after thousands were deleted.
  bool keeps_files = false;
  std::function<absl::Status()> before_each_run;
};

class Bench {
 public:
  Bench(std::string cache, double scale)
      : cache_(std::move(cache)), scale_(scale) {}

  // `count`, or a share of it under --scale.
  int Scaled(int count) const;

  // The folder of a generated dataset, with Scaled(set.count) images.
  absl::StatusOr<std::string> Data(PhotoSet set,
                                   Format format = Format::kVoc) const;

  // The same with ten of kPhotos, whatever --scale says.
  absl::StatusOr<std::string> TenPhotos(Format format = Format::kVoc) const;

  // A folder that `make` fills the first time, and that is then kept in the
  // cache. Give it a new name when `make` changes.
  absl::StatusOr<std::string> Cached(
      std::string_view name,
      const std::function<absl::Status(const std::string&)>& make) const;

  // An empty folder, removed at the end.
  absl::StatusOr<std::string> Scratch(std::string_view name) const;

  // Waits for earlier writes to reach the disk before each run.
  absl::StatusOr<Timing> Time(const Command& command,
                              const TimingOptions& options = {}) const;

  // These add a row to the table. This one is met if ours is at least `target`
  // times as fast; a target of 0 is none.
  void Compare(std::string job, const Timing& ours, std::string peer_name,
               const Timing& peer, double target);
  // A job that has neither a peer nor a bound.
  void Report(std::string job, const Timing& ours);
  // A figure with a bound of its own; `unit` follows the numbers, as in " MB".
  void AtMost(std::string job, double value, double limit,
              std::string_view unit);
  void AtLeast(std::string job, double value, double limit,
               std::string_view unit);

  // In Markdown.
  std::string Table() const;

  ~Bench();

 private:
  std::string ScratchRoot() const;

  const std::string cache_;
  const double scale_;
  mutable int kept_folders_ = 0;
  std::vector<std::vector<std::string>> rows_;
};

// Declaring one adds it to the run. Names are "PROGRAM/JOB".
struct Case {
  enum When { kAlways, kOnlyByName };

  Case(std::string_view case_name, absl::Status (*function)(Bench&),
       When when_to_run = kAlways);

  static std::vector<const Case*>& All();

  std::string_view name;
  absl::Status (*run)(Bench&);
  When when;
};

}  // namespace ds
