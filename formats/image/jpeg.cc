#include "formats/image/jpeg.h"

#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "formats/image/image.h"
#include "formats/image/jpeg_scan_decoder.h"
#include "formats/image/jpeg_scan_encoder.h"
#include "formats/image/libjpeg.h"

namespace ds {
namespace {

using Damage = Inspection::Damage;

// Each scan passes over the whole image; encoders write about ten. This is also
// the limit of TJFLAG_LIMITSCANS.
constexpr int kMaxScans = 500;

// libjpeg's error handler must not return, so it throws this.
struct JpegFailure {
  std::string message;
};

// libjpeg would go on to make up all the rest, which a file of a few bytes can
// claim to be gigabytes.
struct LostPixels : JpegFailure {};

// The side of a component's blocks, once they are scaled.
int ScaledSide(const jpeg_component_info& component) {
#if JPEG_LIB_VERSION >= 70  // Ubuntu and conda build it as libjpeg 8.
  return component.DCT_h_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

std::string MessageOf(j_common_ptr info) {
  std::array<char, JMSG_LENGTH_MAX> text;
  info->err->format_message(info, text.data());
  return text.data();
}

jpeg_error_mgr* ThrowingErrors(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr info) {
    throw JpegFailure{MessageOf(info)};
  };
  return &errors;
}

// Row pointers for each plane, in the shape that libjpeg's raw calls take.
class RawRows {
 public:
  // The `band`th run of `count` rows of `plane`.
  void Point(int index, const cv::Mat& plane, int band, int count) {
    for (int row = 0; row < count; ++row) {
      rows_[index][row] = const_cast<uint8_t*>(plane.ptr(band * count + row));
    }
    planes_[index] = rows_[index].data();
  }

  JSAMPIMAGE planes() { return planes_.data(); }

 private:
  std::array<std::array<JSAMPROW, MAX_SAMP_FACTOR * DCTSIZE>, 3> rows_;
  std::array<JSAMPARRAY, 3> planes_;
};

// Throws JpegFailure, and UnsoundScan if it `expects_sound_scan`.
class Decoder {
 public:
  explicit Decoder(bool expects_sound_scan)
      : expects_sound_scan_(expects_sound_scan) {
    info_.err = ThrowingErrors(errors_);
    info_.client_data = this;
    errors_.emit_message = [](j_common_ptr info, int level) {
      if (level < 0) static_cast<Decoder*>(info->client_data)->Warn(info);
    };
    jpeg_create_decompress(&info_);
    monitor_.progress_monitor = [](j_common_ptr info) {
      if (static_cast<Decoder*>(info->client_data)->info_.input_scan_number >
          kMaxScans) {
        throw JpegFailure{
            fmt::format("it is over the limit of {} scans", kMaxScans)};
      }
    };
    info_.progress = &monitor_;
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&info_); }

  void Open(std::string_view bytes, Size at_least) {
    jpeg_mem_src(&info_, reinterpret_cast<const uint8_t*>(bytes.data()),
                 bytes.size());
    jpeg_read_header(&info_, TRUE);
    // Of the eighths that libjpeg offers, only these have SIMD code.
    for (const int divisor : {2, 4, 8}) {
      if (at_least.Area() > 0 &&
          std::cmp_greater_equal(info_.image_width / divisor, at_least.width) &&
          std::cmp_greater_equal(info_.image_height / divisor,
                                 at_least.height)) {
        info_.scale_denom = divisor;
      }
    }
  }

  cv::Mat ReadPixels(bool grey) {
    const bool is_cmyk = info_.num_components == 4;
    if (grey && !is_cmyk) info_.out_color_space = JCS_GRAYSCALE;
    Start();
    cv::Mat pixels(info_.output_height, info_.output_width,
                   CV_8UC(info_.output_components));
    std::vector<JSAMPROW> rows(pixels.rows);
    for (int y = 0; y < pixels.rows; ++y) rows[y] = pixels.ptr(y);
    while (info_.output_scanline < info_.output_height) {
      jpeg_read_scanlines(&info_, &rows[info_.output_scanline],
                          info_.output_height - info_.output_scanline);
    }
    jpeg_finish_decompress(&info_);
    return is_cmyk ? RgbOfCmyk(pixels) : pixels;
  }

