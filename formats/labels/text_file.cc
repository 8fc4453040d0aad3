#include "formats/labels/text_file.h"

#include <algorithm>
#include <iterator>

#include "base/files.h"
#include "base/lookalikes.h"
#include "base/printable.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr size_t kHeadBytes = 4096;

// Spares reading gigabytes only to refuse them. Label files, whose limit is
// lower, are too many to open twice.
bool IsTooLargeOnDisk(const std::string& path, int64_t max_bytes) {
  if (max_bytes < 100'000'000) return false;
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  return file.ok() && file->size() > max_bytes;
}

}  // namespace

TextFile::TextFile(std::string path, std::string text)
    : path_(std::move(path)), text_(std::move(text)) {}

TextFile::TextFile(const FileView& view, std::string path, int64_t max_bytes)
    : path_(std::move(path)) {
  const auto refuse = [&](std::string_view rule, const absl::Status& status) {
    problems_.push_back({rule, WithLocation(status, {path_})});
  };
  const bool is_huge = IsTooLargeOnDisk(path_, max_bytes);
  absl::StatusOr<std::string> bytes =
      view.Read(path_, is_huge ? 0 : max_bytes + 1);
  if (!bytes.ok()) {
    refuse("input-unreadable", bytes.status());
    return;
  }
  if (is_huge || std::ssize(*bytes) > max_bytes) {
    refuse("label-parse-error", TooLarge(path_, max_bytes));
    return;
  }
  absl::StatusOr<std::string> text = DecodeText(*std::move(bytes));
  if (!text.ok()) {
    refuse("label-encoding", text.status());
  } else if (text->starts_with("version https://git-lfs")) {
    refuse("lfs-pointer", BadInput({}, "a Git LFS pointer, not the file"));
  } else if (const absl::Status nul = CheckIsText(path_, *text); !nul.ok()) {
    refuse("label-encoding", nul);
  } else {
    text_ = *std::move(text);
  }
}

void TextFile::Seek(std::string_view part) {
  const std::string_view all = text();
  const size_t offset = part.data() - all.data();
  DS_CHECK(offset <= all.size());
  if (line_end_ == 0) line_end_ = all.contains('\n') ? '\n' : '\r';
  while (offset < line_start_) {
    line_start_ = all.substr(0, line_start_ - 1).rfind(line_end_) + 1;
    cursor_ = line_start_;
    --line_;
  }
  const std::string_view before = all.substr(0, offset);
  for (size_t end; (end = before.find(line_end_, cursor_)) != all.npos;) {
    cursor_ = line_start_ = end + 1;
    ++line_;
  }
  cursor_ = std::max(cursor_, offset);
}

Span TextFile::SpanOf(std::string_view part) {
  Seek(part);
  return {line_, static_cast<uint32_t>(part.data() - text_.data()),
          static_cast<uint32_t>(part.size())};
}

Location TextFile::LocationOf(std::string_view part) {
  const Span span = SpanOf(part);
  return {path_, static_cast<int>(span.line),
          static_cast<int>(span.offset - line_start_ + 1)};
}

TextEdit TextFile::Replace(std::string_view part,
                           std::string replacement) const {
  return {path_, static_cast<uint32_t>(part.data() - text_.data()),
          static_cast<uint32_t>(part.size()), std::move(replacement)};
}

Problem& TextFile::Report(std::string_view part, const Fault& fault) {
  const auto [kind, is_new] = kinds_.try_emplace(
      {fault.rule, fault.sample, fault.understood, fault.minor},
      problems_.size());
  if (!is_new) {
    ++problems_[kind->second].count;
    return problems_[kind->second];
  }
  absl::Status status = BadInput(LocationOf(part), "{}", fault.message);
  if (!fault.hint.empty()) status = WithHint(std::move(status), fault.hint);
  return problems_.emplace_back(Problem{.rule = fault.rule,
                                        .status = std::move(status),
                                        .sample = fault.sample,
                                        .understood = fault.understood,
                                        .minor = fault.minor});
}

void TextFile::ReportMended(std::string_view part, Fault fault, TextEdit edit) {
  fault.understood = true;
  Problem& problem = Report(part, fault);
  if (part.empty()) return;
  problem.mend.push_back(std::move(edit));
  problem.mend_is_safe = true;
}

bool TextFile::CheckEncoding(std::string_view name, std::string_view part) {
  if (FindInvalidUtf8(name) == std::string_view::npos) return true;
  Report(part, {"label-encoding", Quoted(name) + " is not UTF-8"});
  return false;
}

void TextFile::MoveProblemsTo(std::vector<Problem>& problems) {
  std::ranges::move(problems_, std::back_inserter(problems));
  ForgetProblems();
}

void TextFile::ForgetProblems() {
  problems_.clear();
  kinds_.clear();
}

std::string_view EntryOf(std::string_view line) {
  line = TrimBlanks(line);
  // A comma alone may be a class.
  const size_t last = line.find_last_not_of(",;");
  return WithoutQuotes(last == line.npos ? line : line.substr(0, last + 1));
}

std::string ReadHead(const FileView& view, const std::string& path) {
  return DecodeText(view.Read(path, kHeadBytes).value_or("")).value_or("");
}

std::string Quoted(std::string_view text) {
  const std::string shown = Printable(Shortened(text));
  std::string quoted = "'";
  for (std::string_view rest = shown; !rest.empty();) {
    const Lookalike character = FirstCharacter(rest);
    rest.remove_prefix(character.written.size());
    if (character.IsPlain() || !character.IsBlank()) {
      quoted += character.written;
      continue;
    }
    // A special space would look like a plain one, or like nothing.
    for (const unsigned char byte : character.written) {
      quoted += fmt::format("\\x{:02x}", byte);
    }
  }
  return quoted + "'";
}

}  // namespace ds
