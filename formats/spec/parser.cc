#include "formats/spec/parser.h"

#include <algorithm>
#include <utility>

#include "base/string_map.h"
#include "base/text.h"
#include "formats/spec/tokens.h"

namespace ds {
namespace {

using Kind = Token::Kind;

// The paths of the blocks below `block` that have a field of this name.
void FindHomes(const FieldSchema& block, const std::string& path,
               std::string_view name, std::vector<std::string>& homes) {
  if (block.Find(name)) homes.push_back(path.empty() ? "the top level" : path);
  for (const FieldSchema& field : block.fields) {
    if (!field.harmless.empty() || !field.refused.empty()) continue;
    FindHomes(field, path.empty() ? field.name : path + "." + field.name, name,
              homes);
  }
}

// Sets the text and number of `node`, if `token` is of its type.
bool TakeValue(const Token& token, SpecNode& node) {
  static const std::vector<std::string> kBools = {"false", "true", "False",
                                                  "True",  "f",    "t"};
  node.text = token.text;
  node.number = token.number;
  const FieldType type = node.schema->type;
  if (type == FieldType::kString) return token.kind == Kind::kString;
  if (type == FieldType::kInteger) return token.kind == Kind::kInteger;
  if (type == FieldType::kReal) {
    return token.kind == Kind::kInteger || token.kind == Kind::kReal;
  }
  const bool is_bool = type == FieldType::kBool;
  const auto& names = is_bool ? kBools : node.schema->choices;
  const size_t count = is_bool ? 2 : names.size();
  if (token.kind == Kind::kWord) {
    const auto found = std::ranges::find(names, token.text);
    if (found == names.end()) return false;
    node.number = (found - names.begin()) % count;
  } else if (token.kind != Kind::kInteger || token.number < 0 ||
             token.number >= count) {
    return false;
  }
  node.text = names[node.number];
  return true;
}

// Protobuf reads 020 as 16.
bool IsMisreadAsOctal(const Token& token) {
  return token.kind == Kind::kInteger &&
         token.text[token.text.find_first_not_of("+-")] == '0' &&
         ParseNumber(token.text).value_or(token.number) != token.number;
}

bool HaveEqualContent(const SpecNode& a, const SpecNode& b) {
  if (a.schema != b.schema) return false;
  if (a.schema->type == FieldType::kBlock) {
    return std::ranges::equal(a.children, b.children, HaveEqualContent);
  }
  return a.schema->type == FieldType::kString ? a.text == b.text
                                              : a.number == b.number;
}

// The schema guides recovery. A name that fits an enclosing block, while the
// file is short of closing braces, shows where one was lost; a name that fits
// the block just closed, while the file has too many, shows a surplus one.
class Parser {
 public:
  Parser(const std::string& path, std::string_view text,
         std::vector<Problem>& problems)
      : path_(path),
        text_(text),
        problems_(problems),
        tokens_(Tokenize(path, text, problems)) {
    for (const Token& token : tokens_) {
      unclosed_ += token.Is("{<") - token.Is("}>");
    }
  }

  SpecNode Parse(const FieldSchema& schema) {
    SpecNode root = {.schema = &schema};
    open_ = {&root};
    while (Peek().kind != Kind::kEnd && !HasTooManyFaults()) {
      if (Peek().kind == Kind::kWord) {
        ParseField();
      } else if (Peek().Is("}>")) {
        CloseBlock();
      } else if (!Skip(",;")) {
        SkipUnexpected();
      }
    }
    if (Peek().kind == Kind::kEnd) CloseUpTo(1, "the end of the file");
    DropRepeatedKeys(root);
    // Even if each fault so far was understood, the tree now lacks the rest.
    if (HasTooManyFaults()) {
      problems_.push_back(
          {.rule = "spec-syntax",
           .status = WithHint(BadInput({path_}, "too many faults to read on"),
                              "mend those before, and check again")});
    }
    return root;
  }

 private:
  const Token& Peek() const { return tokens_[next_]; }
  const Token& Previous() const { return tokens_[next_ - 1]; }
  const Token& Take() {
    return Peek().kind == Kind::kEnd ? Peek() : tokens_[next_++];
  }
  bool Skip(std::string_view symbols) {
    if (!Peek().Is(symbols)) return false;
    ++next_;
    return true;
  }
  SpecNode& Block() { return *open_.back(); }

  bool HasTooManyFaults() const {
    return problems_.size() >= kMaxSpecProblems ||
           echoes_ >= 10 * kMaxSpecProblems;
  }

