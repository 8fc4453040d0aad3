#include "formats/spec/overrides.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/paths.h"
#include "base/text.h"
#include "formats/spec/anchor_text.h"
#include "formats/spec/lower.h"
#include "formats/spec/parser.h"

namespace ds {
namespace {

struct Step {
  std::string_view name;
  std::optional<std::string_view> index;
};

struct Assignment {
  std::vector<Step> path;
  std::string_view value;
};

// A key may hold dots and equals signs, so this cannot simply split.
absl::StatusOr<Assignment> ParseAssignment(std::string_view rest) {
  Assignment assignment;
  while (true) {
    size_t end = rest.find_first_of(".[=");
    if (end == rest.npos) break;
    Step& step = assignment.path.emplace_back(Step{Trim(rest.substr(0, end))});
    if (rest[end] == '[') {
      const size_t close = rest.find(']', end);
      if (close == rest.npos || close + 1 == rest.size()) break;
      step.index = rest.substr(end + 1, close - end - 1);
      end = close + 1;
    }
    const char separator = rest[end];
    rest.remove_prefix(end + 1);
    if (separator == '.') continue;
    if (separator != '=') break;
    assignment.value = Trim(rest);
    return assignment;
  }
  return CannotRun(
      "expected FIELD=VALUE, such as training_config.num_epochs=10");
}

void ForgetPlaces(SpecNode& node) {
  node.name = node.value = {};
  for (SpecNode& child : node.children) ForgetPlaces(child);
}

absl::Status CheckTypes(const SpecNode& node) {
  if (!node.well_typed) {
    return CannotRun("{} cannot be {}", node.schema->name, node.text);
  }
  for (const SpecNode& child : node.children)
    RETURN_IF_ERROR(CheckTypes(child));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<SpecNode>> ParseValues(const FieldSchema& block,
                                                  const FieldSchema& field,
                                                  std::string_view value) {
  if (value.empty()) return std::vector<SpecNode>();
  const bool bare = field.type == FieldType::kString && value.front() != '"' &&
                    value.front() != '\'' &&
                    (!field.repeated || value.front() != '[');
  const std::string text =
      fmt::format("{}: {}", field.name, bare ? SpecString(value) : value);
  std::vector<Problem> problems;
  SpecNode parsed = ParseBlock(block, "", text, problems);
  if (!problems.empty()) return CannotRun("{}", MessageOf(problems[0].status));
  RETURN_IF_ERROR(CheckTypes(parsed));
  ForgetPlaces(parsed);
  for (const SpecNode& node : parsed.children) {
    if (node.schema != &field) return CannotRun("it sets more than one field");
  }
  return std::move(parsed.children);
}

absl::StatusOr<const FieldSchema*> FindField(const FieldSchema& block,
                                             const Step& step) {
  const FieldSchema* field = block.Find(step.name);
  if (!field) {
    const FieldSchema* near = NearestField(step.name, block);
    return WithHint(
        CannotRun("{} has no field {}",
                  block.name.empty() ? "this kind of spec" : block.name,
                  step.name),
        near ? fmt::format("did you mean {}?", near->name) : "");
  }
  if (step.index && !field->repeated) {
    return CannotRun("{} is not repeated, so it takes no index", step.name);
  }
  return field;
}

// Removes `field` from `block`, with what it excludes. Returns its position.
size_t Remove(const FieldSchema& field, bool with_rivals, SpecNode& block) {
  const auto goes = [&](const SpecNode& node) {
    return node.schema == &field || (with_rivals && !field.oneof.empty() &&
                                     node.schema->oneof == field.oneof);
  };
  const size_t position =
      std::ranges::find_if(block.children, goes) - block.children.begin();
  std::erase_if(block.children, goes);
  return position;
}

// The position in `block` of the occurrence that `step` names. A new one is
// added.
absl::StatusOr<size_t> Reach(const FieldSchema& field, const Step& step,
                             SpecNode& block) {
  const std::vector<Field> all = Field(block).All(field.name);
  const auto position = [&](const Field& found) -> size_t {
    return found.node() - block.children.data();
  };
  SpecNode added = {.schema = &field};
  if (field.is_map && step.index) {
    for (const Field& entry : all) {
      if (entry["key"].Text() == *step.index) return position(entry);
    }
    added.children = {
        {.schema = field.Find("key"), .text = std::string(*step.index)}};
  } else {
    if (!step.index && all.size() > 1) {
      return CannotRun("there are {} {}: say which, as in {}[{}]", all.size(),
                       field.name, field.name, field.is_map ? "KEY" : "0");
    }
    const double index = ParseNumber(step.index.value_or("0")).value_or(-1);
    if (index < 0 || index > all.size() || index != static_cast<int>(index)) {
      return CannotRun("the index of {} must be from 0 to {}", field.name,
                       all.size());
    }
    if (index < all.size()) return position(all[index]);
    if (!field.repeated) Remove(field, /*with_rivals=*/true, block);
  }
  block.children.push_back(std::move(added));
  return block.children.size() - 1;
}

absl::Status Assign(std::span<const Step> path, std::string_view value,
                    SpecNode& block) {
  const Step& step = path.front();
  ASSIGN_OR_RETURN(const FieldSchema* field, FindField(*block.schema, step));
  const bool by_key = field->is_map && step.index;
  std::vector<Step> rest(path.begin() + 1, path.end());
  if (by_key && !(rest.empty() && value.empty())) {
    rest.insert(rest.begin(), {"value"});
  }
  if (!rest.empty()) {
    ASSIGN_OR_RETURN(const size_t position, Reach(*field, step, block));
    return Assign(rest, value, block.children[position]);
  }
  ASSIGN_OR_RETURN(const std::vector<SpecNode> nodes,
                   ParseValues(*block.schema, *field, value));
  size_t position = 0;
  if (step.index) {
    ASSIGN_OR_RETURN(position, Reach(*field, step, block));
    block.children.erase(block.children.begin() + position);
  } else {
    position = Remove(*field, /*with_rivals=*/!nodes.empty(), block);
  }
  block.children.insert(block.children.begin() + position, nodes.begin(),
                        nodes.end());
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyOverride(std::string_view assignment, Spec& spec) {
  const absl::StatusOr<Assignment> parsed = ParseAssignment(assignment);
  absl::Status status = parsed.ok()
                            ? Assign(parsed->path, parsed->value, spec.tree)
                            : parsed.status();
  if (status.ok()) return status;
  return WithHint(CannotRun("--set {}: {}", assignment, MessageOf(status)),
                  HintOf(status));
}

std::vector<std::string> WeightsOverrides(const Spec& spec,
                                          std::string_view weights) {
  const bool is_file = weights != "none" && !weights.starts_with("hf:");
  const std::string value =
      weights == "none" ? ""
                        : SpecString(is_file ? AbsolutePath(weights) : weights);
  if (spec.kind == SpecKind::kDetectNet) {
    std::vector<std::string> overrides = {
        "model_config.pretrained_model_file=" + value};
    if (!is_file) overrides.emplace_back("model_config.load_graph=");
    return overrides;
  }
  const std::string old = Landmarks(spec).weights.name();
  const bool stays = is_file && old == "pruned_model_path";
  return {fmt::format("training_config.{}=", old),
          fmt::format("training_config.{}={}",
                      stays ? old : "pretrain_model_path", value)};
}

std::vector<std::string> SizeOverrides(const Spec& spec, Size size) {
  const Landmarks at(spec);
  const bool is_flat =
      spec.kind == SpecKind::kYolo || spec.kind == SpecKind::kDsnet;
  const std::string block =
      is_flat ? "augmentation_config" : "augmentation_config.preprocessing";
  std::vector<std::string> overrides = {
      fmt::format("{}.{}={}", block, at.width.name(), size.width),
      fmt::format("{}.{}={}", block, at.height.name(), size.height)};
  if (!is_flat) {
    for (const char* rest :
         {"enable_auto_resize=true", "crop_left=", "crop_top=", "crop_right=",
          "crop_bottom=", "scale_width=", "scale_height="}) {
      overrides.push_back(fmt::format("{}.{}", block, rest));
    }
  }
  if (!at.network.Knows(kAnchorFields[0]) || at.width.Int() <= 0 ||
      at.height.Int() <= 0) {
    return overrides;
  }
  // As an image of the old input's shape is scaled to fit the new one.
  const float scale =
      std::min(size.width / at.width.Float(), size.height / at.height.Float());
  for (std::string_view name : kAnchorFields) {
    std::vector<Shape> anchors = ParseAnchors(at.network[name].Text());
    if (anchors.empty()) continue;
    for (Shape& anchor : anchors)
      anchor = {anchor.width * scale, anchor.height * scale};
    overrides.push_back(fmt::format("{}.{}={}", at.network.name(), name,
                                    PrintAnchors(anchors)));
  }
  return overrides;
}

}  // namespace ds
