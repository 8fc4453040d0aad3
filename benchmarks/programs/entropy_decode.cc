// entropy_decode FOLDER: the least that libjpeg-turbo can do with each JPEG
// there, on all cores. In grey at an eighth of the size it decodes the Huffman
// codes, and keeps one number a block.
#include <turbojpeg.h>

#include <vector>

#include "base/files.h"
#include "base/parallel.h"

int main(int argc, char** argv) {
  DS_CHECK(argc == 2);
  const std::vector<std::string> paths =
      ds::Glob(std::string(argv[1]) + "/*.jpg");
  DS_CHECK(!paths.empty());
  ds::ParallelFor(paths.size(), [&](size_t i) {
    const std::string bytes = ds::ReadFile(paths[i]).value();
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    tjhandle decoder = tjInitDecompress();
    int width = 0, height = 0, sampling = 0, colors = 0;
    tjDecompressHeader3(decoder, data, bytes.size(), &width, &height, &sampling,
                        &colors);
    width = (width + 7) / 8;
    height = (height + 7) / 8;
    std::vector<uint8_t> means(width * height);
    DS_CHECK(tjDecompress2(decoder, data, bytes.size(), means.data(), width, 0,
                           height, TJPF_GRAY, 0) == 0);
    tjDestroy(decoder);
  });
}
