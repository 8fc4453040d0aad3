#include "train/ranks/meeting.h"

#include <ATen/ops/from_blob.h>
#include <dlfcn.h>

#include <cstdlib>
#include <random>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "train/ranks/nccl/module.h"

// Torch has Gloo's code, but not its headers. The system's are of another
// version, so nothing of Gloo's own may be called or looked into.
#define USE_C10D_GLOO
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

namespace ds {
namespace {

using namespace std::chrono_literals;
using Backend = c10::intrusive_ptr<c10d::Backend>;
using Bytes = std::vector<uint8_t>;
using StorePointer = c10::intrusive_ptr<c10d::Store>;

constexpr char kWordKey[] = "word";

Bytes BytesOf(const std::string& text) { return {text.begin(), text.end()}; }
std::string TextOf(const Bytes& bytes) { return {bytes.begin(), bytes.end()}; }

// torchrun's store outlives a restart, with the addresses of the dead in it,
// and its count of restarts differs between machines. So the leader draws a
// name for this attempt, and tells it to each rank that asks for it anew.
std::string NameOfAttempt(c10d::Store& store, const Place& place) {
  constexpr char kQueue[] = "dskit/arrivals";
  std::random_device random;
  std::string own = fmt::format("dskit/{:x}-{:x}", random(), random());
  if (place.rank > 0) {
    store.queuePush(kQueue, BytesOf(own));
    const Bytes name = store.get(own);
    store.queuePush(kQueue, name);
    return TextOf(name);
  }
  for (int told = 1; told < place.count;) {
    const std::string arrival = TextOf(store.queuePop(kQueue, /*block=*/true));
    if (arrival == own) {
      ++told;
    } else {
      store.set(arrival, BytesOf(own));
    }
  }
  return own;
}

StorePointer OpenStore(const Place& place) {
  if (!place.store_file.empty()) {
    // Without a count of its users, it does not try to remove the file.
    auto store = c10::make_intrusive<c10d::FileStore>(place.store_file, -1);
    store->setTimeout(60s);
    return store;
  }
  StorePointer store = c10::make_intrusive<c10d::TCPStore>(
      place.address,
      c10d::TCPStoreOptions{
          .port = place.port,
          .isServer = place.rank == 0 && !place.launcher_hosts_store,
          .waitWorkers = false,
          .timeout = 10min});
  if (!place.launcher_hosts_store) return store;
  return c10::make_intrusive<c10d::PrefixStore>(NameOfAttempt(*store, place),
                                                store);
}

Backend OpenGloo(const StorePointer& store, const Place& place,
                 std::chrono::seconds patience) {
  using Gloo = c10d::ProcessGroupGloo;
  const auto options = place.one_machine
                           ? Gloo::Options::create(patience)
                           : Gloo::Options::create_default(patience);
  if (place.one_machine)
    options->devices = {Gloo::createDeviceForHostname("127.0.0.1")};
  return c10::make_intrusive<Gloo>(store, place.rank, place.count, options);
}

// Linking it would load all of CUDA's libraries at every start.
Backend OpenNccl(const StorePointer& store, const Place& place,
                 std::chrono::seconds patience) {
  // Left to itself, NCCL listens on any interface but loopback.
  if (place.one_machine) setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  void* const module = dlopen("$ORIGIN/libdskit_nccl.so", RTLD_NOW);
  if (module == nullptr) {
    throw std::runtime_error(fmt::format(
        "this dstrain has no NCCL, which several cards need: {}", dlerror()));
  }
  Backend backend;
  reinterpret_cast<decltype(&DskitOpenNccl)>(dlsym(module, "DskitOpenNccl"))(
      store, place.rank, place.count, patience, backend);
  return backend;
}

class C10dGroup : public Ranks::Group {
 public:
  C10dGroup(Backend gloo, Backend nccl)
      : gloo_(std::move(gloo)), nccl_(std::move(nccl)) {}

  // A shutdown would wait for sums that a lost rank never joins.
  ~C10dGroup() override {
    if (nccl_) nccl_->abort();
  }

  void StartSum(std::span<float> values) override {
    const at::Device device = nccl_ ? at::Device(at::kCUDA, 0) : at::kCPU;
    std::vector tensors = {
        at::from_blob(values.data(), {std::ssize(values)},
                      at::TensorOptions(at::kFloat).device(device))};
    sums_.push_back((nccl_ ? nccl_ : gloo_)->allreduce(tensors));
  }

  void WaitForSums() override { WaitFor(std::exchange(sums_, {})); }

  std::string Concatenate(std::string_view bytes) override {
    const auto tensor_of = [&](char* data) {
      return at::from_blob(data, {std::ssize(bytes)}, at::kByte);
    };
    std::string own(bytes);
    std::string all(bytes.size() * gloo_->getSize(), 0);
    std::vector input = {tensor_of(own.data())};
    std::vector<std::vector<at::Tensor>> outputs(1);
    for (size_t offset = 0; offset < all.size(); offset += bytes.size())
      outputs[0].push_back(tensor_of(&all[offset]));
    WaitFor({gloo_->allgather(outputs, input)});
    return all;
  }

 private:
  using Works = std::vector<c10::intrusive_ptr<c10d::Work>>;

  // For all of them even after a failure, since they write to the caller's
  // memory.
  static void WaitFor(const Works& works) {
    std::string failure;
    for (const auto& work : works) {
      try {
        work->wait();
      } catch (const std::exception& error) {
        failure = error.what();
      }
    }
    if (!failure.empty()) throw RankLost(failure);
  }

  const Backend gloo_;
  const Backend nccl_;
  Works sums_;
};

}  // namespace

struct Meeting::Store {
  StorePointer keys;
};

Meeting::Meeting(Place place)
    : place_(std::move(place)), store_(new Store{OpenStore(place_)}) {}

Meeting::~Meeting() = default;

Ranks Meeting::Open(const std::string& name, std::chrono::seconds patience,
                    Sums sums) const {
  const auto below = [&](const char* backend) -> StorePointer {
    return c10::make_intrusive<c10d::PrefixStore>(name + backend, store_->keys);
  };
  Backend gloo = OpenGloo(below("/gloo"), place_, patience);
  Backend nccl;
  if (sums == Sums::kOnCard) nccl = OpenNccl(below("/nccl"), place_, patience);
  return {place_.rank, place_.count,
          std::make_shared<C10dGroup>(std::move(gloo), std::move(nccl))};
}

void Meeting::LeaveWord(const std::string& word) const noexcept try {
  store_->keys->compareSet(kWordKey, Bytes(), BytesOf(word));
} catch (const std::exception&) {
  return;
}

std::string Meeting::ReadWord() const noexcept try {
  return store_->keys->check({kWordKey}) ? TextOf(store_->keys->get(kWordKey))
                                         : "";
} catch (const std::exception&) {
  return "";
}

}  // namespace ds
