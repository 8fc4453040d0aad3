#include "train/run/trainer.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/data/loader.h"
#include "train/data/pictures.h"
#include "train/network/model_file.h"
#include "train/report/score_tables.h"
#include "train/report/training_report.h"
#include "train/run/health.h"
#include "train/run/learner.h"
#include "train/run/predict.h"
#include "train/run/signals.h"

namespace ds {
namespace {

// Reading the losses makes the host wait for the device.
constexpr int kStepsPerLook = 10;

// Checkpoints by the clock take at most a fiftieth of the time.
constexpr double kCheckpointPeriod_s = 60;
constexpr double kCheckpointPatience = 50;

double PeakRssMb() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024 / 1e6;
}

double MeanLoss(const Tally& tally, LossTerm term) {
  return tally.total[term] / std::max(tally.steps, 1);
}

double MeanLoss(const Tally& tally) {
  return MeanLoss(tally, kBoxLoss) + MeanLoss(tally, kObjectLoss) +
         MeanLoss(tally, kClassLoss);
}

class Trainer {
 public:
  Trainer(const TrainingInput& input, const Sitting& sitting, Checkpoint& start,
          TrainingReport& report)
      : input_(input),
        config_(input.experiment.training),
        sitting_(sitting),
        report_(report),
        steps_per_epoch_(StepsPerEpoch(input)),
        total_steps_(steps_per_epoch_ * config_.epochs),
        state_(start.state),
        earlier_s_(state_.elapsed_s),
        first_step_(state_.step),
        loader_(input, {.device = sitting.device,
                        .cache_bytes = sitting.cache_bytes,
                        .first_step = state_.step}),
        learner_(input.experiment, std::move(start.model), sitting.device,
                 state_.slice) {}

  absl::Status Restore(const Weights& learner) {
    return learner_.Restore(learner);
  }

  absl::StatusOr<std::string> Run() {
    if (IsOver() && !HasOpenEpoch()) {
      Notice("This run is finished already{}.",
             state_.schedule.stopped ? ", by its rule for early stopping"
             : state_.step >= total_steps_
                 ? "; more epochs would take it further"
                 : "; a longer time limit would take it further");
      if (!IsFile(ModelPath("best"))) {
        state_.best_score = -1;
        double loss = 0;
        RETURN_IF_ERROR(Validate(/*for_good=*/true, loss).status());
      }
      return ModelPath("best");
    }
    Progress progress("training", total_steps_ * config_.batch_size, "images",
                      state_.step * config_.batch_size);
    while (!IsOver() && !IsPaused()) {
      if (state_.step == OpenEpoch() * steps_per_epoch_)
        RETURN_IF_ERROR(CloseEpoch());
      if (state_.schedule.stopped) break;
      RETURN_IF_ERROR(Step(progress));
      const Request request = TakeRequest();
      if (request != Request::kNone || Elapsed() >= next_checkpoint_s_)
        RETURN_IF_ERROR(Save());
      if (request == Request::kSaveAndStop) {
        return WithHint(
            CannotRun("stopped by a signal at step {}, which is saved",
                      state_.step),
            "the same command goes on from there");
      }
    }
    return IsOver() ? Finish() : Pause();
  }

 private:
  double Elapsed() const { return earlier_s_ + SecondsSinceLaunch(); }
  int OpenEpoch() const { return state_.closed_epochs + 1; }
  bool HasOpenEpoch() const {
    return state_.step > state_.closed_epochs * steps_per_epoch_ &&
           !state_.concluded;
  }
  bool IsPaused() const {
    return sitting_.max_steps && state_.step >= *sitting_.max_steps;
  }

  bool IsOver() const {
    const bool out_of_time =
        sitting_.time_limit_s && state_.spent_limit_s >= *sitting_.time_limit_s;
    return state_.step >= total_steps_ || state_.schedule.stopped ||
           out_of_time;
  }

  // By steps, or by the clock where that is further on.
  double RunProgress() const {
    const double by_steps = 1.0 * state_.step / total_steps_;
    if (!sitting_.time_limit_s || state_.step == 0) return by_steps;
    // The last validation and its files come within the limit too, unless they
    // would take most of it. Detecting takes under half as long as training.
    const double image_s =
        state_.training_s / (state_.step * config_.batch_size);
    const double closing_s =
        std::ssize(input_.validation.samples) * image_s / 2 + 3 * save_s_ + 0.5;
    const double open_s = *sitting_.time_limit_s - state_.first_step_s;
    if (open_s <= 0) return 1;
    const double by_clock = (Elapsed() - state_.first_step_s) /
                            std::max(open_s - closing_s, open_s / 2);
    return std::min(std::max(by_steps, by_clock), 1.0);
  }

