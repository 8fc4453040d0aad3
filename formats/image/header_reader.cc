// The decoders' own header functions want the whole file, or take longer to set
// up than it takes to read the few fields here.
#include "formats/image/header_reader.h"

#include <libexif/exif-data.h>
#include <webp/decode.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/hash.h"
#include "base/text.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kPage = 4096;
constexpr int64_t kFingerprintBytes = 64;
constexpr int64_t kMaxExifBytes = 65535;
constexpr std::string_view kExifMark = "Exif\0\0"sv;

// Unsigned integers of up to four bytes.
int64_t BigEndian(std::string_view bytes) {
  int64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

int64_t LittleEndian(std::string_view bytes) {
  int64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value |= int64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  }
  return value;
}

absl::Status BrokenHeader(Codec codec) {
  return BadInput({}, "the {} header is damaged or cut short", ToString(codec));
}

uint8_t OrientationIn(ImageBytes& bytes, int64_t offset, int64_t length) {
  const std::string_view exif =
      bytes.At(offset, std::min(length, kMaxExifBytes));
  // libexif wants JPEG's mark, which PNG and WebP mostly leave out.
  std::string marked(exif.starts_with(kExifMark) ? "" : kExifMark);
  marked += exif;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(),
                                                            exif_data_unref);
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<uint8_t*>(marked.data()),
                      marked.size());
  const ExifEntry* entry =
      exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  const uint32_t value = entry->format == EXIF_FORMAT_LONG
                             ? exif_get_long(entry->data, order)
                             : exif_get_short(entry->data, order);
  return value >= 1 && value <= 8 ? value : 1;
}

// Whether `mark` occurs from `offset` on. It is nearly always at the very end,
// but phones append whole videos to their photos.
bool HasEndMark(ImageBytes& bytes, int64_t offset, std::string_view mark) {
  const int64_t rest = bytes.size() - offset;
  return std::ranges::any_of(
      std::array{kFingerprintBytes, kPage, rest}, [&](int64_t length) {
        return bytes.Tail(std::min(length, rest)).rfind(mark) !=
               std::string_view::npos;
      });
}

absl::Status ReadJpegFrame(int marker, std::string_view frame,
                           ImageHeader& header) {
  if (frame.size() < 6) return BrokenHeader(Codec::kJpeg);
  header.bit_depth = frame[0];
  header.stored_size.height = BigEndian(frame.substr(1, 2));
  header.stored_size.width = BigEndian(frame.substr(3, 2));
  header.channels = frame[5];
  if (header.channels == 2 || header.channels > 4) {
    return WithHint(
        BadInput({}, "no decoder for a JPEG with {} channels", header.channels),
        "convert it to grey or RGB");
  }
  const bool is_lossless_or_layered = (marker & 7) > 2;
  if (is_lossless_or_layered || header.bit_depth != 8) {
    return WithHint(BadInput({}, "no decoder for a {} JPEG",
                             header.bit_depth == 8
                                 ? "lossless or hierarchical"
                                 : fmt::format("{}-bit", header.bit_depth)),
                    "convert it to PNG");
  }
  return absl::OkStatus();
}

absl::StatusOr<Probed> ProbeJpeg(ImageBytes& bytes) {
  constexpr int kStartOfScan = 0xDA;
  constexpr int kExif = 0xE1;
  ImageHeader header{.codec = Codec::kJpeg};
  bool has_exif = false;
  for (int64_t at = 2;;) {
    const std::string_view start = bytes.At(at, 4);
    if (start.size() < 4) return BrokenHeader(Codec::kJpeg);
    const int marker = static_cast<uint8_t>(start[1]);
    // Decoders pass over stray bytes, and over markers that have no length.
    if (start[0] != '\xFF' || marker == 0xFF || marker < 0xC0 ||
        (marker >= 0xD0 && marker <= 0xD8)) {
      ++at;
      continue;
    }
    // Coded data never holds the end marker.
    if (marker == kStartOfScan) {
      return Probed{header, !HasEndMark(bytes, at, "\xFF\xD9")};
    }
    const int64_t length = std::max<int64_t>(BigEndian(start.substr(2)) - 2, 0);
    at += 4;
    // Three of the numbers among the frame markers stand for other things.
    if (marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      RETURN_IF_ERROR(ReadJpegFrame(marker, bytes.At(at, length), header));
    } else if (marker == kExif && !has_exif &&
               bytes.At(at, kExifMark.size()) == kExifMark) {
      header.orientation = OrientationIn(bytes, at, length);
      has_exif = true;
    }
    at += length;
  }
}

