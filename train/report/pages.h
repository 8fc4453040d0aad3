// The HTML pages of a training run and of an evaluation.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "train/eval/evaluator.h"
#include "train/report/history.h"
#include "train/report/pictures.h"

namespace ds {

struct PageContent {
  std::string title;
  std::string subtitle;
  std::span<const std::string> classes;
  // Each of these may be absent, and its section then is too.
  std::span<const EpochRow> epochs;
  const Scores* scores = nullptr;
  std::span<const Picture> predictions;
  std::span<const Picture> batch;
};

std::string ResultsPage(const PageContent& content);

}  // namespace ds
