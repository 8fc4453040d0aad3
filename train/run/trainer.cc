#include "train/run/trainer.h"

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "train/data/loader.h"
#include "train/run/health.h"
#include "train/run/learner.h"
#include "train/run/signals.h"

namespace ds {
namespace {

// Reading the losses makes the host wait for the device.
constexpr int kStepsPerLook = 10;

// No detector learns much in so many.
constexpr int kFewSteps = 500;

// Checkpoints by the clock take at most a fiftieth of the time.
constexpr double kCheckpointPeriod_s = 60;
constexpr double kCheckpointPatience = 50;

double MeanLoss(const Tally& tally, LossTerm term) {
  return tally.steps > 0 ? tally.total[term] / tally.steps : NAN;
}

double MeanLoss(const Tally& tally) {
  return MeanLoss(tally, kBoxLoss) + MeanLoss(tally, kObjectLoss) +
         MeanLoss(tally, kClassLoss);
}

// Every rank runs the same lines. Whatever a clock, a signal or a file decides
// goes through `ranks_` first, so that they all take the same branches.
class Trainer {
 public:
  Trainer(const TrainingInput& input, const Sitting& sitting, Checkpoint& start,
          Scribe& scribe)
      : input_(input),
        config_(input.experiment.training),
        sitting_(sitting),
        ranks_(sitting.ranks),
        scribe_(scribe),
        steps_per_epoch_(StepsPerEpoch(input)),
        total_steps_(steps_per_epoch_ * config_.epochs),
        state_(start.state),
        earlier_s_(state_.elapsed_s),
        first_step_(state_.step),
        loader_(input, {.device = sitting.device,
                        .rank = ranks_.rank(),
                        .ranks = ranks_.count(),
                        .cache_bytes = sitting.cache_bytes,
                        .card_cache_bytes = sitting.card_cache_bytes,
                        .first_step = state_.step}),
        learner_(input.experiment, std::move(start.model), sitting.device,
                 state_.slice, ranks_),
        classes_(input.training) {}

  absl::Status Restore(const Weights& learner) {
    return learner_.Restore(learner);
  }

  absl::StatusOr<std::string> Run() {
    if (IsOver() && !HasOpenEpoch()) return LeaveFinished();
    Progress progress("training", total_steps_ * config_.batch_size, "images",
                      state_.step * config_.batch_size);
    by_clock_ = ranks_.Agree(ProgressByClock());
    while (!IsOver() && !IsPaused()) {
      if (IsAtEndOfEpoch()) RETURN_IF_ERROR(CloseEpoch());
      if (state_.schedule.stopped) break;
      RETURN_IF_ERROR(Step(progress));
      const Request request = Confer();
      if (request != Request::kNone) RETURN_IF_ERROR(Save());
      if (request == Request::kSaveAndStop) return OnAllRanks(Interrupted());
    }
    return IsOver() ? Finish() : Pause();
  }

 private:
  absl::Status Step(Progress& progress) {
    const double start_s = Elapsed();
    const bool is_first = state_.step == first_step_;
    if (state_.step == 0) state_.first_step_s = start_s;
    ASSIGN_OR_RETURN(const Batch* const batch, loader_.Next(by_clock_));
    state_.epoch_wait_s += Elapsed() - start_s - batch->device_busy_s;
    if (is_first) RETURN_IF_ERROR(scribe_.ShowBatch(*batch));
    if (sitting_.lists_batches) scribe_.ListBatch(*batch, state_.step + 1);
    classes_.Count(*batch);
    learner_.Step(*batch, Rate(), state_.step + 1);
    ++state_.step;
    state_.concluded = false;
    if (is_first || state_.step % kStepsPerLook == 0) {
      const Tally tally = learner_.ReadTally();
      RETURN_IF_ERROR(
          OnAllRanks(CheckHealth(tally, OpenEpoch(), /*whole_epoch=*/false)));
      RETURN_IF_ERROR(OnAllRanks(classes_.Check(ranks_)));
      progress.SetDetail(fmt::format("epoch {}/{}, loss {:.4g}", OpenEpoch(),
                                     config_.epochs, MeanLoss(tally)));
    }
    if (is_first) {
      Notice("Step {} of {}{} done, {} after launch.", WithCommas(state_.step),
             sitting_.time_limit_s ? "at most " : "", WithCommas(total_steps_),
             FormatDuration(SecondsSinceLaunch()));
    }
    progress.Advance(config_.batch_size);
    state_.epoch_s += Elapsed() - start_s;
    state_.training_s += Elapsed() - start_s;
    return absl::OkStatus();
  }

