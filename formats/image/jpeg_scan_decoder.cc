#include "formats/image/jpeg_scan_decoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ds {
namespace {

constexpr int kLookupBits = 10;
// More bits gain nothing: the tables outgrow the first-level cache.
constexpr int kPairBits = 11;
constexpr int kLast = DCTSIZE2 - 1;
// Below this, building the tables takes longer than they save.
constexpr size_t kMinScanBytes = 6000;
// More than one unit can take, so that the end is checked only between units.
constexpr size_t kSlackBytes = 4096;

// The places past the last one lead to it, as in libjpeg. An end of block jumps
// there and stores a zero, which spares the loop a branch.
constexpr auto kPlaces = [] {
  std::array<uint8_t, 2 * DCTSIZE2> places = {};
  places.fill(kLast);
  std::ranges::copy(kZigzag, places.begin());
  return places;
}();

// A scan's bits, without the markers and stuffed bytes between them.
struct Unstuffed {
  std::string bytes;
  std::vector<size_t> ends;  // Of each restart interval.
  size_t consumed = 0;       // Of the file, up to the marker after the scan.
};

std::optional<Unstuffed> Unstuff(std::string_view coded) {
  Unstuffed scan;
  scan.bytes.reserve(coded.size() + kSlackBytes);
  for (size_t at = 0;;) {
    const size_t mark = coded.find('\xFF', at);
    if (mark >= coded.size() - 1) return std::nullopt;
    const uint8_t marker = coded[mark + 1];
    scan.bytes.append(&coded[at], mark - at + (marker == 0));
    at = mark + 2;
    if (marker == 0) continue;
    const bool restarts = marker == JPEG_RST0 + scan.ends.size() % 8;
    scan.ends.push_back(scan.bytes.size());
    if (restarts) continue;
    if (marker != JPEG_EOI) return std::nullopt;
    scan.bytes.append(kSlackBytes, 0);
    scan.consumed = mark;
    return scan;
  }
}

class BitReader {
 public:
  explicit BitReader(const char* bytes) : next_(bytes) { Refill(); }

  // Makes at least 56 bits ready. It leaves those that were ready as they are,
  // so a look-up need not wait for it.
  void Refill() {
    uint64_t word;
    std::memcpy(&word, next_, sizeof word);
    bits_ |= std::byteswap(word) >> count_;
    next_ += (63 - count_) >> 3;
    count_ |= 56;
  }

  uint64_t Peek(int count) const { return bits_ >> (64 - count); }

  void Skip(uint64_t count) {
    bits_ <<= count;
    count_ -= count;
  }

  // Past the byte that holds the last bit taken.
  const char* position() const { return next_ - (count_ >> 3); }

 private:
  const char* next_;
  uint64_t bits_ = 0;  // The next is the highest.
  uint64_t count_ = 0;
};

// Values of one size have their negative half first.
int ValueOf(int bits, int size) {
  const int half = 1 << size >> 1;
  return bits - (bits < half) * ((1 << size) - 1);
}

int AdvanceOf(int symbol) {
  const bool has_value = (symbol & 15) != 0;
  return has_value || symbol == kSixteenZeros ? (symbol >> 4) + 1 : DCTSIZE2;
}

// Any one symbol and its value.
class SymbolTable {
 public:
  explicit SymbolTable(const JHUFF_TBL& table) {
    ForEachCode(table, [&](uint8_t symbol, int code, uint8_t length) {
      const int spare = kLookupBits - length;
      if (spare >= 0) {
        std::fill_n(&short_[code << spare], 1 << spare, Code{symbol, length});
        return;
      }
      if (long_.empty()) first_long_ = code << (16 - length);
      long_.insert(long_.end(), 1 << (16 - length), {symbol, length});
    });
  }

  // Needs 31 bits to be ready.
  [[gnu::always_inline]] std::pair<int, int> Read(BitReader& reader) const {
    Code code = short_[reader.Peek(kLookupBits)];
    if (code.length == 0) {
      const size_t index = reader.Peek(16) - first_long_;
      if (index >= long_.size()) throw UnsoundScan();
      code = long_[index];
    }
    const int size = code.symbol & 15;
    const int bits = reader.Peek(code.length + size) & ((1 << size) - 1);
    reader.Skip(code.length + size);
    return {code.symbol, ValueOf(bits, size)};
  }

