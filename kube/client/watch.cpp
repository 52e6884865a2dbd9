#include "kube/client/watch.h"

#include <atomic>

#include "core/base/log.h"
#include "kube/client/alarm.h"

namespace gangway::kube {

// Stands between the machine and the real sink, which may throw, and which is gone once the Watch is.
class Watch::Driver : private Sink {
 public:
  Driver(Client client, Resource resource, ListOptions selection, Sink& sink, WatchTimings timings)
      : client_(std::move(client)),
        resource_(std::move(resource)),
        selection_(std::move(selection)),
        sink_(&sink),
        grace_(timings.grace),
        machine_(*this, timings, std::random_device()()),
        alarm_(client_.executor()) {
    stream_.receive = [this](std::string_view bytes) {
      last_contact_ = wall_clock();
      logged_problem_.clear();
      return machine_.on_bytes(bytes);
    };
  }

  static Task<> run(std::shared_ptr<Driver> self) {
    while (self->sink_ != nullptr) {
      const WatchStep step = self->machine_.next();
      if (!step.problem.empty()) self->failed(step.problem);
      co_await self->alarm_.sleep(step.delay);
      if (self->sink_ == nullptr) break;
      if (step.verb == WatchStep::Verb::kList) {
        co_await self->list(step.position);
      } else {
        co_await self->watch(step.position);
      }
    }
  }

  void stop() {
    sink_ = nullptr;
    alarm_.ring();
    if (stream_.interrupt) stream_.interrupt();
  }

  void retry_now() {
    if (machine_.on_hint()) alarm_.ring();
  }

  [[nodiscard]] std::optional<Time> last_contact() const {
    const Time time = last_contact_;
    return time == Time() ? std::nullopt : std::optional(time);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Task<> list(std::string token) {
    const Response response = co_await client_.send(list_page(resource_, selection_, token));
    machine_.on_page(response, Clock::now());
    if (response.status == kNotFound) last_contact_ = wall_clock();
  }

  Task<> watch(std::string version) {
    Request request = watch_from(resource_, selection_, version, machine_.start_watch(Clock::now()));
    request.timeout += grace_;
    const Response response = co_await client_.stream(std::move(request), stream_);
    machine_.on_watch_end(response, Clock::now());
  }

  template <class... Arguments>
  void tell(void (Sink::*method)(Arguments...), Arguments... arguments) {
    try {
      if (sink_ != nullptr) (sink_->*method)(arguments...);
    } catch (const std::exception& error) {
      log::error("cannot cache an object", {{"resource", resource_.name()}, {"problem", error.what()}});
    }
  }

  void begin_list() override { tell(&Sink::begin_list); }
  void listed(JsonView object) override { tell(&Sink::listed, object); }
  void end_list() override {
    last_contact_ = wall_clock();
    tell(&Sink::end_list);
  }
  void changed(JsonView object) override { tell(&Sink::changed, object); }
  void deleted(JsonView object) override { tell(&Sink::deleted, object); }
  void absent() override {
    log::info("the cluster does not serve this API", {{"resource", resource_.name()}, {"version", resource_.version}});
    tell(&Sink::absent);
  }
  void failed(std::string_view problem) override {
    if (std::exchange(logged_problem_, problem) != problem) {
      log::warning("cannot watch; will keep trying", {{"resource", resource_.name()}, {"problem", problem}});
    }
    tell(&Sink::failed, problem);
  }

  Client client_;
  Resource resource_;
  ListOptions selection_;
  Sink* sink_;
  Duration grace_;
  WatchMachine machine_;
  Alarm alarm_;
  Stream stream_;
  std::string logged_problem_;
  std::atomic<Time> last_contact_;
};

Watch::Watch(Client client, Resource resource, ListOptions selection, Sink& sink, WatchTimings timings) {
  const Executor executor = client.executor();
  driver_ = std::make_shared<Driver>(std::move(client), std::move(resource), std::move(selection), sink, timings);
  spawn(executor, Driver::run(driver_));
}

Watch::~Watch() { driver_->stop(); }
void Watch::retry_now() { driver_->retry_now(); }
std::optional<Time> Watch::last_contact() const { return driver_->last_contact(); }

}  // namespace gangway::kube