  double Rate() const {
    return RateAt(config_, state_.schedule, RunProgress(),
                  1.0 * state_.step / steps_per_epoch_);
  }

  absl::Status Step(Progress& progress) {
    const double start_s = Elapsed();
    if (state_.step == 0) state_.first_step_s = start_s;
    ASSIGN_OR_RETURN(const Batch* const batch, loader_.Next());
    state_.epoch_wait_s += Elapsed() - start_s;
    if (state_.step == first_step_) {
      RETURN_IF_ERROR(report_.ShowBatch(PicturesOf(*batch, input_.experiment)));
    }
    learner_.Step(*batch, Rate(), state_.step + 1);
    ++state_.step;
    state_.concluded = false;
    if (state_.step == first_step_ + 1) {
      Notice("Step {} of {} done, {} after launch.", WithCommas(state_.step),
             WithCommas(total_steps_), FormatDuration(SecondsSinceLaunch()));
    }
    if (state_.step % kStepsPerLook == 0 || state_.step == first_step_ + 1) {
      const Tally tally = learner_.ReadTally();
      RETURN_IF_ERROR(CheckHealth(tally, /*whole_epoch=*/false));
      progress.SetDetail(fmt::format("epoch {}/{}, loss {:.4g}", OpenEpoch(),
                                     config_.epochs, MeanLoss(tally)));
    }
    progress.Advance(config_.batch_size);
    state_.epoch_s += Elapsed() - start_s;
    state_.training_s += Elapsed() - start_s;
    if (sitting_.time_limit_s && RunProgress() >= 1)
      state_.spent_limit_s = *sitting_.time_limit_s;
    return absl::OkStatus();
  }

  int64_t ImagesInEpoch() const {
    return (state_.step - state_.closed_epochs * steps_per_epoch_) *
           config_.batch_size;
  }