absl::StatusOr<Probed> ProbePng(ImageBytes& bytes) {
  constexpr int kChunkFrame = 12;  // Length, type and checksum.
  // By colour type: grey, none, RGB, palette, grey and alpha, none, RGBA.
  constexpr std::array<uint8_t, 7> kChannels = {1, 0, 3, 3, 2, 0, 4};
  const std::string_view first = bytes.At(12, 14);
  if (first.size() < 14 || !first.starts_with("IHDR")) {
    return BrokenHeader(Codec::kPng);
  }
  const uint8_t color_type = first[13];
  if (color_type >= kChannels.size()) return BrokenHeader(Codec::kPng);
  ImageHeader header{
      .stored_size = {static_cast<int>(BigEndian(first.substr(4, 4))),
                      static_cast<int>(BigEndian(first.substr(8, 4)))},
      .codec = Codec::kPng,
      .channels = kChannels[color_type],
      .bit_depth = static_cast<uint8_t>(first[12])};
  for (int64_t at = 8;;) {
    const std::string_view start = bytes.At(at, 8);
    if (start.size() < 8) return Probed{header, true};
    const int64_t length = BigEndian(start.substr(0, 4));
    if (start.ends_with("IDAT")) {
      return Probed{header, !HasEndMark(bytes, at, "IEND\xAE\x42\x60\x82")};
    }
    if (start.ends_with("eXIf")) {
      header.orientation = OrientationIn(bytes, at + 8, length);
    }
    at += length + kChunkFrame;
  }
}

absl::StatusOr<Probed> ProbeBmp(ImageBytes& bytes) {
  const std::string_view head = bytes.At(0, 34);
  if (head.size() < 34) return BrokenHeader(Codec::kBmp);
  const auto field = [&](int offset, int length) {
    return LittleEndian(head.substr(offset, length));
  };
  // OS/2's header has shorter fields. A negative height means top down.
  const bool is_os2 = field(14, 4) == 12;
  const int64_t width = is_os2 ? field(18, 2) : field(18, 4);
  const int64_t height =
      is_os2 ? field(20, 2) : std::labs(static_cast<int32_t>(field(22, 4)));
  const int64_t bits = field(is_os2 ? 24 : 28, 2);
  if (std::max(width, height) > kMaxPixels || bits == 0 || bits > 32) {
    return BrokenHeader(Codec::kBmp);
  }
  constexpr int kBitFields = 3;
  if (!is_os2 && field(30, 4) != 0 && field(30, 4) != kBitFields) {
    return WithHint(BadInput({}, "no decoder for a compressed BMP"),
                    "convert it to PNG");
  }
  const int64_t row_bytes = (width * bits + 31) / 32 * 4;
  return Probed{
      {.stored_size = {static_cast<int>(width), static_cast<int>(height)},
       .codec = Codec::kBmp},
      field(10, 4) + row_bytes * height > bytes.size()};
}

absl::StatusOr<Probed> ProbeWebp(ImageBytes& bytes) {
  const std::string_view head = bytes.At(0, kPage);
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(reinterpret_cast<const uint8_t*>(head.data()),
                      head.size(), &features) != VP8_STATUS_OK) {
    return BrokenHeader(Codec::kWebp);
  }
  if (features.has_animation) {
    return WithHint(BadInput({}, "no decoder for an animated WebP"),
                    "save the labelled frame as JPEG or PNG");
  }
  ImageHeader header{
      .stored_size = {features.width, features.height},
      .codec = Codec::kWebp,
      .channels = static_cast<uint8_t>(features.has_alpha ? 4 : 3)};
  const int64_t end = 8 + LittleEndian(head.substr(4, 4));
  for (int64_t at = 12; at < end;) {
    const std::string_view start = bytes.At(at, 8);
    if (start.size() < 8) break;
    const int64_t length = LittleEndian(start.substr(4));
    if (start.starts_with("EXIF")) {
      header.orientation = OrientationIn(bytes, at + 8, length);
    }
    at += 8 + length + length % 2;
  }
  return Probed{header, end > bytes.size()};
}