  // The leader's clock counts, and a signal to any rank.
  Request Confer() {
    struct View {
      Request request;
      double by_clock;
    };
    const bool is_due = ranks_.leads() && Elapsed() >= next_checkpoint_s_;
    const std::vector<View> views = ranks_.Gather(
        View{std::max(TakeRequest(), is_due ? Request::kSave : Request::kNone),
             ProgressByClock()});
    by_clock_ = views.front().by_clock;
    if (by_clock_ >= 1) state_.spent_limit_s = *sitting_.time_limit_s;
    return std::ranges::max(views, {}, &View::request).request;
  }

  // Saves first: nothing that goes wrong in validation may cost the epoch.
  absl::Status CloseEpoch() {
    const int epoch = OpenEpoch();
    const EvaluationConfig& when = input_.experiment.evaluation;
    const bool validates =
        IsOver() || (epoch >= when.first_epoch &&
                     (epoch - when.first_epoch) % when.period == 0);
    RETURN_IF_ERROR(OnAllRanks(
        CheckHealth(learner_.ReadTally(), epoch, /*whole_epoch=*/true)));
    if (validates || epoch % config_.checkpoint_interval == 0)
      RETURN_IF_ERROR(Save());
    ASSIGN_OR_RETURN(const EpochRecord record,
                     RecordEpoch(validates, /*for_good=*/true));
    state_.schedule.ObserveLoss(config_, epoch, record.loss);
    if (record.scores)
      state_.schedule.ObserveScore(config_, epoch, record.scores->map50_95());
    state_.schedule = ranks_.Agree(state_.schedule);
    if (state_.schedule.stopped && !validates)
      RETURN_IF_ERROR(RecordEpoch(true, true).status());
    learner_.EndEpoch(epoch);
    state_.closed_epochs = epoch;
    state_.epoch_s = state_.epoch_wait_s = 0;
    return absl::OkStatus();
  }

  absl::Status Save() {
    const double start_s = state_.elapsed_s = Elapsed();
    state_.slice = std::ranges::min(ranks_.Gather(learner_.slice()));
    Model model = learner_.Snapshot();
    RETURN_IF_ERROR(OnAllRanks(CheckFinite(model.weights)));
    in_step_ = in_step_ && CheckInStep(model.weights, ranks_);
    RETURN_IF_ERROR(scribe_.Save({std::move(model), learner_.State(), state_}));
    save_s_ = Elapsed() - start_s;
    next_checkpoint_s_ = Elapsed() + std::max(kCheckpointPeriod_s,
                                              kCheckpointPatience * save_s_);
    return absl::OkStatus();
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
      ASSIGN_OR_RETURN(Validation validation, WriteModels(for_good));
      record.validation_loss = validation.loss;
      record.scores = std::move(validation.scores);
    }
    record.elapsed_s = Elapsed();
    record.peak_rss_mb = PeakResidentBytes() / 1e6;
    RETURN_IF_ERROR(scribe_.Record(record, tally.skipped_steps));
    return record;
  }

  // As the last model, and as the best if its validation shows it to be.
  absl::StatusOr<Validation> WriteModels(bool for_good) {
    const Model model = learner_.Snapshot();
    RETURN_IF_ERROR(scribe_.Save(model, "last"));
    ASSIGN_OR_RETURN(Validation validation,
                     Validate(model, input_, sitting_.device, ranks_));
    scribe_.ShowPredictions(validation);
    const double score = std::fmax(validation.scores.map50_95(), 0);  // Or NaN.
    if (for_good ? score >= state_.best_score : state_.best_score < 0) {
      RETURN_IF_ERROR(scribe_.Save(model, "best"));
      if (for_good) state_.best_score = score;
    }
    return validation;
  }

