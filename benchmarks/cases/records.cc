// Writing, resizing and opening records.
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

std::string Described(const Bench& bench, const PhotoSet& set) {
  return fmt::format("{} of {}", Counted(bench.Scaled(set.count), "photo"),
                     ToString(set.size));
}

absl::Status Write(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kPhotos));
  // Disks are moody, so take the best of many.
  const TimingOptions options{.seconds = 10};
  ASSIGN_OR_RETURN(
      const Timing peer,
      bench.Time({"sh", "-c",
                  R"(find "$0" -type f -exec cat {} + >all && sync all)", data},
                 options));
  ASSIGN_OR_RETURN(
      const Timing ours,
      bench.Time({"dsprep", "voc2rec", data, "-o", "rec"}, options));
  bench.Compare("To records, " + Described(bench, kPhotos), ours,
                "cat and sync", peer, 1 / 1.5);
  return absl::OkStatus();
}

// Both write JPEGs of quality 90. The peer neither reads labels nor waits for
// the disk.
absl::StatusOr<Timing> CompareResizing(Bench& bench, const PhotoSet& set) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(set));
  // Twice each, or whoever goes first would fill the page cache for the other.
  const TimingOptions options{.seconds = 60, .max_runs = 2};
  ASSIGN_OR_RETURN(Timing ours, bench.Time({"dsprep", "voc2rec", data, "-o",
                                            "rec", "--resize", "608x608"},
                                           options));
  ASSIGN_OR_RETURN(
      const Timing peer,
      bench.Time(Peer("opencv_resize", {data + "/JPEGImages", "608"}),
                 options));
  bench.Compare("Resize to 608x608, " + Described(bench, set), ours,
                "OpenCV in Python", peer, 2);
  return ours;
}

absl::Status Resize(Bench& bench) {
  return CompareResizing(bench, kPhotos).status();
}

absl::Status ResizeLarge(Bench& bench) {
  ASSIGN_OR_RETURN(const Timing ours, CompareResizing(bench, kLargePhotos));
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kLargePhotos));
  ASSIGN_OR_RETURN(const Timing floor,
                   bench.Time({"entropy_decode", data + "/JPEGImages"}));
  bench.Compare("The same", ours, "libjpeg-turbo's entropy decoding", floor,
                0.9);
  return absl::OkStatus();
}

absl::Status Open(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kSmallPhotos));
  ASSIGN_OR_RETURN(const std::string folder, bench.Scratch("records"));
  RETURN_IF_ERROR(bench
                      .Time({"dsprep", "voc2rec", data, "-o", folder + "/rec"},
                            {.max_runs = 1})
                      .status());
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time({"dsprep", "stats", folder + "/rec"}));
  bench.AtMost("Statistics of records, " + Described(bench, kSmallPhotos),
               ours.seconds, 1, " s");
  return absl::OkStatus();
}

const Case kWrite("records/write", Write);
const Case kResize("records/resize", Resize);
const Case kResizeLarge("records/large-resize", ResizeLarge);
const Case kOpen("records/open", Open);

}  // namespace
}  // namespace ds
