// SyncBatchNorm's training. The stock operator keeps one buffer for each key for good, whatever
// its size, and waits for ever for a device that does not come.
#include "ops/nn/sync_batch_norm.h"

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>

namespace extension {
namespace {

using Totals = std::vector<double>;
using namespace std::chrono_literals;

struct Meeting {
  Totals totals;
  Index arrivals = 0;
};

// Never destroyed, as the engine may run operators while the process exits.
struct Meetings {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::string, std::shared_ptr<Meeting>> open;
}& meetings = *new Meetings;

// Adds up the totals of `ndev` calls with one key.
Totals over_devices(const Call& call, const char* pass, const Totals& own) {
  const Index devices = call.keywords.integer("ndev").value_or(1);
  if (devices == 1) return own;
  const std::string name = pass + tuple_text({devices, Index(own.size())}) +
                           std::string(call.keywords.text("key").value_or(""));
  std::unique_lock lock(meetings.mutex);
  auto& place = meetings.open[name];
  if (!place) place = std::make_shared<Meeting>(Meeting{Totals(own.size())});
  const std::shared_ptr<Meeting> meeting = place;
  for (size_t i = 0; i < own.size(); ++i) meeting->totals[i] += own[i];
  const auto is_over = [&] {
    const auto found = meetings.open.find(name);
    return found == meetings.open.end() || found->second != meeting;
  };
  // Another device is on its way only while the process is busy, and for a minute at most.
  bool waits = ++meeting->arrivals < devices;
  for (int turn = 0; waits && turn < 12; ++turn) {
    const std::clock_t before = std::clock();
    waits =
        !meetings.changed.wait_for(lock, 5s, is_over) && std::clock() - before > CLOCKS_PER_SEC / 4;
  }
  if (!is_over()) meetings.open.erase(name);
  meetings.changed.notify_all();
  require(meeting->arrivals == devices, "ndev is ", devices, ", but only ", meeting->arrivals,
          " called it. Call it once on each of that many contexts before you wait for a result");
  return meeting->totals;
}

// Calls `visit(channel, position)` for every element. A channel stays on one thread.
template <class Visit>
void by_channel(const Tensor& data, Index channels, const Visit& visit) {
  const Index inner = data.extent(std::min(2, data.ndim), data.ndim);
  parallel_for(channels, data.size / channels, [&](Index begin, Index end) {
    for (Index c = begin; c < end; ++c) {
      for (Index first = c * inner; first < data.size; first += channels * inner) {
        for (Index i = first; i < first + inner; ++i) visit(c, i);
      }
    }
  });
}

// For each channel the sums of two terms, and last the number of a channel's elements.
template <class Terms>
Totals sums(const Call& call, const char* pass, const Tensor& data, Index channels, Terms terms) {
  Totals own(2 * channels + 1);
  by_channel(data, channels, [&](Index c, Index i) {
    const auto [first, second] = terms(c, i);
    own[2 * c] += first, own[2 * c + 1] += second;
  });
  own.back() = data.size / channels;
  Totals all = over_devices(call, pass, own);
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

double inverse_deviation(const Call& call, float variance) {
  return 1 / std::sqrt(variance + call.keywords.real("eps").value_or(1e-3f));
}

}  // namespace

bool synchronised_forward(Call& call) {
  const Tensor& data = call.in[0];
  const Index channels = call.in[1].size;
  const float *x = data.as<float>(), *beta = call.in[2].as<float>();
  float *gamma = call.in[1].as<float>(), *mean = call.out[1].as<float>();
  float *variance = call.out[2].as<float>(), *y = call.out[0].as<float>();
  if (call.keywords.flag("fix_gamma", true)) std::fill_n(gamma, channels, 1);
  const Totals all = sums(call, "forward", data, channels, [&](Index, Index i) {
    return std::pair<double, double>(x[i], double(x[i]) * x[i]);
  });
  const double count = all[2 * channels];
  std::vector<float> factor(channels);
  for (Index c = 0; c < channels; ++c) {
    const double centre = all[2 * c] / count;
    mean[c] = centre, variance[c] = std::max(all[2 * c + 1] / count - centre * centre, 0.);
    factor[c] = gamma[c] * inverse_deviation(call, variance[c]);
  }
  if (!call.out[0].wanted()) return true;
  by_channel(data, channels,
             [&](Index c, Index i) { y[i] = (x[i] - mean[c]) * factor[c] + beta[c]; });
  return true;
}

// The inputs are the result's gradient, the mean, the variance, the data and gamma.
bool synchronised_backward(Call& call) {
  const Tensor& data = call.in[3];
  const Index channels = call.in[4].size;
  const float *head = call.in[0].as<float>(), *mean = call.in[1].as<float>(), *x = data.as<float>();
  const bool has_gamma = !call.keywords.flag("fix_gamma", true);
  const Totals all = sums(call, "backward", data, channels, [&](Index c, Index i) {
    return std::pair<double, double>(head[i], head[i] * (x[i] - mean[c]));
  });
  const double count = all[2 * channels], *own = &all[2 * channels + 1];
  std::vector<float> factor(channels), offset(channels), slope(channels);
  for (Index c = 0; c < channels; ++c) {
    const double inverse = inverse_deviation(call, call.in[2].as<float>()[c]);
    factor[c] = (has_gamma ? call.in[4].as<float>()[c] : 1) * inverse;
    offset[c] = all[2 * c] / count, slope[c] = all[2 * c + 1] / count * inverse * inverse;
    if (call.out[1].wanted()) call.out[1].as<float>()[c] = has_gamma * own[2 * c + 1] * inverse;
    if (call.out[2].wanted()) call.out[2].as<float>()[c] = own[2 * c];
  }
  if (!call.out[0].wanted()) return true;
  by_channel(data, channels, [&](Index c, Index i) {
    call.out[0].as<float>()[i] = (head[i] - offset[c] - (x[i] - mean[c]) * slope[c]) * factor[c];
  });
  return true;
}

}  // namespace extension
