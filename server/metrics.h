// Gangway's Prometheus metrics; docs/monitoring.md lists them. No label grows with the number of runs.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "server/controller/observer.h"
#include "webhooks/review.h"

namespace gangway::server {

// The Observer's methods are for the loop's thread. The others are safe from any.
class Metrics final : public controller::Observer {
 public:
  Metrics();
  ~Metrics() override;

  void reviewed(Hook hook, std::string_view result, std::chrono::duration<double> took);
  void refused(std::string_view reason);
  void called_api(std::string_view method, int status);
  void config_refused();
  void leading(bool leads);
  void cache_age(std::string_view resource, Duration age);
  void certificate_expires(std::string_view certificate, Time time);

  void reconciled(bool failed) override;
  void waiting(std::string_view queue, std::string_view reason, int pods, int runs) override;
  void waited(Duration duration) override;
  void evicted(std::string_view cause) override;
  void requeued(std::string_view cause) override;
  void keys_in_use(std::size_t count) override;
  void conflicted(std::string_view reason) override;
  void spent(std::string_view ns, std::string_view queue, const Cost& cost) override;
  void swept() override;
  // Namespaces come and go, so a series of spent() goes when it has not grown for a day. For the loop's thread.
  void drop_idle_usage(Instant now);

  // In Prometheus' text format.
  [[nodiscard]] std::string text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace gangway::server