 private:
  struct Code {
    uint8_t symbol = 0;
    uint8_t length = 0;
  };

  std::array<Code, 1 << kLookupBits> short_ = {};
  // By the next 16 bits, from the first longer code on.
  std::vector<Code> long_;
  size_t first_long_ = 0;
};

// The one or two AC coefficients that lie wholly within the next few bits.
struct Pair {
  uint8_t length = 0;  // Of both; 0 if not even one fits.
  uint8_t first_length = 0;
  uint8_t first_advance = 0;
  uint8_t second_advance = 0;  // With 0, the first value is stored again.
  int16_t first_value = 0;
  int16_t second_value = 0;
};

struct AcTable {
  explicit AcTable(const JHUFF_TBL& table) : symbols(table) {
    ForEachCode(table, [&](int symbol, int code, int code_length) {
      const int size = symbol & 15;
      const uint8_t length = code_length + size;
      const int spare = kPairBits - length;
      const uint8_t advance = AdvanceOf(symbol);
      for (int bits = 0; spare >= 0 && bits < 1 << size; ++bits) {
        const int16_t value = ValueOf(bits, size);
        std::fill_n(&pairs[(code << size | bits) << spare], 1 << spare,
                    Pair{length, length, advance, 0, value, value});
      }
    });
    for (size_t i = 0; i < pairs.size(); ++i) {
      Pair& pair = pairs[i];
      const Pair& next = pairs[(i << pair.first_length) % pairs.size()];
      const int length = pair.first_length + next.first_length;
      if (next.first_length == 0 || length > kPairBits) continue;
      pair.length = length;
      pair.second_advance = next.first_advance;
      pair.second_value = next.first_value;
    }
    std::ranges::transform(pairs, lengths.begin(), &Pair::length);
  }

  SymbolTable symbols;
  std::array<Pair, 1 << kPairBits> pairs = {};
  // Each look-up waits for the length before it, so these are kept close.
  std::array<uint8_t, 1 << kPairBits> lengths;
};

// Most files of a dataset have the same two tables, so the last are kept.
std::shared_ptr<const AcTable> AcTableOf(const JHUFF_TBL& table, int number) {
  struct Built {
    JHUFF_TBL from;
    std::shared_ptr<const AcTable> table;
  };
  thread_local std::array<Built, NUM_HUFF_TBLS> last;
  Built& built = last[number];
  if (!built.table || !std::ranges::equal(built.from.bits, table.bits) ||
      !std::ranges::equal(built.from.huffval, table.huffval)) {
    built = {table, std::make_shared<AcTable>(table)};
  }
  return built.table;
}

[[gnu::always_inline]] inline void ReadAc(const AcTable& table,
                                          BitReader& reader, JCOEF* block) {
  for (size_t place = 0; place < kLast;) {
    const size_t next = reader.Peek(kPairBits);
    const uint64_t length = table.lengths[next];
    const Pair& pair = table.pairs[next];
    reader.Refill();
    if (length == 0) [[unlikely]] {
      const auto [symbol, value] = table.symbols.Read(reader);
      place += AdvanceOf(symbol);
      block[kPlaces[place]] = value;
      continue;
    }
    place += pair.first_advance;
    block[kPlaces[place]] = pair.first_value;
    // The rest of the bits belong to the next block.
    if (place >= kLast) return reader.Skip(pair.first_length);
    place += pair.second_advance;
    block[kPlaces[place]] = pair.second_value;
    reader.Skip(length);
  }
}

// libjpeg's jpeg_entropy_decoder, whose header Ubuntu and others do not ship.
// It has begun with these two functions since 1998. Of the rest, which differs
// between releases, libjpeg reads only a flag that must be false.
struct EntropyStage {
  void (*start_pass)(j_decompress_ptr) = nullptr;
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*) = nullptr;
  std::array<void*, 8> rest = {};
};

