#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <map>

#include "core/coordinator/keys/contender.h"
#include "core/model/run/eviction.h"
#include "server/http/listener.h"

namespace gangway::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Looked up once, since every review comes here.
struct HookSeries {
  std::map<std::string_view, Counter*> results;
  Histogram* duration = nullptr;
};

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;

  Family<Counter>& counter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Gauge>& gauge(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& histogram(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  Family<Counter>& reviews = counter("gangway_reviews_total", "Admission reviews, by hook and result.");
  Family<Histogram>& review_duration = histogram("gangway_review_duration_seconds", "Time taken to decide a review.");
  Family<Counter>& refused =
      counter("gangway_refused_requests_total", "Requests and connections that were over a limit or malformed.");
  Family<Counter>& api = counter("gangway_api_requests_total", "Requests to the API server. Code 0 is no answer.");
  Family<Counter>& evictions =
      counter("gangway_evictions_total", "Steps, gangs, slots and reservations that were stopped.");
  Family<Counter>& requeues = counter("gangway_requeues_total", "Steps that were queued again after a disruption.");
  Family<Counter>& conflicts = counter("gangway_key_conflicts_total", "Runs that were ended over a concurrency key.");
  Family<Counter>& held =
      counter("gangway_held_resource_seconds_total", "Quota that runs have held, in base units times seconds.");
  Family<Counter>& lost =
      counter("gangway_lost_resource_seconds_total", "The part of that which disrupted attempts had held.");
  Family<Gauge>& gated = gauge("gangway_gated_pods", "Pods that wait behind Gangway's gate. From the leader only.");
  Family<Gauge>& waiting = gauge("gangway_waiting_runs", "Runs of which something waits. From the leader only.");
  Family<Gauge>& cache_age = gauge("gangway_cache_age_seconds", "Time since the API server last confirmed a cache.");
  Family<Gauge>& expiry =
      gauge("gangway_certificate_expiry_timestamp_seconds", "When the serving certificate and its CA expire.");
  Histogram& waits =
      histogram("gangway_wait_seconds", "How long steps, gangs, slots and reservations waited. A loop counts once.")
          .Add({}, Histogram::BucketBoundaries{1, 5, 15, 60, 300, 900, 3600, 14400, 86400});
  Counter& sweeps =
      counter("gangway_sweeps_total", "Workloads closed and pods freed that would have been left behind.").Add({});
  Counter& reconciles = counter("gangway_reconciles_total", "Plans made.").Add({});
  Counter& reconcile_errors = counter("gangway_reconcile_errors_total", "Plans that could not be carried out.").Add({});
  Counter& config_errors =
      counter("gangway_config_errors_total", "Changes to the config file that were refused.").Add({});
  Gauge& keys =
      gauge("gangway_keys_in_use", "Concurrency keys that are held or awaited. From the leader only.").Add({});
  Gauge& leader = gauge("gangway_leader", "1 while this replica leads.").Add({});
  std::array<HookSeries, kHookNames.size()> hooks;
  // When each series of `held` and `lost` last grew, by the time that drop_idle_usage was last given.
  std::map<std::pair<Family<Counter>*, Counter*>, Instant> usage_grown_at;
  Instant now;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  // A counter that appears with its first event has no increase for that event.
  for (std::size_t hook = 0; hook < kHookNames.size(); ++hook) {
    const std::string name(kHookNames.at(hook));
    HookSeries& series = families_->hooks.at(hook);
    for (const char* result : {"allowed", "patched", "denied", "malformed", "error"}) {
      series.results[result] = &families_->reviews.Add({{"hook", name}, {"result", result}});
    }
    series.duration = &families_->review_duration.Add(
        {{"hook", name}}, Histogram::BucketBoundaries{5e-5, 1e-4, 2.5e-4, 1e-3, 5e-3, 0.025, 0.1, 0.5, 2.5});
  }
  for (std::size_t reason = 0; reason < kRefusalCount; ++reason) {
    families_->refused.Add({{"reason", std::string(name_of(static_cast<Refusal>(reason)))}});
  }
  for (const auto reason : keys::kLossNames) families_->conflicts.Add({{"reason", std::string(reason)}});
  for (std::size_t cause = 0; cause < kCauseCount; ++cause) {
    const prometheus::Labels labels{{"cause", std::string(cause_name(static_cast<Cause>(cause)))}};
    families_->evictions.Add(labels);
    families_->requeues.Add(labels);
  }
}

Metrics::~Metrics() = default;

void Metrics::reviewed(Hook hook, std::string_view result, std::chrono::duration<double> took) {
  const HookSeries& series = families_->hooks.at(static_cast<std::size_t>(hook));
  series.results.at(result)->Increment();
  series.duration->Observe(took.count());
}

void Metrics::refused(std::string_view reason) {
  families_->refused.Add({{"reason", std::string(reason)}}).Increment();
}

void Metrics::called_api(std::string_view method, int status) {
  families_->api.Add({{"method", std::string(method)}, {"code", std::to_string(status)}}).Increment();
}

void Metrics::config_refused() { families_->config_errors.Increment(); }
void Metrics::leading(bool leads) { families_->leader.Set(leads ? 1 : 0); }

void Metrics::cache_age(std::string_view resource, Duration age) {
  families_->cache_age.Add({{"resource", std::string(resource)}}).Set(seconds(age));
}

void Metrics::certificate_expires(std::string_view certificate, Time time) {
  families_->expiry.Add({{"certificate", std::string(certificate)}}).Set(seconds(time.time_since_epoch()));
}

void Metrics::reconciled(bool failed) {
  families_->reconciles.Increment();
  if (failed) families_->reconcile_errors.Increment();
}

// Authors choose the queue's name, so a series goes when it is back at zero.
void Metrics::waiting(std::string_view queue, std::string_view reason, int pods, int runs) {
  const prometheus::Labels labels{{"queue", std::string(queue)}, {"reason", std::string(reason)}};
  const auto change = [&](Family<Gauge>& family, int by) {
    if (by == 0) return;
    Gauge& gauge = family.Add(labels);
    gauge.Increment(by);
    if (gauge.Value() == 0) family.Remove(&gauge);
  };
  change(families_->gated, pods);
  change(families_->waiting, runs);
}

void Metrics::waited(Duration duration) { families_->waits.Observe(seconds(duration)); }
void Metrics::evicted(std::string_view cause) { families_->evictions.Add({{"cause", std::string(cause)}}).Increment(); }
void Metrics::requeued(std::string_view cause) { families_->requeues.Add({{"cause", std::string(cause)}}).Increment(); }

void Metrics::keys_in_use(std::size_t count) { families_->keys.Set(static_cast<double>(count)); }

void Metrics::conflicted(std::string_view reason) {
  families_->conflicts.Add({{"reason", std::string(reason)}}).Increment();
}

void Metrics::spent(std::string_view ns, std::string_view queue, const Cost& cost) {
  // A counter that appears with its first loss has no increase for that loss.
  ResourceSeconds lost = cost.lost;
  for (const auto& entry : cost.held) lost.try_emplace(entry.first, 0);
  for (const auto& [family, amounts] :
       {std::tie(families_->held, cost.held), std::tie(families_->lost, std::as_const(lost))}) {
    for (const auto& [resource, amount] : amounts) {
      Counter& series =
          family.Add({{"namespace", std::string(ns)}, {"queue", std::string(queue)}, {"resource", resource}});
      series.Increment(amount);
      families_->usage_grown_at[{&family, &series}] = families_->now;
    }
  }
}

void Metrics::drop_idle_usage(Instant now) {
  families_->now = now;
  std::erase_if(families_->usage_grown_at, [&](const auto& entry) {
    const bool is_idle = now - entry.second > std::chrono::days(1);
    if (is_idle) entry.first.first->Remove(entry.first.second);
    return is_idle;
  });
}

void Metrics::swept() { families_->sweeps.Increment(); }

std::string Metrics::text() const { return prometheus::TextSerializer().Serialize(families_->registry.Collect()); }

}  // namespace gangway::server
