// The flags that override discovery, alike in all three programs. They are
// inline so that no further file has to compile CLI11.
#pragma once

#include <optional>
#include <string>

#include "base/command_line.h"
#include "base/text.h"
#include "formats/open_dataset.h"

namespace ds {

inline CLI::Option* AddFormatFlag(CLI::App& command, const std::string& flag,
                                  std::optional<Format>& format,
                                  const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag,
          [&](const std::string& name) {
            format = ParseFormat(LowerCase(name));
          },
          help)
      ->check([](const std::string& name) {
        return ParseFormat(LowerCase(name))
                   ? ""
                   : "expected kitti|voc|yolo|coco|rec";
      })
      ->type_name("kitti|voc|yolo|coco|rec");
}

inline void AddSourceFlags(CLI::App& command, SourceOptions& source,
                           const std::string& group) {
  const auto add_path = [&](const char* flag, std::string& path,
                            const char* type, const char* help) {
    command.add_option(flag, path, help)
        ->check(RefuseEmpty)
        ->type_name(type)
        ->group(group);
  };
  AddFormatFlag(command, "--from", source.format,
                "The format, in place of discovery")
      ->group(group);
  add_path("--images", source.images, "DIR", "Where the images are");
  add_path("--labels", source.labels, "PATH", "Where the labels are");
  add_path("--names", source.names, "FILE", "The classes, one a line");
  command
      .add_option("--voc-origin", source.voc_origin,
                  "What VOC's pixels count from (default: guessed)")
      ->check(CLI::IsMember({0, 1}).description(""))
      ->type_name("0|1")
      ->group(group);
}

}  // namespace ds
