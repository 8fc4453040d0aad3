// A spec as it was written: its fields, and where each one stands.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/string_map.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/schema.h"

namespace ds {

// One value or block. The tree holds what takes effect: blocks written twice
// are merged, and of two values the later one stays.
struct SpecNode {
  const FieldSchema* schema = nullptr;
  // Both have line 0 if an override set the field. A block's value reaches
  // from brace to brace.
  Span name;
  Span value;
  std::string text;   // A string's content, an enum's name, or as written.
  double number = 0;  // Also of a bool or an enum.
  bool well_typed = true;
  std::vector<SpecNode> children;
};

// A view of a field, whether it is written or not. Naming a field that the
// schema lacks is a bug.
class Field {
 public:
  explicit Field(const SpecNode& node) : Field(*node.schema, &node, node) {}

  const FieldSchema& schema() const { return *schema_; }
  const std::string& name() const { return schema_->name; }
  const SpecNode* node() const { return node_; }  // Null if it is absent.
  bool present() const { return node_ != nullptr; }
  // Whether it says more than an absent field does: a block, or not zero.
  bool IsSet() const;

  // The field at a path such as "regularizer.weight" below this block.
  Field operator[](std::string_view path) const;
  // The first of these paths that the schema has.
  Field FirstOf(std::initializer_list<std::string_view> paths) const;
  bool Knows(std::string_view path) const;

  // Each occurrence of a field of this block.
  std::vector<Field> All(std::string_view field) const;
  std::vector<std::string> Texts(std::string_view field) const;
  // The value at `key` in a map of this block. See FieldMap for many keys.
  Field At(std::string_view map, std::string_view key) const;
  // The last field written in this block: the choice made in a oneof.
  std::optional<Field> Chosen() const;

  // A value that is absent, zero or ill-typed reads as the schema's default,
  // except that the zero of a required field is zero, and that a string may
  // lack its quotes.
  const std::string& Text() const;
  double Number() const;
  float Float() const { return Number(); }
  int Int() const;
  bool Bool() const { return Number() != 0; }

  // What a message should point at: a value, a block's name, or for an absent
  // field the name of the nearest block around it.
  Span span() const;

 private:
  friend class FieldMap;

  Field(const FieldSchema& schema, const SpecNode* node,
        const SpecNode& nearest)
      : schema_(&schema), node_(node), nearest_(&nearest) {}

  bool HasOwnValue() const;
  Field AbsentValueOf(std::string_view map) const;

  const FieldSchema* schema_;
  const SpecNode* node_;
  const SpecNode* nearest_;
};

// A map of a block, for looking up many keys as Field::At would.
class FieldMap {
 public:
  FieldMap(const Field& block, std::string_view map);

  Field operator[](std::string_view key) const;

 private:
  StringMap<Field> values_;
  Field absent_;
};

// Moving a Spec invalidates its Fields.
struct Spec {
  std::string path;
  std::string text;
  SpecKind kind = SpecKind::kUnsupported;
  SpecNode tree;
  // Of the rules spec-syntax, spec-typographic-characters, spec-unknown-field,
  // spec-duplicate-field and spec-unsupported. Values are not judged.
  std::vector<Problem> problems;

  Field root() const { return Field(tree); }
  Location LocationOf(const Field& field) const;

  // Whether the tree is surely what the text means.
  bool IsUnderstood() const;

  // Writes `value`, quoted if the field is a string, in place of the field's.
  // An absent field is added to `block`. Empty if the place is not in the text.
  std::vector<TextEdit> Edit(const Field& field, std::string_view value) const;
  std::vector<TextEdit> Set(const Field& block, std::string_view field,
                            std::string_view value) const;
  // Adds `line` at the end of `block`, in the file's indentation and line ends.
  std::vector<TextEdit> Append(const Field& block, std::string_view line) const;
};

// With double quotes and escapes, as in a spec.
std::string SpecString(std::string_view text);

// The tree as a spec, with `new_values` in place of those nodes' texts.
std::string PrintSpec(
    const Spec& spec,
    const std::map<const SpecNode*, std::string>& new_values = {});

}  // namespace ds
