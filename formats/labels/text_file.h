// A text file while it is being read: its text, places in it, and its faults.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/folders.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Every `part` below is a view into text(). Places are found by moving a
// cursor, so asking for them in the file's order takes linear time.
class TextFile {
 public:
  // A file that cannot be read, is too large, or is not text is left empty,
  // with a problem.
  TextFile(const FileView& view, std::string path, int64_t max_bytes);
  TextFile(std::string path, std::string text);
  TextFile(const TextFile&) = delete;

  const std::string& path() const { return path_; }
  std::string_view text() const { return text_; }
  // For a parser that needs padding or scratch space. Offsets must not move.
  std::string& buffer() { return text_; }

  std::string_view Part(Span span) const {
    return text().substr(span.offset, span.length);
  }
  Span SpanOf(std::string_view part);
  Location LocationOf(std::string_view part);
  TextEdit Replace(std::string_view part, std::string replacement) const;

  // What is wrong, before it has a place.
  struct Fault {
    std::string_view rule;
    std::string message;
    std::string hint;
    bool understood = false;
    bool minor = false;
    int sample = -1;
  };

  // Faults of one rule, kind and sample make one problem, at the first's place.
  // The reference is valid until the next report.
  Problem& Report(std::string_view part, const Fault& fault);
  // The same for a fault that is understood, and that `edit` mends safely.
  // An empty `part` is a value whose text was not found, and gets no mend.
  void ReportMended(std::string_view part, Fault fault, TextEdit edit);

  // Whether `name`, found at `part`, is UTF-8. If not, that is reported.
  bool CheckEncoding(std::string_view name, std::string_view part);

  bool has_problems() const { return !problems_.empty(); }
  void MoveProblemsTo(std::vector<Problem>& problems);
  void ForgetProblems();

 private:
  void Seek(std::string_view part);

  std::string path_;
  std::string text_;
  char line_end_ = 0;  // Set by the first Seek.
  size_t cursor_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
  std::vector<Problem> problems_;
  std::map<std::tuple<std::string_view, int, bool, bool>, size_t> kinds_;
};

// What a line of a list names: without the quotes of a path that Windows has
// copied, or the empty cells that a spreadsheet adds.
std::string_view EntryOf(std::string_view line);

// The first few thousand bytes as text; empty if they cannot be read.
std::string ReadHead(const FileView& view, const std::string& path);

// A user's text for a message: in quotes, cut short, and with what is not
// printable escaped.
std::string Quoted(std::string_view text);

}  // namespace ds
