// Label files that cannot be read as they stand. The readers find these faults;
// here they are named and graded.
#include "formats/labels/label_edits.h"
#include "validate/rule.h"

namespace ds {
namespace {

// A file that was not read in full leaves classes and splits looking empty.
constexpr std::string_view kEffectsOfUnreadLabels =
    "dataset-empty split-empty split-class-missing class-unused class-rare";

void JudgeRemoval(const Problem& /*problem*/, Finding& finding) {
  if (finding.fix) finding.fix->removes_boxes = true;
}

void JudgeMissingField(const Problem& problem, Finding& finding) {
  if (!problem.minor) return;
  finding.Grade(Severity::kNote)
      .Hint("add it; it can be derived")
      .Offer({.safe = true,
              .plan = [evidence = finding.evidence, path = finding.at.path] {
                return CompleteCocoAnnotations(evidence->dataset, path,
                                               evidence->Text(path));
              }});
}

void JudgeAnnotationId(const Problem& problem, Finding& finding) {
  if (!problem.understood) return;
  // Nothing of ours reads annotation ids.
  finding.Does(Effect::kReport)
      .Offer({.safe = true,
              .plan = [evidence = finding.evidence, path = finding.at.path] {
                return RenumberCocoAnnotations(path, evidence->Text(path));
              }});
}

}  // namespace

extern const Rule kLabelParseError = {
    .name = "label-parse-error",
    .why =
        "An XML, JSON or YAML file is cut short, was put together by pasting "
        "text, or passes a limit. A trainer's traceback rarely names the file.",
    .hint = "correct the file at this place, or export it again",
    .effect = Effect::kStop,
    .safe_fix = "escape a bare `&`",
    .explains = kEffectsOfUnreadLabels,
};

extern const Rule kLabelEncoding = {
    .name = "label-encoding",
    .why =
        "A name is not UTF-8, and the file declares no other encoding. It "
        "fails to decode, or one class appears under two garbled names. "
        "Files with a byte order mark or an XML declaration are simply read.",
    .hint = "save the file as UTF-8",
    .effect = Effect::kStop,
};

extern const Rule kLabelFieldCount = {
    .name = "label-field-count",
    .why =
        "A row has too few or too many fields for its format, or two rows "
        "have lost the line end between them. Trainers drop such rows "
        "silently, or read every later number in the wrong place.",
    .hint = "write one whole object on each line",
    .effect = Effect::kStop,
    .safe_fix = "pad a KITTI row that ends after its box",
};

extern const Rule kLabelSeparator = {
    .name = "label-separator",
    .why =
        "Commas or semicolons separate the fields, or the numbers have "
        "decimal commas. Trainers drop the whole image.",
    .hint = "separate fields with spaces, and write decimals with points",
    .effect = Effect::kStop,
    .safe_fix = "rewrite the row, if only one reading fits",
};

extern const Rule kLabelBadNumber = {
    .name = "label-bad-number",
    .why =
        "A coordinate is not a finite number, or a class id is not whole. "
        "It shows much later, as a loss of NaN.",
    .hint = "correct the value, and the script that wrote it",
    .effect = Effect::kStop,
    .unsafe_fix = "remove the object",
    .judge = JudgeRemoval,
};

extern const Rule kLabelWrongFormat = {
    .name = "label-wrong-format",
    .why =
        "The files are in another format than they are read as, or are for "
        "another task, such as COCO's captions.",
    .hint = "convert them with `dsprep convert`",
    .effect = Effect::kStop,
    .explains = kEffectsOfUnreadLabels,
};

extern const Rule kLabelFieldMissing = {
    .name = "label-field-missing",
    .why =
        "An object has no class or no geometry, so it would be learned as "
        "background. A COCO field that can be derived is only a note, though "
        "pycocotools crashes without it at the first evaluation.",
    .hint = "add the field, or remove the entry",
    .effect = Effect::kStop,
    .safe_fix =
        "add COCO's `area`, `iscrowd` and `id`, and a `bbox` from its polygon",
    .judge = JudgeMissingField,
};

extern const Rule kCocoDuplicateId = {
    .name = "coco-duplicate-id",
    .why =
        "Two entries of a COCO file share an id, as after merging exports. "
        "One replaces the other in every index, so images get each other's "
        "boxes.",
    .hint = "give each annotation an id of its own",
    .effect = Effect::kStop,
    .safe_fix = "give new ids to annotations, but not to images or categories",
    .judge = JudgeAnnotationId,
};

extern const Rule kCocoDanglingReference = {
    .name = "coco-dangling-reference",
    .why =
        "An annotation refers to an image or a category that the file does "
        "not have. Loaders fail on it, or its box vanishes.",
    .hint = "restore the entry that it refers to, or remove the annotation",
    .effect = Effect::kStop,
    .unsafe_fix = "remove the annotation",
    .judge = JudgeRemoval,
};

extern const Rule kCocoAnnotationIdZero = {
    .name = "coco-annotation-id-zero",
    .why =
        "pycocotools writes 0 for \"not matched\", so it never scores the "
        "annotation with that id as found.",
    .hint = "number annotations from 1",
    .severity = Severity::kNote,
    .safe_fix = "give it an unused id",
    .judge = JudgeAnnotationId,
};

}  // namespace ds
