#include "formats/spec/spec.h"

#include <algorithm>
#include <climits>

#include "base/text.h"

namespace ds {
namespace {

// Removes and returns the part of `path` before its first dot.
std::string_view TakeName(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(path.size(), name.size() + 1));
  return name;
}

std::string AsWritten(const FieldSchema& field, std::string_view value) {
  return field.type == FieldType::kString ? SpecString(value)
                                          : std::string(value);
}

// The text between the start of a line and `offset`.
std::string_view LineBefore(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return before.substr(before.find_last_of("\r\n") + 1);
}

void PrintBlock(const SpecNode& block, int indent,
                const std::map<const SpecNode*, std::string>& new_values,
                std::string& out) {
  for (const SpecNode& node : block.children) {
    out.append(indent, ' ').append(node.schema->name);
    if (node.schema->type == FieldType::kBlock) {
      out += " {\n";
      PrintBlock(node, indent + 2, new_values, out);
      out.append(indent, ' ').append("}\n");
      continue;
    }
    const auto changed = new_values.find(&node);
    const std::string& value =
        changed == new_values.end() ? node.text : changed->second;
    out += fmt::format(": {}\n", AsWritten(*node.schema, value));
  }
}

}  // namespace

bool Field::IsSet() const {
  if (!node_) return false;
  if (schema_->type == FieldType::kBlock) return true;
  if (schema_->type == FieldType::kString) return !node_->text.empty();
  return node_->well_typed && node_->number != 0;
}

Field Field::operator[](std::string_view path) const {
  const FieldSchema* schema = schema_->Find(TakeName(path));
  DS_CHECK(schema != nullptr);
  Field field(*schema, nullptr, *nearest_);
  if (node_) {
    const auto found =
        std::ranges::find(node_->children, schema, &SpecNode::schema);
    if (found != node_->children.end()) field = Field(*found);
  }
  return path.empty() ? field : field[path];
}

bool Field::Knows(std::string_view path) const {
  const FieldSchema* schema = schema_;
  while (schema && !path.empty()) schema = schema->Find(TakeName(path));
  return schema != nullptr;
}

Field Field::FirstOf(std::initializer_list<std::string_view> paths) const {
  const auto* known = std::ranges::find_if(
      paths, [this](std::string_view path) { return Knows(path); });
  DS_CHECK(known != paths.end());
  return (*this)[*known];
}

std::vector<Field> Field::All(std::string_view field) const {
  const FieldSchema* schema = schema_->Find(field);
  DS_CHECK(schema != nullptr);
  std::vector<Field> all;
  if (!node_) return all;
  for (const SpecNode& child : node_->children) {
    if (child.schema == schema) all.emplace_back(child);
  }
  return all;
}

std::vector<std::string> Field::Texts(std::string_view field) const {
  std::vector<std::string> texts;
  for (const Field& each : All(field)) texts.push_back(each.Text());
  return texts;
}

Field Field::At(std::string_view map, std::string_view key) const {
  for (const Field& entry : All(map)) {
    if (entry["key"].Text() == key) return entry["value"];
  }
  return AbsentValueOf(map);
}

Field Field::AbsentValueOf(std::string_view map) const {
  return {(*this)[map]["value"].schema(), nullptr, *nearest_};
}

std::optional<Field> Field::Chosen() const {
  if (!node_ || node_->children.empty()) return std::nullopt;
  return Field(node_->children.back());
}

bool Field::HasOwnValue() const {
  return IsSet() || (node_ && node_->well_typed && schema_->required);
}

const std::string& Field::Text() const {
  return HasOwnValue() ? node_->text : schema_->usual;
}

double Field::Number() const {
  return HasOwnValue() ? node_->number : schema_->usual_number;
}

int Field::Int() const {
  return std::clamp<double>(Number(), INT_MIN, INT_MAX);
}

Span Field::span() const {
  return node_ && schema_->type != FieldType::kBlock ? node_->value
                                                     : nearest_->name;
}

FieldMap::FieldMap(const Field& block, std::string_view map)
    : absent_(block.AbsentValueOf(map)) {
  for (const Field& entry : block.All(map)) {
    values_.try_emplace(entry["key"].Text(), entry["value"]);
  }
}

Field FieldMap::operator[](std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? absent_ : found->second;
}

Location Spec::LocationOf(const Field& field) const {
  const Span span = field.span();
  if (span.line == 0) return {path};
  return {path, static_cast<int>(span.line),
          static_cast<int>(LineBefore(text, span.offset).size()) + 1};
}

bool Spec::IsUnderstood() const {
  return std::ranges::all_of(problems, &Problem::understood);
}

std::vector<TextEdit> Spec::Edit(const Field& field,
                                 std::string_view value) const {
  const Span span = field.span();
  if (!field.present() || span.line == 0) return {};
  return {{path, span.offset, span.length, AsWritten(field.schema(), value)}};
}

std::vector<TextEdit> Spec::Set(const Field& block, std::string_view field,
                                std::string_view value) const {
  const Field target = block[field];
  if (target.present()) return Edit(target, value);
  return Append(
      block, fmt::format("{}: {}", field, AsWritten(target.schema(), value)));
}

std::vector<TextEdit> Spec::Append(const Field& block,
                                   std::string_view line) const {
  if (!block.present() || block.node()->value.line == 0) return {};
  const Span braces = block.node()->value;
  const uint32_t closer = braces.offset + braces.length - 1;
  const std::string_view before = LineBefore(text, closer);
  if (!Trim(before).empty())
    return {{path, closer, 0, fmt::format(" {} ", line)}};

  const std::optional<Field> last = block.Chosen();
  std::string indent = fmt::format("{}  ", before);
  if (last && last->node()->name.line != 0) {
    const std::string_view own = LineBefore(text, last->node()->name.offset);
    if (Trim(own).empty()) indent = own;
  }
  const std::string_view end = text.contains("\r\n") ? "\r\n" : "\n";
  return {{path, static_cast<uint32_t>(closer - before.size()), 0,
           fmt::format("{}{}{}", indent, line, end)}};
}

std::string SpecString(std::string_view text) {
  const bool is_utf8 = FindInvalidUtf8(text) == text.npos;
  std::string quoted = "\"";
  for (const unsigned char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    const bool is_plain = byte >= ' ' && (is_utf8 || IsAscii(byte));
    quoted += is_plain ? std::string(1, byte) : fmt::format("\\{:03o}", byte);
  }
  return quoted + '"';
}

std::string PrintSpec(
    const Spec& spec,
    const std::map<const SpecNode*, std::string>& new_values) {
  std::string out;
  PrintBlock(spec.tree, 0, new_values, out);
  return out;
}

}  // namespace ds
