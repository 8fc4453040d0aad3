#include "formats/events/event_file.h"

#include <chrono>
#include <cmath>
#include <cstdio>

#include "base/folders.h"
#include "base/paths.h"
#include "formats/events/event.pb.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

constexpr std::string_view kPrefix = "events.out.tfevents.";
constexpr std::string_view kSuffix = ".dstrain";

events::Event EventAt(EventFile::Moment moment) {
  events::Event event;
  event.set_wall_time(moment.wall_time);
  event.set_step(moment.step);
  return event;
}

}  // namespace

double WallTime() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration<double>(now).count();
}

absl::StatusOr<EventFile> EventFile::Start(const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(const std::vector<FolderEntry> entries, Disk().List(folder));
  for (const FolderEntry& entry : entries) {
    const std::string path = JoinPath(folder, entry.name);
    if (entry.name.starts_with(kPrefix) && entry.name.ends_with(kSuffix) &&
        std::remove(path.c_str()) != 0) {
      return ErrnoError("remove", path);
    }
  }
  events::Event first = EventAt({0, WallTime()});
  first.set_file_version("brain.Event:2");
  ASSIGN_OR_RETURN(OutputFile file,
                   OutputFile::Create(JoinPath(
                       folder, fmt::format("{}{:.6f}{}", kPrefix,
                                           first.wall_time(), kSuffix))));
  RETURN_IF_ERROR(file.Append(RecordOf(first)));
  return EventFile(std::move(file));
}

absl::Status EventFile::AddScalars(Moment moment,
                                   std::span<const Scalar> scalars) {
  events::Event event = EventAt(moment);
  for (const auto& [tag, number] : scalars) {
    if (std::isnan(number)) continue;
    events::Value& value = *event.mutable_summary()->add_value();
    value.set_tag(tag);
    value.set_simple_value(static_cast<float>(number));
  }
  return file_.Append(RecordOf(event));
}

absl::Status EventFile::AddImage(Moment moment, std::string_view tag,
                                 std::string_view jpeg, Size size) {
  events::Event event = EventAt(moment);
  events::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(std::string(tag));
  events::Image& image = *value.mutable_image();
  image.set_height(size.height);
  image.set_width(size.width);
  image.set_colorspace(3);
  image.set_encoded_image_string(std::string(jpeg));
  return file_.Append(RecordOf(event));
}

}  // namespace ds
