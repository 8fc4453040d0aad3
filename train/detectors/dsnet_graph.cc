// Plain 3x3 convolutions and ReLU throughout: those run near the peak of every
// processor and runtime, where depthwise layers and attention wait for memory.
#include "train/detectors/dsnet_graph.h"

#include <array>

#include "base/status.h"
#include "train/detectors/dsnet_math.h"
#include "train/network/backbones.h"

namespace ds {
namespace {

using Levels = std::array<int, kDsnetStrides.size()>;

Levels NeckWidths(const BackboneConfig& backbone) {
  if (backbone.kind == BackboneKind::kSlim) return {64, 96, 96};
  return backbone.depth < 50 ? Levels{96, 128, 128} : Levels{192, 256, 256};
}

}  // namespace

Graph DsnetGraph(const Experiment& experiment) {
  GraphBuilder builder(experiment.input.channels);
  const auto unit = [&](const std::string& name, NodeId input, int channels,
                        int kernel, Activation activation = Activation::kRelu) {
    return builder.Unit(name, input, channels, kernel, 1, activation);
  };
  const Features features = AddBackbone(builder, experiment.backbone);
  const Levels taps = {features.small, features.mid, features.top};
  const Levels widths = NeckWidths(experiment.backbone);

  // Pooling lets the coarsest cells see the whole of a large object.
  std::vector pools = {unit("pyramid_in", features.top, widths.back(), 1)};
  for (int i = 0; i < 2; ++i)
    pools.push_back(builder.MaxPool(pools.back(), 5, 1));
  NodeId x = unit("pyramid_out", builder.Concat(pools), widths.back(), 1);

  Levels towers;
  for (int level = taps.size() - 1; level >= 0; --level) {
    const auto name = [&](const char* part) {
      return fmt::format("stride{}_{}", kDsnetStrides[level], part);
    };
    const int width = widths[level];
    if (level + 1 < std::ssize(taps)) {
      const NodeId coarse = builder.Upsample(
          unit(name("coarse"), x, width, 1, Activation::kNone));
      const NodeId fine =
          unit(name("fine"), taps[level], width, 1, Activation::kNone);
      x = unit(name("fuse"),
               builder.Add(name("sum"), {coarse, fine}, Activation::kRelu),
               width, 3);
    }
    towers[level] = unit(name("tower"), x, width, 3);
  }

  // Last of all, so that Muon's kernels lie together.
  std::vector<NodeId> heads;
  for (const NodeId tower : towers) {
    heads.push_back(builder.Conv(
        fmt::format("stride{}_head", kDsnetStrides[heads.size()]), tower,
        kFirstScore + experiment.classes.size(), 1, 1, /*bias=*/true));
  }
  return std::move(builder).Finish(heads);
}

}  // namespace ds