  // A line gets one syntax error: the next is usually its echo.
  Problem& Report(std::string_view rule, Span at, const std::string& cause,
                  std::string_view hint = "") {
    const auto is_echo = [&](const Problem& earlier) {
      return earlier.rule == "spec-syntax" && !earlier.understood &&
             std::cmp_equal(LocationOf(earlier.status).line, at.line);
    };
    if (HasTooManyFaults() || std::ranges::any_of(problems_, is_echo)) {
      ++echoes_;
      return discarded_;
    }
    const Location place = LocationIn(path_, text_, at.offset);
    return problems_.emplace_back(Problem{
        .rule = rule, .status = WithHint(BadInput(place, "{}", cause), hint)});
  }

  void Mend(Problem& problem, Span span, std::string replacement, bool sure) {
    problem.mend = {{path_, span.offset, span.length, std::move(replacement)}};
    problem.mend_is_safe = problem.understood = sure;
  }

  // Skips the rest of the line, but no brace.
  void SkipLine() {
    const uint32_t line = Previous().span.line;
    while (Peek().span.line == line && !Peek().Is("{}<>")) ++next_;
  }

  // Skips one token, or all up to the matching bracket.
  void SkipGroup() {
    int depth = 0;
    do {
      depth += Peek().Is("{<[") - Peek().Is("}>]");
      Take();
    } while (depth > 0 && Peek().kind != Kind::kEnd);
  }

  void SkipUnexpected() {
    const Token& token = Peek();
    const bool after_comma = next_ > 0 && Previous().Is(",") &&
                             token.kind != Kind::kSymbol &&
                             token.kind != Kind::kString;
    Report("spec-syntax", token.span,
           fmt::format("expected the name of a field, found {}",
                       SpecString(token.text)),
           after_comma     ? "write decimals with a point, and lists in [ ]"
           : token.Is("/") ? "comments start with #"
                           : "");
    SkipGroup();
    SkipLine();
  }

  size_t IndentOf(Span span) const {
    const size_t start = text_.find_last_of("\r\n", span.offset) + 1;
    return text_.find_first_not_of(" \t", start) - start;
  }

  void CloseBlock() {
    const Span closer = Take().span;
    if (open_.size() == 1) {
      ++unclosed_;
      Report("spec-syntax", closer, "this brace closes nothing", "remove it");
      return;
    }
    SpecNode& block = Block();
    block.value.length = closer.offset + 1 - block.value.offset;
    if (unclosed_ > 0 && !suspect_ && closer.line != block.name.line &&
        IndentOf(closer) < IndentOf(block.name)) {
      suspect_ = {block.schema, block.name};
    }
    open_.pop_back();
    just_closed_ = {&block, closer};
    if (!lists_.empty() && lists_.back() == open_.size()) {
      lists_.pop_back();
      Skip(",");
      OpenListItem(*block.schema, block.name);
    }
  }

  // For blocks whose closing braces are lost. The indentation may have shown
  // that an inner block took the brace of the one that is still open.
  void CloseUpTo(size_t depth, std::string_view before) {
    while (open_.size() > depth) {
      const auto [schema, name] =
          suspect_.value_or(std::pair(Block().schema, Block().name));
      Report("spec-syntax", name,
             fmt::format("{} is not closed before {}", schema->name, before),
             "add the missing }");
      Block().value = {};
      suspect_.reset();
      open_.pop_back();
      --unclosed_;
    }
  }

  // Moves to the block that `name` must belong to if a brace is wrong.
  void RecoverBlockOf(const Token& name) {
    if (unclosed_ < 0 && just_closed_.first &&
        just_closed_.first->schema->Find(name.text)) {
      Report("spec-syntax", just_closed_.second,
             fmt::format("{} is closed before its field {} on line {}",
                         just_closed_.first->schema->name, name.text,
                         name.span.line),
             "remove the surplus }");
      open_.push_back(just_closed_.first);
      ++unclosed_;
      return;
    }
    for (int up = 1; up <= unclosed_ && std::cmp_less(up, open_.size()); ++up) {
      const size_t depth = open_.size() - up;
      if (!open_[depth - 1]->schema->Find(name.text)) continue;
      CloseUpTo(depth, fmt::format("{} on line {}", name.text, name.span.line));
      return;
    }
  }