  // Saves first: nothing that goes wrong in validation may cost the epoch.
  absl::Status CloseEpoch() {
    const int epoch = OpenEpoch();
    const EvaluationConfig& when = input_.experiment.evaluation;
    const bool validates =
        IsOver() || (epoch >= when.first_epoch &&
                     (epoch - when.first_epoch) % when.period == 0);
    RETURN_IF_ERROR(CheckHealth(learner_.ReadTally(), /*whole_epoch=*/true));
    if (validates || epoch % config_.checkpoint_interval == 0)
      RETURN_IF_ERROR(Save());
    ASSIGN_OR_RETURN(const EpochRecord record,
                     RecordEpoch(validates, /*for_good=*/true));
    state_.schedule.ObserveLoss(config_, epoch, record.loss);
    if (record.scores)
      state_.schedule.ObserveScore(config_, epoch, record.scores->map50_95());
    if (state_.schedule.stopped && !validates)
      RETURN_IF_ERROR(RecordEpoch(true, true).status());
    learner_.EndEpoch(epoch);
    state_.closed_epochs = epoch;
    state_.epoch_s = state_.epoch_wait_s = 0;
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Finish() {
    if (state_.schedule.stopped)
      Notice("Stopping early: the run no longer improves.");
    if (state_.step == OpenEpoch() * steps_per_epoch_) {
      RETURN_IF_ERROR(CloseEpoch());
    } else if (HasOpenEpoch()) {
      RETURN_IF_ERROR(Save());
      RETURN_IF_ERROR(RecordEpoch(true, /*for_good=*/true).status());
    }
    state_.concluded = true;
    RETURN_IF_ERROR(Save());
    return ModelPath("best");
  }

  absl::StatusOr<std::string> Pause() {
    if (ImagesInEpoch() > 0) {
      RETURN_IF_ERROR(Save());
      RETURN_IF_ERROR(RecordEpoch(true, /*for_good=*/false).status());
    }
    Notice("Paused at step {}; without --max-steps the same command goes on.",
           WithCommas(state_.step));
    return ModelPath("last");
  }

  // A pause is not `for_good`: it leaves no mark on the run that goes on.
  absl::StatusOr<EpochRecord> RecordEpoch(bool validates, bool for_good) {
    const Tally tally = learner_.ReadTally();
    EpochRecord record = {
        .epoch = OpenEpoch(),
        .step = state_.step,
        .loss = MeanLoss(tally) + learner_.Penalty(),
        .box_loss = MeanLoss(tally, kBoxLoss),
        .object_loss = MeanLoss(tally, kObjectLoss),
        .class_loss = MeanLoss(tally, kClassLoss),
        .lr = Rate(),
        .images_per_s = ImagesInEpoch() / state_.epoch_s,
        .data_wait_share = state_.epoch_wait_s / state_.epoch_s};
    if (validates) {
      ASSIGN_OR_RETURN(record.scores,
                       Validate(for_good, record.validation_loss));
    }
    record.elapsed_s = Elapsed();
    record.peak_rss_mb = PeakRssMb();
    PrintEpoch(record, tally);
    RETURN_IF_ERROR(report_.Record(record));
    return record;
  }

  absl::StatusOr<Scores> Validate(bool for_good, double& loss) {
    const Model model = learner_.Snapshot();
    RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(ModelPath("last")))));
    RETURN_IF_ERROR(SaveModel(ModelPath("last"), model));
    ASSIGN_OR_RETURN(
        const std::vector<Detections> detections,
        Predict(model, input_.validation, sitting_.device,
                {.max_batch = input_.experiment.evaluation.batch_size,
                 .skip_unreadable = true,
                 .mean_loss = &loss}));
    report_.ShowPredictions(input_.validation, detections);
    Scores scores = Score(input_.validation, detections,
                          input_.experiment.evaluation, model.input);
    const double score = std::isnan(scores.map50_95()) ? 0 : scores.map50_95();
    if (for_good ? score >= state_.best_score : state_.best_score < 0) {
      RETURN_IF_ERROR(SaveModel(ModelPath("best"), model));
      if (for_good) state_.best_score = score;
    }
    return scores;
  }

  void PrintEpoch(const EpochRecord& record, const Tally& tally) const {
    std::string line = fmt::format(
        "Epoch {}/{}: loss {:.5g}, rate {:.3g}, {:.1f} images/s", record.epoch,
        config_.epochs, record.loss, record.lr, record.images_per_s);
    if (tally.skipped_steps > 0) {
      line += fmt::format(", {} skipped for a loss that was not finite",
                          Counted(tally.skipped_steps, "step"));
    }
    if (record.scores) {
      line += fmt::format(
          ", mAP50 {:.3f}, mAP50-95 {:.3f}\n{}", record.scores->map50(),
          record.scores->map50_95(),
          ApTable(*record.scores, DialectOf(input_.experiment.detector)));
    }
    PrintNotice(Trim(line));
  }

  absl::Status Save() {
    const double start_s = state_.elapsed_s = Elapsed();
    state_.slice = learner_.slice();
    state_.history = report_.History();
    Model model = learner_.Snapshot();
    RETURN_IF_ERROR(CheckFinite(model.weights));
    RETURN_IF_ERROR(SaveCheckpoint(sitting_.results,
                                   {std::move(model), learner_.State(), state_},
                                   config_.start.path));
    save_s_ = Elapsed() - start_s;
    next_checkpoint_s_ = Elapsed() + std::max(kCheckpointPeriod_s,
                                              kCheckpointPatience * save_s_);
    return absl::OkStatus();
  }

  std::string ModelPath(std::string_view name) const {
    return JoinPath(sitting_.results,
                    fmt::format("weights/{}.safetensors", name));
  }

  const TrainingInput& input_;
  const TrainingConfig& config_;
  const Sitting& sitting_;
  TrainingReport& report_;
  const int64_t steps_per_epoch_;
  const int64_t total_steps_;
  RunState state_;
  const double earlier_s_;
  const int64_t first_step_;
  Loader loader_;
  Learner learner_;

  double save_s_ = 0;
  double next_checkpoint_s_ = Elapsed() + kCheckpointPeriod_s;
};

}  // namespace

absl::StatusOr<std::string> Train(const TrainingInput& input,
                                  const Sitting& sitting, Checkpoint start,
                                  StatusLog& status) {
  ASSIGN_OR_RETURN(const auto report,
                   TrainingReport::Open(sitting.results, input.experiment,
                                        status, start.state.history));
  Trainer trainer(input, sitting, start, *report);
  if (start.state.step > 0) {
    RETURN_IF_ERROR(WithLocation(
        trainer.Restore(std::exchange(start.learner, {})), {start.path}));
  }
  CatchSignals();
  absl::StatusOr<std::string> model = trainer.Run();
  const absl::Status closed = report->Close();
  return model.ok() && !closed.ok() ? closed : model;
}

}  // namespace ds
