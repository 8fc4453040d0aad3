#include "train/run/validation.h"

#include "train/run/predict.h"

namespace ds {
namespace {

Dataset ShareOf(const Dataset& whole, const Ranks& ranks) {
  const auto start_of = [&](int rank) {
    return whole.samples.begin() +
           std::ssize(whole.samples) * rank / ranks.count();
  };
  return {.format = whole.format,
          .root = whole.root,
          .classes = whole.classes,
          .samples = {start_of(ranks.rank()), start_of(ranks.rank() + 1)}};
}

std::vector<Detections> GatherDetections(std::vector<Detections> own,
                                         const Ranks& ranks) {
  if (ranks.count() == 1) return own;
  std::vector<size_t> counts;
  Detections joined;
  for (const Detections& image : own) {
    counts.push_back(image.size());
    joined.append_range(image);
  }
  joined = ranks.Join(joined);
  std::vector<Detections> all;
  auto next = joined.begin();
  for (const size_t count : ranks.Join(counts)) {
    all.emplace_back(next, next + count);
    next += count;
  }
  return all;
}

}  // namespace

absl::StatusOr<Validation> Validate(const Model& model,
                                    const TrainingInput& input, Device device,
                                    const Ranks& ranks) {
  const EvaluationConfig& config = input.experiment.evaluation;
  const Dataset& whole = input.validation;
  const Dataset share = ShareOf(whole, ranks);
  double loss = 0;
  std::vector<Detections> own;
  if (!share.samples.empty()) {
    ASSIGN_OR_RETURN(own, Predict(model, share, device,
                                  {.max_batch = config.batch_size,
                                   .skip_unreadable = true,
                                   .checks_decoder = false,
                                   .mean_loss = &loss}));
  }
  Validation validation = {GatherDetections(std::move(own), ranks)};
  for (const double sum : ranks.Gather(loss * share.samples.size()))
    validation.loss += sum / whole.samples.size();
  validation.scores = Score(whole, validation.detections, config, model.input);
  return validation;
}

}  // namespace ds