  std::vector<JpegPlane> ReadPlanes() {
    if (info_.jpeg_color_space != JCS_YCbCr &&
        info_.jpeg_color_space != JCS_GRAYSCALE) {
      return {};
    }
    info_.raw_data_out = TRUE;
    Start();
    const std::span components(info_.comp_info, info_.num_components);
    std::vector<JpegPlane> planes;
    std::vector<cv::Mat> padded;
    for (const jpeg_component_info& component : components) {
      const int side = ScaledSide(component);
      const int height = info_.total_iMCU_rows * component.v_samp_factor * side;
      // With a row to spare, training reads the plane where it lies.
      padded.push_back(
          cv::Mat(height + 1, component.width_in_blocks * side, CV_8U)
              .rowRange(0, height));
      const double scale = 1.0 * side / DCTSIZE;
      planes.push_back(
          {padded.back()(cv::Rect(0, 0, component.downsampled_width,
                                  component.downsampled_height)),
           scale * info_.image_width * component.h_samp_factor /
               info_.max_h_samp_factor,
           scale * info_.image_height * component.v_samp_factor /
               info_.max_v_samp_factor});
    }
    RawRows rows;
    for (int band = 0; info_.output_scanline < info_.output_height; ++band) {
      for (size_t i = 0; i < padded.size(); ++i) {
        rows.Point(i, padded[i], band, padded[i].rows / info_.total_iMCU_rows);
      }
      jpeg_read_raw_data(&info_, rows.planes(), MAX_SAMP_FACTOR * DCTSIZE);
    }
    jpeg_finish_decompress(&info_);
    return planes;
  }

  // Empty unless there were stray bytes.
  const std::string& complaint() const { return complaint_; }

 private:
  void Start() {
    jpeg_start_decompress(&info_);
    if (expects_sound_scan_) scan_decoder_ = InstallScanDecoder(info_);
  }

  void Warn(j_common_ptr info) {
    if (CostsPixels(errors_.msg_code)) throw LostPixels{{MessageOf(info)}};
    if (errors_.msg_code == JWRN_EXTRANEOUS_DATA && complaint_.empty()) {
      complaint_ = MessageOf(info);
    }
  }

  bool CostsPixels(int warning) const {
    switch (warning) {
      case JWRN_JPEG_EOF:
        // A Huffman scan that runs out of data also meets a marker, below. If
        // each channel has had its scan, which gives it its table, and none ran
        // out, just the end marker is missing.
        return info_.progressive_mode || info_.arith_code ||
               info_.input_scan_number == 0 ||
               std::ranges::contains(
                   std::span(info_.comp_info, info_.num_components), nullptr,
                   &jpeg_component_info::quant_table);
#ifdef D_ARITH_CODING_SUPPORTED
      case JWRN_ARITH_BAD_CODE:
#endif
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC:
        return true;
      default:  // Stray bytes, and oddities of the header.
        return false;
    }
  }

  cv::Mat RgbOfCmyk(const cv::Mat& cmyk) const {
    // Adobe stores the paper that shows; others store the ink.
    const int inversion = info_.saw_Adobe_marker ? 0 : 255;
    cv::Mat rgb(cmyk.size(), CV_8UC3);
    for (size_t i = 0; i < cmyk.total(); ++i) {
      const uint8_t* inks = cmyk.data + 4 * i;
      for (int c = 0; c < 3; ++c) {
        rgb.data[3 * i + c] =
            ((inks[c] ^ inversion) * (inks[3] ^ inversion) + 127) / 255;
      }
    }
    return rgb;
  }

  const bool expects_sound_scan_;
  std::shared_ptr<void> scan_decoder_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr monitor_{};
  std::string complaint_;
};

// Calls `read` with an open decoder. It returns a StatusOr.
template <typename Read>
auto Decode(std::string_view bytes, Size at_least, const Read& read,
            bool expects_sound_scan = true)
    -> std::invoke_result_t<Read, Decoder&> try {
  Decoder decoder(expects_sound_scan);
  decoder.Open(bytes, at_least);
  return read(decoder);
} catch (const UnsoundScan&) {
  return Decode(bytes, at_least, read, false);
} catch (const JpegFailure& failure) {
  return DamagedImage(Codec::kJpeg, failure.message);
}

// Writes 4:2:0 or grey with the standard tables. Throws JpegFailure.
class Encoder : jpeg_destination_mgr {
 public:
  Encoder() {
    info_.err = ThrowingErrors(errors_);
    jpeg_create_compress(&info_);
    init_destination = [](j_compress_ptr) {};
    term_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      Encoder& self = *static_cast<Encoder*>(info->dest);
      self.Grow(self.bytes_.size());
      return TRUE;
    };
    info_.dest = this;
  }
  Encoder(const Encoder&) = delete;
  ~Encoder() { jpeg_destroy_compress(&info_); }

  std::string WritePixels(const cv::Mat& pixels, int quality) {
    Configure({pixels.cols, pixels.rows}, pixels.channels(), quality);
    jpeg_start_compress(&info_, TRUE);
    for (int y = 0; y < pixels.rows; ++y) {
      auto* row = const_cast<uint8_t*>(pixels.ptr(y));
      jpeg_write_scanlines(&info_, &row, 1);
    }
    return Finish();
  }

