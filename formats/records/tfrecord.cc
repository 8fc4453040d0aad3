#include "formats/records/tfrecord.h"

#include <isa-l/crc.h>

#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "formats/records/reader.h"

namespace ds {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kLengthBytes = 8;

template <typename T>
T Load(std::string_view bytes) {
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename T>
void Store(T value, char* bytes) {
  std::memcpy(bytes, &value, sizeof value);
}

// CRC-32C, masked as in LevelDB.
uint32_t Checksum(std::string_view bytes) {
  const uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data())),
                   bytes.size(), ~0u);
  return std::rotr(crc, 15) + 0xA282EAD8;
}

// Nothing if the head's checksum is wrong.
std::optional<uint64_t> LengthIn(std::string_view head) {
  if (head.size() < kRecordHeadBytes ||
      Checksum(head.substr(0, kLengthBytes)) != LastChecksum(head)) {
    return std::nullopt;
  }
  return Load<uint64_t>(head);
}

}  // namespace

void SealRecord(std::string& record) {
  const uint64_t length = record.size() - kRecordHeadBytes - kRecordTailBytes;
  Store(length, record.data());
  Store(Checksum({record.data(), kLengthBytes}), &record[kLengthBytes]);
  Store(Checksum({&record[kRecordHeadBytes], length}),
        &record[kRecordHeadBytes + length]);
}

std::string RecordOfBytes(std::string_view payload) {
  std::string record(kRecordHeadBytes + payload.size() + kRecordTailBytes, 0);
  payload.copy(&record[kRecordHeadBytes], payload.size());
  SealRecord(record);
  return record;
}

uint32_t LastChecksum(std::string_view bytes) {
  if (bytes.size() < kRecordTailBytes) return 0;
  return Load<uint32_t>(bytes.substr(bytes.size() - kRecordTailBytes));
}

bool StartsAsRecords(const InputFile& file) {
  return LengthIn(file.Read(0, kRecordHeadBytes).value_or("")).has_value();
}

absl::StatusOr<std::string_view> RecordReader::Next() {
  ++index_;
  offset_ = std::exchange(next_offset_, file_.size());
  const int64_t left = file_.size() - offset_;
  ASSIGN_OR_RETURN(const std::string head,
                   file_.Read(offset_, kRecordHeadBytes));
  if (left < kRecordHeadBytes) return Fault("the file ends within its length");
  const std::optional<uint64_t> length = LengthIn(head);
  if (!length) {
    return Fault(fmt::format("its length is damaged, so the last {} are lost",
                             Counted(left, "byte")));
  }
  if (*length > kMaxPayloadBytes) {
    return Fault(fmt::format("its length is over the limit of {}",
                             Counted(kMaxPayloadBytes, "byte")));
  }
  const int64_t size = kRecordHeadBytes + *length + kRecordTailBytes;
  if (size > left) {
    return Fault(fmt::format("the file ends after {} of its {}",
                             WithCommas(left), Counted(size, "byte")));
  }
  next_offset_ = offset_ + size;
  buffer_.resize(size - kRecordHeadBytes);
  RETURN_IF_ERROR(file_.ReadInto(offset_ + kRecordHeadBytes, buffer_));
  const std::string_view payload(buffer_.data(), *length);
  if (Checksum(payload) != LastChecksum(buffer_)) {
    return Fault("its content does not match its checksum");
  }
  return payload;
}

absl::Status RecordReader::Fault(std::string_view cause) const {
  return BadInput({file_.path()}, "{}: {}",
                  ToString(RecordPlace{.index = index_, .offset = offset_}),
                  cause);
}

}  // namespace ds
