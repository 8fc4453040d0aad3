// The completion scripts, in the shells themselves.
#include <map>

#include "base/text.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::Contains;
using testing::Not;
using testing::UnorderedElementsAre;

// Each prints what the shell offers for the line $2, by the script in file $1.
const std::map<std::string, std::string> kAskers = {
    {"bash", R"sh(
      source "$1"
      read -ra COMP_WORDS <<<"$2"
      [[ $2 == *' ' ]] && COMP_WORDS+=('')
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      "_${COMP_WORDS[0]}" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
      printf '%s\n' "${COMPREPLY[@]}")sh"},
    {"fish", R"sh(
      fish --no-config -c 'source $argv[1]; complete -C $argv[2]' "$1" "$2" | cut -f1)sh"},
    // zsh completes only on a terminal.
    {"zsh", R"sh(
      cat >setup <<'SETUP'
fpath=($PWD $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  (($@[(I)-[OAD]])) || { local -a hits; builtin compadd -O hits "$@"; print -l -- $hits >>offers }
  builtin compadd "$@"
}
comppostfuncs=(exit)
unsetopt auto_list
SETUP
      zsh -fc 'zmodload zsh/zpty; zpty shell zsh -fi
               zpty -w shell "source ./setup"; zpty -wn shell "$1"$'\''\t'\''
               while zpty -r shell line; do :; done' - "$2"
      sort -u offers)sh"}};

class Completion : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (RunProgram({GetParam(), "--version"}).exit_code != 0)
      GTEST_SKIP() << GetParam() << " is not installed";
  }

  static std::vector<std::string> Offers(const std::string& line) {
    const TempFolder folder;
    const std::string program = line.substr(0, line.find(' '));
    const std::string script = folder.Write(
        "_" + program, RunProgram({program, "--completion", GetParam()}).out);
    const Outcome outcome =
        RunProgram({"timeout", "60", "bash", "-c", kAskers.at(GetParam()), "-",
                    script, line},
                   folder.path());
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_EQ(outcome.err, "");
    std::vector<std::string> offers;
    for (const std::string_view offer : SplitLines(outcome.out)) {
      if (!offer.empty()) offers.emplace_back(offer);
    }
    return offers;
  }
};

TEST_P(Completion, OffersCommands) {
  EXPECT_THAT(Offers("dsprep voc"), UnorderedElementsAre("voc2rec"));
}

TEST_P(Completion, OffersTheFlagsOfTheCommandThatWasTyped) {
  EXPECT_THAT(Offers("dsprep stats --js"), UnorderedElementsAre("--json"));
  EXPECT_THAT(Offers("dsprep convert --"), Not(Contains("--json")));
  EXPECT_THAT(Offers("dstrain data --time"),
              UnorderedElementsAre("--time-limit"));
}

TEST_P(Completion, OffersValues) {
  EXPECT_THAT(Offers("dslint --format "),
              UnorderedElementsAre("text", "json", "sarif", "github"));
  EXPECT_THAT(Offers("dsprep convert data --to y"),
              UnorderedElementsAre("yolo"));
}

INSTANTIATE_TEST_SUITE_P(, Completion, testing::Values("bash", "fish", "zsh"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace ds
