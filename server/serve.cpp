#include "server/serve.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>

#include <atomic>
#include <csignal>
#include <map>
#include <optional>
#include <random>

#include "certs/source.h"
#include "core/base/log.h"
#include "kube/client/election.h"
#include "kube/client/file_poller.h"
#include "kube/informer/cache_informer.h"
#include "server/controller/loop.h"
#include "server/routes.h"

namespace gangway::server {
namespace {

using namespace std::chrono_literals;

// Everything but the listeners' handlers and the Lanes' jobs runs on the one thread that calls run().
class Server {
 public:
  explicit Server(const ServeOptions& options)
      : options_(options), cache_([this](const RunKey& key) { loop_->notice(key); }), signals_(io_, SIGTERM, SIGINT) {
    // A bad config file is reported before anything else is tried.
    if (!options.config_file.empty()) watch_config();
    kube::ClientOptions client_options;
    client_options.observer = [this](const kube::Request& request, int status, Duration) {
      metrics_.called_api(request.method, status);
    };
    const kube::Client client(io_.get_executor(), kube::find_credentials(options.credentials),
                              std::move(client_options));
    if (options_.ns.empty()) options_.ns = client.credentials().default_namespace;
    const std::string identity = boost::asio::ip::host_name() + "_" + std::to_string(std::random_device()());
    environment_.emplace(client, kube::Reporter{"gangway.dev/controller", identity}, options_.ns);
    loop_.emplace(*environment_, cache_, metrics_);
    kube::spawn(io_.get_executor(), loop_->run());

    const auto install = [this](const std::string& chain, const std::string& key) {
      // Not before there is a certificate: engines retry a refused connection, but fail a step on a failed handshake.
      if (!reviews_) listen();
      reviews_->use_certificate(chain, key);
    };
    certificates_ =
        options.tls_dir.empty()
            ? certs::self_managed(client, {options_.name, options_.ns, {.settle = options.ca_settle}}, install)
            : certs::from_folder(io_.get_executor(), options.tls_dir, install);
    informer_.emplace(client, cache_, CacheInformer::Options{.only_ours = true, .on_synced = [this, client, identity] {
                                                               stand_for_election(client, identity);
                                                             }});
    health_.emplace(ListenerOptions{.address = options.metrics_listen, .handler = [this](const HttpRequest& request) {
                                      return route_health(request, metrics_, {unready(), loop_->is_stuck()});
                                    }});
    signals_.async_wait([this](const boost::system::error_code& error, int /*signal*/) {
      if (!error) kube::spawn(io_.get_executor(), shut_down());
    });
    kube::spawn(io_.get_executor(), sample_gauges());
    log::info("started", {{"metricsPort", health_->port()}, {"namespace", options_.ns}});
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    routes_.stop();
    if (environment_) environment_->stop_background();
  }

  void run() { io_.run(); }

 private:
  void watch_config() {
    kube::FilePollerOptions poll{.files = {options_.config_file}};
    poll.on_change = [this](const std::vector<std::string>& texts) {
      cache_.configure(parse_config(texts.front(), options_.config_file));
      log::info("read the config file", {{"file", options_.config_file}});
    };
    poll.on_problem = [this](const std::string& problem) {
      metrics_.config_refused();
      log::error("keeping the last good config", {{"error", problem}});
    };
    config_.emplace(io_.get_executor(), std::move(poll));
  }

  void listen() {
    ListenerOptions options{.address = options_.listen, .tls = true};
    options.on_refusal = [this](Refusal reason) { metrics_.refused(name_of(reason)); };
    options.handler = [this](const HttpRequest& request) -> std::variant<HttpResponse, Later> {
      // Empty caches would give wrong answers. The API server tries again, within the hook's timeout.
      if (!synced_) return HttpResponse{.status = 429, .body = "the caches are not in sync yet\n"};
      return routes_.route(request);
    };
    reviews_.emplace(std::move(options));
    log::info("listening", {{"port", reviews_->port()}});
  }

  void stand_for_election(const kube::Client& client, const std::string& identity) {
    // Until now they were read on this thread, so that a cache in sync lacks none.
    cache_.read_large_runs_in(std::bind_front(&controller::Environment::in_background, &*environment_));
    synced_ = true;
    log::info("the caches are in sync");
    if (draining_) return;
    kube::ElectionOptions options{options_.ns, options_.name, identity};
    options.on_change = [this](bool leading) {
      log::info(leading ? "leading" : "no longer leading");
      metrics_.leading(leading);
      loop_->lead(leading);
    };
    election_.emplace(client, std::move(options));
  }

  [[nodiscard]] std::string unready() const {
    if (draining_) return "shutting down";
    if (!synced_) return "the caches are not in sync yet";
    const certs::CertificateStatus status = certificates_->status();
    return status.ready ? ""
                        : "the certificate is not trusted yet" + (status.problem.empty() ? "" : ": " + status.problem);
  }

  kube::Task<> sample_gauges() {
    kube::Alarm alarm(io_.get_executor());
    while (true) {
      std::map<std::string, Duration> ages;
      for (const auto& [source, informer] : informer_->entries()) {
        if (const auto time = informer.last_contact())
          ages[informer.name()] = std::max(ages[informer.name()], wall_clock() - *time);
      }
      for (const auto& [resource, age] : ages) metrics_.cache_age(resource, age);
      const certs::CertificateStatus status = certificates_->status();
      if (status.leaf_expiry) metrics_.certificate_expires("leaf", *status.leaf_expiry);
      if (status.ca_expiry) metrics_.certificate_expires("ca", *status.ca_expiry);
      metrics_.drop_idle_usage(environment_->steady_time());
      co_await alarm.sleep(1s);
    }
  }

  // The caches and the certificates stay alive for as long as reviews can come.
  kube::Task<> shut_down() {
    log::info("draining");
    draining_ = true;
    const DrainTimings timings{.delay = options_.drain_delay, .quiet = std::min<Duration>(options_.drain_delay, 1s)};
    if (!reviews_) finish_step();
    if (reviews_) reviews_->drain(timings, [this] { boost::asio::post(io_, [this] { finish_step(); }); });
    co_await loop_->hand_over();
    if (election_) co_await election_->release();
    co_await environment_->flush_events();
    finish_step();
  }

  void finish_step() {
    if (--steps_to_stop_ == 0) io_.stop();
  }

  ServeOptions options_;
  boost::asio::io_context io_{1};
  Metrics metrics_;
  Cache cache_;
  std::atomic<bool> synced_ = false;
  std::atomic<bool> draining_ = false;
  // Draining the reviews, and handing back the Lease and the last Events.
  int steps_to_stop_ = 2;
  boost::asio::signal_set signals_;
  std::optional<kube::FilePoller> config_;
  std::optional<controller::RealEnvironment> environment_;
  std::optional<controller::Loop> loop_;
  ReviewRoutes routes_{cache_, metrics_};
  std::optional<Listener> reviews_;
  std::unique_ptr<certs::CertificateSource> certificates_;
  std::optional<CacheInformer> informer_;
  std::optional<kube::Election> election_;
  std::optional<Listener> health_;
};

}  // namespace

void serve(const ServeOptions& options) {
  Server server(options);
  server.run();
  log::info("stopped");
}

}  // namespace gangway::server
