// A dataset under examination, with what is known of the run and what rules
// have worked out about it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "base/folders.h"
#include "formats/dataset/dataset.h"

namespace ds {

struct RunContext {
  bool deep = false;             // --deep: images may be decoded, records read.
  std::optional<Format> target;  // What dsprep is about to write.
  bool for_tao = false;          // TAO will read it: dataset_convert, a spec.
  bool needs_images = true;      // False where labels alone are converted.
  std::vector<std::string> mounts;  // "HOST=CONTAINER".
  const FileView* files = &Disk();  // Under --staged, git's index.
  bool allow_absent = false;  // Images left to LFS or DVC draw only a note.

  // A file of `files` as ReadTextFile would return it, or empty if that fails.
  std::string ReadText(const std::string& path) const;
};

// Thread-safe.
class Evidence {
 public:
  Evidence(Dataset data, RunContext run);
  ~Evidence();

  // Its images have been probed. Only the gate changes it, after all checks.
  Dataset dataset;
  const RunContext context;
  // Its label files are not all in its format, so none can be edited.
  bool has_mixed_formats = false;

  // Evidence that rules share, made on first use as `T(*this)`. Any type with
  // such a constructor will do; see validate/shared_evidence.h.
  template <typename T>
  const T& Get() const {
    const Maker make = [](const Evidence& self) -> std::shared_ptr<const void> {
      return std::make_shared<T>(self);
    };
    return *static_cast<const T*>(Lookup(typeid(T), make));
  }

  // A file as ReadTextFile returns it, or empty if that fails. It stays in
  // memory, so ask only for files that have a fault.
  std::string_view Text(const std::string& path) const;

  // An object's class for a message, also for DontCare and for ids out of
  // range.
  std::string ClassOf(const Object& object) const;

 private:
  using Maker = std::shared_ptr<const void> (*)(const Evidence&);
  struct Cache;

  const void* Lookup(std::type_index type, Maker make) const;

  const std::unique_ptr<Cache> cache_;
};

}  // namespace ds