  // Returns the field to read on with, if the name looks like a slip.
  const FieldSchema* ReportUnknown(const Token& name) {
    const FieldSchema& block = *Block().schema;
    std::vector<std::string> homes;
    FindHomes(*open_.front()->schema, "", name.text, homes);
    const FieldSchema* near =
        homes.empty() ? NearestField(name.text, block) : nullptr;
    Problem& problem = Report(
        "spec-unknown-field", name.span,
        fmt::format("{} has no field {}",
                    block.name.empty() ? "this kind of spec" : block.name,
                    name.text),
        near             ? fmt::format("did you mean {}?", near->name)
        : !homes.empty() ? fmt::format("it belongs in {}", homes.front())
                         : "");
    if (near) Mend(problem, name.span, near->name, /*sure=*/false);
    return near;
  }

  void ParseField() {
    const Token& name = Take();
    if (!Block().schema->Find(name.text)) RecoverBlockOf(name);
    just_closed_ = {};
    const FieldSchema* field = Block().schema->Find(name.text);
    if (!field) field = ReportUnknown(name);
    if (!field) {
      Skip(":=");
      if (Peek().Is("{<[")) return SkipGroup();
      return SkipLine();
    }
    ParseColon(*field, name);
    if (field->type == FieldType::kBlock) return ParseBlocks(*field, name);
    if (!field->repeated || !Skip("[")) return ParseValue(*field, name);
    while (Peek().kind != Kind::kSymbol && Peek().kind != Kind::kEnd) {
      ParseValue(*field, name);
      if (!Skip(",")) break;
    }
    CloseList(name.span);
  }

  void ParseColon(const FieldSchema& field, const Token& name) {
    if (Skip(":")) return;
    if (Peek().Is("=")) {
      Mend(Report("spec-syntax", Peek().span, "expected a colon, found ="),
           Peek().span, ":", /*sure=*/true);
      ++next_;
    } else if (field.type != FieldType::kBlock &&
               Peek().span.line == name.span.line && !Peek().Is("{}<>")) {
      Mend(Report("spec-syntax", name.span,
                  fmt::format("expected a colon after {}", field.name)),
           {.offset = name.span.offset + name.span.length}, ":", /*sure=*/true);
    }
  }

  void CloseList(Span name) {
    if (!Skip("]")) Report("spec-syntax", name, "this list is not closed by ]");
  }

  void ParseBlocks(const FieldSchema& field, const Token& name) {
    if (field.repeated && Skip("[")) return OpenListItem(field, name.span);
    if (Skip("{<")) return OpenBlock(field, name.span, Previous().span);
    Report("spec-syntax", name.span,
           fmt::format("expected {{ after {}, which is a block", field.name));
    if (Peek().kind != Kind::kWord || !field.Find(Peek().text))
      return SkipLine();
    ++unclosed_;
    OpenBlock(field, name.span, {});
  }

  void OpenListItem(const FieldSchema& field, Span name) {
    just_closed_ = {};
    if (!Skip("{<")) return CloseList(name);
    lists_.push_back(open_.size());
    OpenBlock(field, name, Previous().span);
  }

  void OpenBlock(const FieldSchema& field, Span name, Span opener) {
    std::vector<SpecNode>& siblings = Block().children;
    const auto earlier =
        field.repeated ? siblings.end()
                       : std::ranges::find(siblings, &field, &SpecNode::schema);
    if (earlier == siblings.end()) {
      open_.push_back(&Add({.schema = &field, .name = name, .value = opener}));
      return;
    }
    earlier->value = opener;
    open_.push_back(&*earlier);
  }

  void ParseValue(const FieldSchema& field, const Token& name) {
    const bool next_is_field =
        Peek().kind == Kind::kWord && Peek().span.line != name.span.line &&
        (Block().schema->Find(Peek().text) || tokens_[next_ + 1].Is(":{"));
    if (next_is_field || Peek().kind == Kind::kEnd || Peek().Is("{<}>")) {
      Report("spec-syntax", name.span,
             fmt::format("expected a value after {}", field.name));
      if (Peek().Is("{<")) SkipGroup();
      return;
    }
    SpecNode node = {.schema = &field, .name = name.span, .value = Peek().span};
    node.well_typed = TakeValue(Take(), node);
    if (node.well_typed && IsMisreadAsOctal(Previous())) {
      Report("spec-syntax", node.value,
             fmt::format("the leading zero makes {} octal, which is {}",
                         Previous().text, node.number),
             "write it without the zero");
    }
    if (!node.well_typed && (field.type == FieldType::kString ||
                             Previous().kind == Kind::kSymbol)) {
      SkipLine();  // A bare path, say, is many tokens.
      const Span last = Previous().span;
      node.value.length = last.offset + last.length - node.value.offset;
    }
    if (!node.well_typed) {
      node.text = text_.substr(node.value.offset, node.value.length);
    }
    Add(std::move(node));
  }

