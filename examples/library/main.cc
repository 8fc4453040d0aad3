// list_boxes SRC: every box of a dataset or of records, in pixels.
#include <fmt/format.h>

#include "formats/open_dataset.h"

int main(int argc, char** argv) {
  const auto dataset = ds::OpenDataset(argc > 1 ? argv[1] : ".");
  if (!dataset.ok()) {
    fmt::print(stderr, "{}\n", ds::Describe(dataset.status()));
    return 1;
  }
  for (const ds::Sample& sample : dataset->samples) {
    for (const ds::Object& object : sample.objects) {
      const auto [left, top, right, bottom] = sample.BoxOf(object);
      fmt::print("{} {} {} {} {} {}\n", sample.name, object.label, left, top,
                 right, bottom);
    }
  }
}
