// Removes the weakest filters of a network, by TAO's rules.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "train/network/model.h"

namespace ds {

struct PruneRules {
  // What a filter's L2 norm is divided by: the largest in its layer, or the L2
  // norm of all of them over their number.
  enum class Normalizer { kMax, kL2 };
  // How convolutions that meet in a sum agree on a channel's strength.
  enum class Merge { kUnion, kIntersection, kArithmeticMean, kGeometricMean };

  double threshold = 0.1;  // Stronger filters stay.
  Normalizer normalizer = Normalizer::kMax;
  Merge merge = Merge::kUnion;
  int granularity = 8;  // Widths are rounded up to a multiple of it.
  int min_filters = 16;
  // Convolutions that keep their width, as do the heads and what is sliced.
  std::vector<std::string> excluded;
};

// Fails if an excluded layer is not a convolution of the model.
absl::StatusOr<Model> Prune(const Model& model, const PruneRules& rules);

// The lowest threshold that leaves at most `share` of the parameters, with the
// rest of `rules`. Fails if none does.
absl::StatusOr<double> ThresholdFor(const Model& model, PruneRules rules,
                                    double share);

// Gives the named convolutions (or the input) new widths, and carries those on
// through the graph.
Graph WithWidths(Graph graph, const std::map<std::string, int>& widths);

}  // namespace ds