  SpecNode& Add(SpecNode node) {
    const FieldSchema& field = *node.schema;
    if (!field.repeated) {
      std::erase_if(Block().children, [&](const SpecNode& earlier) {
        const bool excluded =
            earlier.schema == &field ||
            (!field.oneof.empty() && earlier.schema->oneof == field.oneof);
        if (excluded) ReportReplaced(earlier, node, earlier.schema->name);
        return excluded;
      });
    }
    return Block().children.emplace_back(std::move(node));
  }

  void ReportReplaced(const SpecNode& earlier, const SpecNode& later,
                      const std::string& what) {
    const bool same = HaveEqualContent(earlier, later);
    Problem& problem =
        Report("spec-duplicate-field", later.name,
               same ? fmt::format("{} repeats line {}", what, earlier.name.line)
                    : fmt::format("this {} silently replaces {} on line {}",
                                  later.schema->name, what, earlier.name.line));
    problem.understood = true;
    // The items of a list share their name, and so cannot be cut out with it.
    if (same && later.value.line != 0 &&
        !text_.substr(later.name.offset, later.value.offset - later.name.offset)
             .contains('[')) {
      Mend(problem, WholeField(later), "", /*sure=*/true);
    }
  }

  // With its line, if nothing else stands there.
  Span WholeField(const SpecNode& node) const {
    uint32_t begin = node.name.offset;
    uint32_t end = node.value.offset + node.value.length;
    const size_t before = text_.find_last_not_of(" \t", begin - 1);
    const size_t after = text_.find_first_not_of(" \t", end);
    if (after != text_.npos && (text_[after] == ',' || text_[after] == ';')) {
      end = after + 1;
    } else if (after != text_.npos && EndsLine(text_, before) &&
               (text_[after] == '\r' || text_[after] == '\n')) {
      begin = before + 1;
      end = after + (EndsLine(text_, after) ? 1 : 2);
    }
    return {node.name.line, begin, end - begin};
  }

  void DropRepeatedKeys(SpecNode& block) {
    StringMap<size_t> index_of;
    std::vector<SpecNode> kept;
    for (SpecNode& node : block.children) {
      DropRepeatedKeys(node);
      if (node.schema->is_map) {
        const std::string key = SpecString(Field(node)["key"].Text());
        const auto [earlier, is_new] =
            index_of.try_emplace(node.schema->name + key, kept.size());
        if (!is_new) {
          ReportReplaced(kept[earlier->second], node, "the entry for " + key);
          kept[earlier->second] = std::move(node);
          continue;
        }
      }
      kept.push_back(std::move(node));
    }
    block.children = std::move(kept);
  }

  const std::string& path_;
  const std::string_view text_;
  std::vector<Problem>& problems_;
  Problem discarded_;
  size_t echoes_ = 0;  // How many reports were discarded.
  const std::vector<Token> tokens_;
  size_t next_ = 0;
  // Only the innermost block grows, so these pointers stay valid.
  std::vector<SpecNode*> open_;
  std::vector<size_t> lists_;  // The depths at which a list of blocks is open.
  int unclosed_ = 0;  // Opening less closing braces, as far as unexplained.
  std::pair<SpecNode*, Span> just_closed_;  // With its brace.
  std::optional<std::pair<const FieldSchema*, Span>> suspect_;
};

}  // namespace

SpecNode ParseBlock(const FieldSchema& block, const std::string& path,
                    std::string_view text, std::vector<Problem>& problems) {
  return Parser(path, text, problems).Parse(block);
}

std::string_view NearestName(std::string_view typed,
                             const std::vector<std::string>& names) {
  const std::string lower = LowerCase(typed);
  std::string_view nearest;
  // One slip in four letters, and no more than three.
  int limit = std::min<int>(3, (typed.size() + 1) / 4);
  for (const std::string& name : names) {
    if (std::abs(std::ssize(name) - std::ssize(typed)) > limit) continue;
    const int distance = EditDistance(lower, LowerCase(name));
    if (distance > limit) continue;
    nearest = name;
    limit = distance - 1;
  }
  return nearest;
}

const FieldSchema* NearestField(std::string_view typed,
                                const FieldSchema& block) {
  std::vector<std::string> names;
  names.reserve(block.fields.size());
  for (const FieldSchema& field : block.fields) names.push_back(field.name);
  return block.Find(NearestName(typed, names));
}

}  // namespace ds
