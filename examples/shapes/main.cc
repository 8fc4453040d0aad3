#include "base/command_line.h"
#include "base/files.h"
#include "base/paths.h"
#include "examples/shapes/shapes.h"

int main(int argc, char** argv) {
  CLI::App app("Draws a dataset of coloured shapes.", "draw_shapes");
  app.footer("Example: draw_shapes -o shapes --format voc --count 500");
  ds::AddCommonFlags(app);
  ds::ShapesOptions options = {.count = 200};
  std::string folder;
  std::string format = "kitti";
  std::string size = "256x256";
  app.option_defaults()->always_capture_default();
  app.add_option("-o,--output", folder, "A new or empty folder")->required();
  app.add_option("--format", format)
      ->check(CLI::IsMember({"kitti", "voc", "yolo", "coco"}));
  app.add_option("--count", options.count, "Images")
      ->check(CLI::Range(1, 10'000'000));
  app.add_option("--size", size, "Of each image")->type_name("WxH");
  app.add_option("--val-split", options.val_percent, "Percent for validation")
      ->check(CLI::Range(0, 99));
  app.add_option("--max-shapes", options.max_shapes, "In one image")
      ->check(CLI::Range(1, 100));
  app.add_option("--seed", options.seed);
  app.add_flag("--png", options.png, "In place of JPEG");
  app.add_flag("--faults", options.faults, "Plant five faults for dslint");

  return ds::ParseAndRun(app, {argv + 1, argv + argc}, [&] {
    const std::optional<ds::Size> parsed = ds::ParseSize(size);
    if (!parsed) return ds::CannotRun("--size is WxH, not '{}'", size);
    if (!ds::Glob(ds::JoinPath(folder, "*")).empty()) {
      return ds::CannotRun("{} is not empty", folder);
    }
    options.size = *parsed;
    options.format = *ds::ParseFormat(format);
    return ds::WriteShapes(folder, options);
  });
}
