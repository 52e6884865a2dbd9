#include "kube/client/election.h"

#include <nlohmann/json.hpp>

#include <random>

#include "core/base/log.h"
#include "kube/client/alarm.h"

namespace gangway::kube {
namespace {

using Clock = std::chrono::steady_clock;

Resource leases() { return {.group = "coordination.k8s.io", .version = "v1", .plural = "leases"}; }

// `stored` is the Lease as last read, if there is one. Its metadata makes the write conditional.
Request write_request(const ElectionOptions& options, const std::string& stored, const LeaseRecord& record) {
  nlohmann::json lease = nlohmann::json::parse(stored, nullptr, false);
  if (!lease.is_object()) {
    lease = {{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}, {"metadata", {{"name", options.name}}}};
  }
  lease["spec"] = {{"holderIdentity", record.holder},
                   {"leaseDurationSeconds", record.duration.count()},
                   {"acquireTime", record.acquire_time},
                   {"renewTime", record.renew_time},
                   {"leaseTransitions", record.transitions}};
  return stored.empty() ? post(leases().collection(options.ns), lease.dump())
                        : put(leases().object(options.ns, options.name), lease.dump());
}

}  // namespace

class Election::Driver {
 public:
  Driver(Client client, ElectionOptions options)
      : client_(std::move(client)),
        options_(std::move(options)),
        candidate_(options_.identity, options_.timings),
        next_round_(client_.executor()),
        deadline_(client_.executor()),
        stopped_(client_.executor()) {}

  static Task<> stand(std::shared_ptr<Driver> self) {
    while (self->standing_) {
      co_await self->round();
      self->deadline_.ring();
      self->announce();
      co_await self->next_round_.sleep(self->pause());
    }
    self->finished_ = true;
    self->stopped_.ring();
  }

  // Ends our lead on time, even while a request hangs.
  static Task<> mind_deadline(std::shared_ptr<Driver> self) {
    while (self->standing_) {
      self->announce();
      Duration left = std::chrono::hours(1);
      if (self->leading_) left = std::chrono::ceil<Duration>(self->candidate_.leads_until() - Clock::now());
      co_await self->deadline_.sleep(left);
    }
  }

  static Task<> release(std::shared_ptr<Driver> self) {
    if (!self->standing_) co_return;
    self->stop();
    self->announce();
    while (!self->finished_) co_await self->stopped_.sleep(self->options_.timings.renew_deadline);
    // Our last write may have succeeded unheard, so ask.
    if (!self->has_bid_) co_return;
    const bool known = co_await self->read();
    const auto record = self->candidate_.resignation(wall_clock());
    if (known && record) co_await self->write(*record);
  }

  void stop() {
    standing_ = false;
    next_round_.ring();
    deadline_.ring();
  }

  void silence() { options_.on_change = nullptr; }

 private:
  Task<> round() {
    // A leader knows the Lease from its last write.
    if (leading_) {
      const bool renewed = co_await bid();
      if (renewed) co_return;
    }
    const bool known = co_await read();
    if (known && standing_) co_await bid();
  }

  Task<bool> bid() {
    const auto sent = Clock::now();
    const auto record = candidate_.bid(sent, wall_clock());
    if (!record) co_return false;
    has_bid_ = true;
    const bool written = co_await write(*record);
    if (written) candidate_.won(*record, sent);
    co_return written;
  }

  Task<bool> read() {
    const Response response = co_await send(get(leases().object(options_.ns, options_.name)));
    if (!response.ok() && response.status != kNotFound) co_return complain(response);
    stored_ = response.ok() ? response.body : "";
    JsonParser parser;
    candidate_.observe(LeaseRecord::read(parser.try_parse(stored_)["spec"]), Clock::now());
    co_return true;
  }

  Task<bool> write(const LeaseRecord& record) {
    const Response response = co_await send(write_request(options_, stored_, record));
    if (!response.ok()) co_return complain(response);
    stored_ = response.body;
    co_return true;
  }

  Task<Response> send(Request request) {
    request.urgent = true;
    request.timeout = options_.timings.renew_deadline / 2;
    return client_.send(std::move(request));
  }

  bool complain(const Response& response) const {
    if (response.status != kConflict) {
      log::warning("cannot reach the Lease", {{"lease", options_.name}, {"problem", response.message()}});
    }
    return false;
  }

  void announce() {
    const bool leads = standing_ && candidate_.leads(Clock::now());
    if (std::exchange(leading_, leads) == leads || !options_.on_change) return;
    log::info(leads ? "started leading" : "stopped leading", {{"identity", options_.identity}});
    options_.on_change(leads);
  }

  Duration pause() {
    const Duration retry = options_.timings.retry;
    // client-go's jitter, which keeps candidates out of step.
    return leading_ ? retry
                    : retry + Duration(std::uniform_int_distribution<Duration::rep>(0, retry.count() * 6 / 5)(random_));
  }

  Client client_;
  ElectionOptions options_;
  Candidate candidate_;
  Alarm next_round_;
  Alarm deadline_;
  Alarm stopped_;
  std::minstd_rand random_{std::random_device()()};
  std::string stored_;
  bool standing_ = true;
  bool finished_ = false;
  bool leading_ = false;
  bool has_bid_ = false;
};

Election::Election(Client client, ElectionOptions options) {
  if (!options.timings.consistent()) {
    throw InputError("the Lease must outlast its renew deadline, and that 1.2 times its retry period");
  }
  const Executor executor = client.executor();
  driver_ = std::make_shared<Driver>(std::move(client), std::move(options));
  spawn(executor, Driver::stand(driver_));
  spawn(executor, Driver::mind_deadline(driver_));
}

Election::~Election() {
  driver_->silence();
  driver_->stop();
}

Task<> Election::release() { return Driver::release(driver_); }

}  // namespace gangway::kube