  absl::StatusOr<std::string> Finish() {
    RETURN_IF_ERROR(
        OnAllRanks(CheckSomeStepWasGood(learner_.ReadTally(), state_.step)));
    if (state_.schedule.stopped)
      Notice("Stopping early: the run no longer improves.");
    if (IsAtEndOfEpoch()) {
      RETURN_IF_ERROR(CloseEpoch());
    } else if (HasOpenEpoch()) {
      RETURN_IF_ERROR(Save());
      RETURN_IF_ERROR(RecordEpoch(true, /*for_good=*/true).status());
    }
    if (state_.step < total_steps_ && !state_.schedule.stopped) {
      Notice("The time limit allowed {}{}.", Counted(state_.step, "step"),
             state_.step < kFewSteps
                 ? ", which is few: a longer one gives a far better model"
                 : "");
    }
    state_.concluded = true;
    RETURN_IF_ERROR(Save());
    if (ranks_.count() > 1 && in_step_)
      Notice("All {} ranks hold the same weights.", ranks_.count());
    return scribe_.ModelPath("best");
  }

  absl::StatusOr<std::string> Pause() {
    if (ImagesInEpoch() > 0) {
      RETURN_IF_ERROR(Save());
      RETURN_IF_ERROR(RecordEpoch(true, /*for_good=*/false).status());
    }
    Notice("Paused at step {}; without --max-steps the same command goes on.",
           WithCommas(state_.step));
    return scribe_.ModelPath("last");
  }

  absl::StatusOr<std::string> LeaveFinished() {
    Notice("This run is finished already{}.",
           state_.schedule.stopped ? ", by its rule for early stopping"
           : state_.step >= total_steps_
               ? "; more epochs would take it further"
               : "; a longer time limit would take it further");
    if (!ranks_.Agree(IsFile(scribe_.ModelPath("best")))) {
      state_.best_score = -1;
      RETURN_IF_ERROR(WriteModels(/*for_good=*/true).status());
    }
    return scribe_.ModelPath("best");
  }

  absl::Status Interrupted() const {
    return WithHint(CannotRun("stopped by a signal at step {}, which is saved",
                              state_.step),
                    "the same command goes on from there");
  }

  // For a failure that every rank meets at the same line.
  absl::Status OnAllRanks(const absl::Status& status) const {
    return ranks_.leads() ? status : absl::Status(status.code(), "");
  }

  double Elapsed() const { return earlier_s_ + SecondsSinceLaunch(); }
  int OpenEpoch() const { return state_.closed_epochs + 1; }
  int64_t ImagesInEpoch() const {
    return (state_.step - state_.closed_epochs * steps_per_epoch_) *
           config_.batch_size;
  }
  bool HasOpenEpoch() const { return ImagesInEpoch() > 0 && !state_.concluded; }
  bool IsAtEndOfEpoch() const {
    return state_.step == OpenEpoch() * steps_per_epoch_;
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

  // From 0 to 1 over the time limit, if there is one.
  double ProgressByClock() const {
    if (!sitting_.time_limit_s || state_.step == 0) return 0;
    // The last validation and its files come within the limit too, unless they
    // would take most of it. Detecting takes under half as long as training.
    const double image_s =
        state_.training_s / (state_.step * config_.batch_size);
    const double closing_s =
        std::ssize(input_.validation.samples) * image_s / 2 + 3 * save_s_ + 0.5;
    const double open_s = *sitting_.time_limit_s - state_.first_step_s;
    if (open_s <= 0) return 1;
    return std::min((Elapsed() - state_.first_step_s) /
                        std::max(open_s - closing_s, open_s / 2),
                    1.0);
  }

  double Rate() const {
    return RateAt(config_, state_.schedule,
                  std::max(1.0 * state_.step / total_steps_, by_clock_),
                  1.0 * state_.step / steps_per_epoch_);
  }

  const TrainingInput& input_;
  const TrainingConfig& config_;
  const Sitting& sitting_;
  const Ranks& ranks_;
  Scribe& scribe_;
  const int64_t steps_per_epoch_;
  const int64_t total_steps_;
  RunState state_;
  const double earlier_s_;
  const int64_t first_step_;
  Loader loader_;
  Learner learner_;
  ClassWatch classes_;

  double by_clock_ = 0;  // The leader's ProgressByClock after the last step.
  bool in_step_ = true;
  double save_s_ = 0;
  double next_checkpoint_s_ = Elapsed() + kCheckpointPeriod_s;
};

}  // namespace

absl::StatusOr<std::string> Train(const TrainingInput& input,
                                  const Sitting& sitting, Checkpoint start,
                                  Scribe& scribe) {
  Trainer trainer(input, sitting, start, scribe);
  if (start.state.step > 0) {
    RETURN_IF_ERROR(WithLocation(
        trainer.Restore(std::exchange(start.learner, {})), {start.path}));
  }
  CatchSignals();
  return trainer.Run();
}

}  // namespace ds