absl::Status NotAnImage(std::string_view head) {
  struct Magic {
    size_t offset;
    std::string_view bytes;
    std::string_view kind;
  };
  static constexpr Magic kOtherImages[] = {
      {0, "GIF8", "a GIF"},
      {4, "ftypavi", "an AVIF image"},
      {4, "ftyphe", "a HEIC image"},
      {4, "ftypmif1", "a HEIF image"},
      {4, "jP  ", "a JPEG 2000 image"},
      {4, "JXL ", "a JPEG XL image"},
      {0, "\xFF\x0A", "a JPEG XL image"},
      {0, "8BPS", "a Photoshop document"},
      {128, "DICM", "a DICOM image"},
  };
  static constexpr Magic kOtherFiles[] = {
      {4, "ftyp", "a video"},
      {0, "%PDF", "a PDF document"},
      {0, "PK\3\4", "a zip archive"},
      {0, "\x1F\x8B", "a gzip archive"},
      {0, "\0\5\x16\7"sv, "macOS's attributes of another file"},
      {0, "\0\0\0\0\0\0\0\0"sv, "filled with zeros"},
      {0, "{", "JSON, probably a saved error message"},
      {0, "<", "HTML or XML, probably a saved error page"},
  };
  const auto matches = [&](const Magic& magic) {
    return head.size() > magic.offset &&
           head.substr(magic.offset).starts_with(magic.bytes);
  };
  if (head.empty()) return BadInput({}, "the file is empty");
  for (const Magic& magic : kOtherImages) {
    if (!matches(magic)) continue;
    return WithHint(BadInput({}, "no decoder for {}", magic.kind),
                    "convert it to JPEG or PNG");
  }
  head = Trim(head);
  const auto* other = std::ranges::find_if(kOtherFiles, matches);
  if (other != std::end(kOtherFiles)) {
    return BadInput({}, "not an image: it is {}", other->kind);
  }
  return BadInput({}, "not a JPEG, PNG, BMP, WebP or TIFF image");
}

absl::StatusOr<Probed> ProbeByMagic(ImageBytes& bytes) {
  const std::string_view head = bytes.At(0, 256);
  if (head.starts_with("\xFF\xD8\xFF")) return ProbeJpeg(bytes);
  if (head.starts_with("\x89PNG")) return ProbePng(bytes);
  if (head.starts_with("BM")) return ProbeBmp(bytes);
  if (head.starts_with("RIFF") && head.find("WEBP") == 8) {
    return ProbeWebp(bytes);
  }
  for (const auto magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (head.starts_with(magic)) return ProbeTiff(bytes);
  }
  return NotAnImage(head);
}

}  // namespace

std::string_view ImageBytes::At(int64_t offset, int64_t length) {
  length = std::min(length, size_ - offset);
  if (offset < 0 || length <= 0) return {};
  if (offset < window_offset_ ||
      offset + length > window_offset_ + std::ssize(window_)) {
    buffer_.resize(std::min(std::max(length, kPage), size_ - offset));
    status_.Update(file_->ReadInto(offset, buffer_));
    window_offset_ = offset;
    window_ = status_.ok() ? std::string_view(buffer_) : "";
  }
  return status_.ok() ? window_.substr(offset - window_offset_, length) : "";
}

std::string_view ImageBytes::Tail(int64_t length) {
  return At(std::max<int64_t>(size_ - length, 0), length);
}

absl::StatusOr<Probed> ProbeBytes(ImageBytes& bytes) {
  if (bytes.size() > kMaxImageBytes) {
    return BadInput({}, "the file is over the limit of {} for an image",
                    Counted(kMaxImageBytes, "byte"));
  }
  absl::StatusOr<Probed> probed = ProbeByMagic(bytes);
  RETURN_IF_ERROR(bytes.status());
  if (!probed.ok()) return probed;
  ImageHeader& header = probed->header;
  const Size size = header.stored_size;
  if (size.width <= 0 || size.height <= 0 || header.channels == 0) {
    return BrokenHeader(header.codec);
  }
  RETURN_IF_ERROR(CheckImageSize(size));
  header.byte_count = bytes.size();
  header.fingerprint = HashBytes(bytes.Tail(kFingerprintBytes), bytes.size());
  return probed;
}

}  // namespace ds