class ScanDecoder : public EntropyStage {
 public:
  ScanDecoder(const jpeg_decompress_struct& info, Unstuffed scan)
      : EntropyStage{.decode_mcu = DecodeUnit},
        scan_(std::move(scan)),
        reader_(scan_.bytes.data()),
        units_left_(int64_t{info.MCUs_per_row} * info.MCU_rows_in_scan),
        interval_(info.restart_interval > 0 ? info.restart_interval
                                            : units_left_),
        until_restart_(interval_) {
    for (int i = 0; i < info.blocks_in_MCU; ++i) {
      const int component = info.MCU_membership[i];
      const int dc = info.cur_comp_info[component]->dc_tbl_no;
      const int ac = info.cur_comp_info[component]->ac_tbl_no;
      if (!dc_tables_[dc]) dc_tables_[dc].emplace(*info.dc_huff_tbl_ptrs[dc]);
      if (!ac_tables_[ac])
        ac_tables_[ac] = AcTableOf(*info.ac_huff_tbl_ptrs[ac], ac);
      blocks_.push_back(
          {&*dc_tables_[dc], &*ac_tables_[ac], &last_dc_[component]});
    }
  }

 private:
  struct Block {
    const SymbolTable* dc;
    const AcTable* ac;
    JCOEF* last_dc;
  };

  // libjpeg has cleared the blocks.
  static boolean DecodeUnit(j_decompress_ptr info, JBLOCKROW* unit) {
    ScanDecoder& self = *static_cast<ScanDecoder*>(
        reinterpret_cast<EntropyStage*>(info->entropy));
    self.ReadBlocks(unit);
    self.CheckPosition();
    return TRUE;
  }

  void ReadBlocks(JBLOCKROW* unit) {
    BitReader reader = reader_;  // A copy can stay in registers.
    for (const Block& block : blocks_) {
      JCOEF* coefficients = **unit++;
      reader.Refill();
      coefficients[0] = *block.last_dc += block.dc->Read(reader).second;
      ReadAc(*block.ac, reader, coefficients);
    }
    reader_ = reader;
  }

  void CheckPosition() {
    const char* end = &scan_.bytes[scan_.ends[interval_index_]];
    if (reader_.position() > end) throw UnsoundScan();
    --units_left_;
    if (--until_restart_ > 0 && units_left_ > 0) return;
    const bool has_more = ++interval_index_ < scan_.ends.size();
    if (reader_.position() != end || has_more != (units_left_ > 0)) {
      throw UnsoundScan();
    }
    reader_ = BitReader(end);
    until_restart_ = interval_;
    last_dc_ = {};
  }

  const Unstuffed scan_;
  BitReader reader_;
  int64_t units_left_;
  const int64_t interval_;
  int64_t until_restart_;
  size_t interval_index_ = 0;
  std::vector<Block> blocks_;
  std::array<JCOEF, MAX_COMPS_IN_SCAN> last_dc_ = {};
  std::array<std::optional<SymbolTable>, NUM_HUFF_TBLS> dc_tables_;
  std::array<std::shared_ptr<const AcTable>, NUM_HUFF_TBLS> ac_tables_;
};

}  // namespace

std::shared_ptr<void> InstallScanDecoder(jpeg_decompress_struct& info) {
  jpeg_source_mgr& source = *info.src;
  if (info.arith_code || jpeg_has_multiple_scans(&info) ||
      source.bytes_in_buffer < kMinScanBytes) {
    return nullptr;
  }
  std::optional<Unstuffed> scan =
      Unstuff({reinterpret_cast<const char*>(source.next_input_byte),
               source.bytes_in_buffer});
  if (!scan) return nullptr;
  source.next_input_byte += scan->consumed;
  source.bytes_in_buffer -= scan->consumed;
  // libjpeg has checked the Huffman tables by now.
  auto decoder = std::make_shared<ScanDecoder>(info, *std::move(scan));
  EntropyStage* const stage = decoder.get();
  info.entropy = reinterpret_cast<jpeg_entropy_decoder*>(stage);
  return decoder;
}

}  // namespace ds
