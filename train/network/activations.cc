#include "train/network/activations.h"

#include <algorithm>

namespace ds {

bool IsQuickToRemake(Op op) {
  return op == Op::kBatchNorm || op == Op::kConcat || op == Op::kSlice ||
         op == Op::kUpsample;
}

ActivationBytes ActivationBytesOf(const Graph& graph, Size input,
                                  Precision precision) {
  const std::vector<Size> sizes = graph.SizesFor(input);
  ActivationBytes total;
  int64_t largest = 0;
  for (size_t id = 0; id < sizes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::kSlice) continue;  // A view.
    const int64_t values = sizes[id].Area() * node.channels;
    int64_t bytes = values * BytesOf(precision);
    largest = std::max(largest, bytes);
    // These also keep their winners, or their sum.
    if (node.op == Op::kMaxPool ||
        (node.op == Op::kAdd && node.activation == Activation::kMish))
      bytes *= 2;
    total.all += bytes;
    if (!IsQuickToRemake(node.op)) total.lean += bytes;
  }
  // The gradients of about three layers, or two and a value made again.
  return {total.all + 3 * largest, total.lean + 3 * largest};
}

}  // namespace ds
