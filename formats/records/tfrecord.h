// The TFRecord container. A file is a run of records, each of them
//   length (8 bytes)  checksum of that (4)  payload  checksum of that (4)
// with numbers in little-endian order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/status.h"

namespace ds {

inline constexpr int64_t kRecordHeadBytes = 12;
inline constexpr int64_t kRecordTailBytes = 4;
inline constexpr int64_t kMaxPayloadBytes = 2'000'000'000;  // Protobuf's limit.

// Fills in the head and tail of `record`, between which its payload lies.
void SealRecord(std::string& record);

std::string RecordOfBytes(std::string_view payload);

template <typename Message>
std::string RecordOf(const Message& message) {
  std::string record(
      kRecordHeadBytes + message.ByteSizeLong() + kRecordTailBytes, 0);
  message.SerializeWithCachedSizesToArray(
      reinterpret_cast<uint8_t*>(&record[kRecordHeadBytes]));
  SealRecord(record);
  return record;
}

// The last four of `bytes`: the checksum of the record that ends there.
uint32_t LastChecksum(std::string_view bytes);

// Whether the file starts with a length and the checksum of that.
bool StartsAsRecords(const InputFile& file);

// Reads a file's records in order, and checks each. `file` must outlive it.
class RecordReader {
 public:
  explicit RecordReader(const InputFile& file) : file_(file) {}

  bool AtEnd() const { return next_offset_ >= file_.size(); }

  // The next payload, which lasts until the next call. A failure names the
  // file, record and offset. After a damaged payload reading can go on; after
  // a damaged length nothing more can be found, and the reader is at its end.
  absl::StatusOr<std::string_view> Next();

  // Of the record that Next last tried.
  int index() const { return index_; }
  int64_t offset() const { return offset_; }

  // "record 3 at byte 1,024: `cause`", at the file.
  absl::Status Fault(std::string_view cause) const;

 private:
  const InputFile& file_;
  std::string buffer_;
  int index_ = -1;
  int64_t offset_ = 0;
  int64_t next_offset_ = 0;
};

}  // namespace ds