  std::string WritePlanes(const std::vector<cv::Mat>& planes, Size size,
                          int quality) {
    Configure(size, planes.size(), quality);
    info_.raw_data_in = !HasScanEncoder();
    jpeg_start_compress(&info_, TRUE);
    if (HasScanEncoder()) {
      // The first call writes the remaining headers, even for no rows.
      JSAMPROW none = nullptr;
      jpeg_write_scanlines(&info_, &none, 0);
      bytes_.resize(bytes_.size() - free_in_buffer);
      AppendScan(info_, planes, bytes_);
      return std::move(bytes_.append("\xFF\xD9"));
    }
    RawRows rows;
    for (int band = 0; info_.next_scanline < info_.image_height; ++band) {
      for (size_t i = 0; i < planes.size(); ++i) {
        rows.Point(i, planes[i], band,
                   info_.comp_info[i].v_samp_factor * DCTSIZE);
      }
      jpeg_write_raw_data(&info_, rows.planes(), kJpegUnitSide);
    }
    return Finish();
  }

 private:
  void Configure(Size size, int channels, int quality) {
    info_.image_width = size.width;
    info_.image_height = size.height;
    info_.input_components = channels;
    info_.in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, quality, TRUE);
    Grow(size.Area() / 3 + 1024);  // Enough for most photos.
  }

  void Grow(size_t count) {
    bytes_.resize(bytes_.size() + count);
    next_output_byte = reinterpret_cast<uint8_t*>(&*(bytes_.end() - count));
    free_in_buffer = count;
  }

  std::string Finish() {
    jpeg_finish_compress(&info_);
    bytes_.resize(bytes_.size() - free_in_buffer);
    return std::move(bytes_);
  }

  jpeg_compress_struct info_{};
  jpeg_error_mgr errors_{};
  std::string bytes_;
};

absl::Status CannotEncode(const JpegFailure& failure) {
  return CannotRun("cannot write a JPEG: {}", failure.message);
}

}  // namespace

absl::StatusOr<Decoded> DecodeJpeg(std::string_view bytes, bool grey,
                                   Size at_least) {
  const auto read = [&](Decoder& decoder) -> absl::StatusOr<Decoded> {
    try {
      Decoded decoded = {decoder.ReadPixels(grey)};
      decoded.complaint = decoder.complaint();
      if (!decoded.complaint.empty()) decoded.damage = Damage::kStrayBytes;
      return decoded;
    } catch (const LostPixels& loss) {
      return Decoded{cv::Mat(), Damage::kLostPixels, loss.message};
    }
  };
  return Decode(bytes, at_least, read);
}

bool LacksOnlyItsEndMarker(std::string_view bytes) {
  // A download that stopped in a preallocated file ends in zeros, which decode.
  if (bytes.ends_with(std::string(64, '\0'))) return false;
  const absl::StatusOr<Decoded> decoded = DecodeJpeg(bytes, true, {1, 1});
  return decoded.ok() && decoded->damage == Damage::kNone;
}

absl::StatusOr<std::vector<JpegPlane>> DecodeJpegPlanes(std::string_view bytes,
                                                        Size at_least) {
  return Decode(bytes, at_least, [](Decoder& decoder) {
    return absl::StatusOr<std::vector<JpegPlane>>(decoder.ReadPlanes());
  });
}

absl::StatusOr<std::string> EncodeJpeg(const cv::Mat& pixels, int quality) try {
  DS_CHECK(pixels.type() == CV_8UC1 || pixels.type() == CV_8UC3);
  return Encoder().WritePixels(pixels, quality);
} catch (const JpegFailure& failure) {
  return CannotEncode(failure);
}

absl::StatusOr<std::string> EncodeJpegPlanes(const std::vector<cv::Mat>& planes,
                                             Size size, int quality) try {
  return Encoder().WritePlanes(planes, size, quality);
} catch (const JpegFailure& failure) {
  return CannotEncode(failure);
}

std::optional<std::string> TurnJpegLosslessly(std::string_view bytes,
                                              int orientation) {
  constexpr std::array kOperations = {
      TJXOP_NONE,      TJXOP_HFLIP, TJXOP_ROT180,     TJXOP_VFLIP,
      TJXOP_TRANSPOSE, TJXOP_ROT90, TJXOP_TRANSVERSE, TJXOP_ROT270};
  tjtransform transform{.op = kOperations[orientation - 1],
                        .options = TJXOPT_PERFECT | TJXOPT_COPYNONE};
  const std::unique_ptr<void, int (*)(tjhandle)> handle(tjInitTransform(),
                                                        tjDestroy);
  uint8_t* turned = nullptr;
  unsigned long length = 0;
  const int result =
      tjTransform(handle.get(), reinterpret_cast<const uint8_t*>(bytes.data()),
                  bytes.size(), 1, &turned, &length, &transform,
                  TJFLAG_LIMITSCANS | TJFLAG_STOPONWARNING);
  const std::unique_ptr<uint8_t, void (*)(uint8_t*)> owner(turned, tjFree);
  if (result != 0) return std::nullopt;
  return std::string(reinterpret_cast<char*>(turned), length);
}

}  // namespace ds
