// What only a trained model can see. `dstrain audit` reports these.
#include "validate/rules/tables.h"

namespace ds {
namespace {

const Rule kObjectUnlabelled = {
    .name = "object-unlabelled",
    .why =
        "An object without a box is taught as background, and counts against "
        "a model that finds it. It takes a trained model to see one, so only "
        "`dstrain audit` checks it.",
    .hint = "look at the image, and add the box if the model is right",
    .severity = Severity::kWarning,
};

const Rule kObjectWrongClass = {
    .name = "object-wrong-class",
    .why =
        "A box of the wrong class spoils two classes. It takes a trained "
        "model to see one, so only `dstrain audit` checks it.",
    .hint = "look at the image, and change the class if the model is right",
    .severity = Severity::kWarning,
};

const Rule kBoxLoose = {
    .name = "box-loose",
    .why =
        "A box that is shifted, too large or too small teaches the wrong "
        "edges. It takes a trained model to see one, so only `dstrain audit` "
        "checks it.",
    .hint = "look at the image, and move the box if the model is right",
    .severity = Severity::kWarning,
};

}  // namespace

std::vector<const Rule*> AuditRules() {
  return {&kObjectUnlabelled, &kObjectWrongClass, &kBoxLoose};
}

}  // namespace ds
