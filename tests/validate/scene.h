// Small datasets, written out as text, for the tests of rules and of the
// engine.
#pragma once

#include <string>
#include <string_view>

#include "base/paths.h"
#include "tests/validate/lint_testing.h"
#include "validate/rule.h"

namespace ds {

// A folder of labelled 200x100 images, each unlike the others.
class Scene : public TempFolder {
 public:
  static constexpr Size kSize = {200, 100};

  // "car" with these four numbers, as a row of KITTI.
  static std::string Row(std::string_view box, std::string_view name = "car") {
    return fmt::format("{} 0 0 0 {} 0 0 0 0 0 0 0\n", name, box);
  }

  // Adds SPLIT/images/STEM.jpg and SPLIT/labels/STEM.txt for "SPLIT/STEM" or
  // "STEM". Equal seeds give equal images; by default each has its own.
  void Add(std::string_view name, std::string_view labels, int seed = 0) {
    const std::string split(FolderOf(name));
    Write(JoinPath(split, fmt::format("images/{}.jpg", NameOf(name))),
          TestJpeg(kSize, seed != 0 ? seed : --last_seed_));
    Write(JoinPath(split, fmt::format("labels/{}.txt", NameOf(name))), labels);
  }

  Linted Lint(const RunContext& context = {}) const {
    return ds::Lint(path(), context);
  }

  Outcome Run(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), "dslint");
    return RunProgram(flags, path());
  }

 private:
  int last_seed_ = 0;
};

}  // namespace ds
