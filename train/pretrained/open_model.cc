#include "train/pretrained/open_model.h"

#include "train/detectors/detector.h"
#include "train/pretrained/weight_file.h"

namespace ds {

absl::StatusOr<Model> OpenModel(const std::string& path,
                                const Experiment* experiment) {
  ASSIGN_OR_RETURN(WeightFile file, ReadWeightFile(path));
  if (file.kind == WeightFile::Kind::kOurs) return std::move(file.model);
  if (file.kind == WeightFile::Kind::kTimm) return file.GraphFor({}).status();
  if (experiment == nullptr) {
    return WithHint(
        CannotRun("{} is from TAO, whose models do not name their classes",
                  path),
        "pass the spec that it was trained with as -e SPEC");
  }
  ASSIGN_OR_RETURN(Graph graph, file.GraphFor(*experiment));
  const Graph wanted = NewModel(*experiment).graph;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Node& head = graph.nodes[graph.outputs[i]];
    const int channels = wanted.nodes[wanted.outputs[i]].channels;
    if (head.channels == channels) continue;
    return WithHint(
        BadInput({path}, "{} has {} channels, and the spec's classes need {}",
                 head.name, head.channels, channels),
        "give the spec that TAO trained it with");
  }
  return Model{experiment->classes, experiment->input, experiment->detector,
               std::move(graph), std::move(file.model.weights)};
}

}  // namespace ds
