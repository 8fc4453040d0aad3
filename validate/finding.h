// What a rule has to say: the place, the cause, and perhaps a fix.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

class Evidence;
struct Rule;

enum class Severity : uint8_t {
  kNote,     // Worth knowing; never fails a run.
  kWarning,  // Probably a mistake, or a real cost. Fails under --strict.
  kError,    // Training fails, or silently learns the wrong thing.
};

// "note", "warning" or "error".
std::string_view ToString(Severity severity);

// What a finding does to dsprep and dstrain, whatever its severity.
enum class Effect : uint8_t {
  kReport,  // They mention it and go on.
  kMend,    // There is one right reading, which they take and count.
  kStop,    // Going on needs a guess, loses a label or teaches something false.
};

struct Rename {
  std::string from;
  std::string to;  // Never replaced, if it exists.
};

// A repair that a rule proposes. The engine applies all of it or none, and
// puts off one that overlaps another until its next pass. An edit may repeat
// within it, as when one label file serves two splits.
struct Fix {
  bool safe = false;  // Only one meaning is possible, and nothing is lost.
  std::vector<TextEdit> edits;
  // More edits, worked out only if the fix is applied or shown.
  std::function<std::vector<TextEdit>()> plan;
  std::vector<Rename> renames;
  std::vector<std::string> empty_files;  // To be created.
  bool removes_boxes = false;            // The edited files are backed up.
  bool rests_on_absence = false;  // Withheld if the data is only partly there.
};

// A further place: the other half of a conflict, or an example of many.
struct Related {
  Location at;
  std::string note;
  const Sample* sample = nullptr;  // For the picture in the HTML report.
  const Object* object = nullptr;
};

// What a trained model sees where it doubts the labels.
struct Sighting {
  Box box;
  std::string name;     // Of the class.
  float suspicion = 0;  // From 0 to 1. Within a rule, the highest come first.
};

// A reporter fills in the rule, its defaults and the place. A check chains the
// setters for the rest:
//   report.At(place, "{} have no label", ...).Count(n).Grade(Severity::kNote);
struct Finding {
  const Rule* rule = nullptr;
  Severity severity = Severity::kError;
  Effect effect = Effect::kReport;
  Location at;
  Span span;  // What the caret underlines; if empty, the word at `at.column`.
  std::string message;
  std::string hint;   // Empty for the rule's own.
  int64_t count = 1;  // How many files, boxes or fields it stands for.
  std::vector<Related> related;
  std::optional<Fix> fix;
  std::optional<Sighting> sighting;

  // What it concerns. All are null for a spec, the last two for a whole
  // dataset.
  const Evidence* evidence = nullptr;
  const Sample* sample = nullptr;
  const Object* object = nullptr;
  // --skip-invalid leaves out these and `sample`. A finding that stops and
  // names no sample cannot be skipped.
  std::vector<const Sample*> spoiled;

  Finding& Grade(Severity new_severity);
  Finding& Does(Effect new_effect);
  Finding& Hint(std::string new_hint);
  Finding& Count(int64_t new_count);
  Finding& Underline(Span new_span);
  Finding& Spoils(const Sample& other);
  Finding& Also(Location place, std::string note);
  Finding& Also(const Sample& other, std::string note);  // At its image.
  Finding& Also(const Sample& other, const Object& box, std::string note);
  Finding& Offer(Fix new_fix);

  // Its own hint, or else its rule's.
  std::string_view HintText() const;
};

}  // namespace ds
