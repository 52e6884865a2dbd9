#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>

#include "certs/objects.h"
#include "certs/source.h"
#include "core/base/log.h"
#include "kube/client/alarm.h"
#include "kube/client/watch.h"

namespace gangway::certs {
namespace {

using namespace std::chrono_literals;
using kube::Task;

// A steady timer stops while a virtual machine is suspended, so long waits keep looking at the wall clock.
constexpr Duration kLongestSleep = 10s;
constexpr Duration kFirstRetry = 250ms;

struct Object {
  kube::Resource resource;
  std::string ns;
  std::string name;

  [[nodiscard]] std::string path() const { return resource.object(ns, name); }
};

Object configuration(std::string plural, std::string name) {
  return {.resource = {"admissionregistration.k8s.io", "v1", std::move(plural), false}, .name = std::move(name)};
}

// False if another replica wrote first. Throws for any other failure.
bool was_written(const kube::Response& response, const Object& object) {
  if (response.ok() || response.status == kube::kConflict) return response.ok();
  throw InputError(fmt::format("cannot write {}/{}: {}", object.resource.plural, object.name, response.message()));
}

// Brings the Secret, the bundles and our leaf into agreement. The watches only say when to look: each pass reads the
// objects afresh, because a replica that acted on a stale Secret would take a new CA out of the bundle.
class Keeper : public kube::Sink {
 public:
  Keeper(kube::Client client, SelfManagedOptions options, Install install)
      : client_(std::move(client)),
        options_(std::move(options)),
        install_(std::move(install)),
        secret_{.resource = {"", "v1", "secrets"}, .ns = options_.ns, .name = options_.name + "-ca"},
        configurations_{configuration("mutatingwebhookconfigurations", "0-" + options_.name),
                        configuration("validatingwebhookconfigurations", options_.name)},
        alarm_(client_.executor()) {}

  static Task<> run(std::shared_ptr<Keeper> self) {
    for (Duration retry = kFirstRetry; self->install_;) {
      if (std::exchange(self->changed_, false) || wall_clock() >= self->due_) {
        try {
          self->due_ = co_await self->pass();
          retry = kFirstRetry;
        } catch (const InputError& error) {
          self->report(error.what());
          self->due_ = wall_clock() + std::exchange(retry, std::min(retry * 2, kLongestSleep));
        }
      }
      co_await self->alarm_.sleep(std::clamp(self->due_ - wall_clock(), 0ms, kLongestSleep));
    }
  }

  void stop() {
    install_ = nullptr;
    alarm_.ring();
  }

  [[nodiscard]] std::array<Object, 3> objects() const { return {secret_, configurations_[0], configurations_[1]}; }

  [[nodiscard]] CertificateStatus status() const {
    const std::scoped_lock lock(mutex_);
    CertificateStatus status = status_;
    status.ready = status.ready && wall_clock() < status.leaf_expiry;
    return status;
  }

  void begin_list() override {}
  void listed(JsonView /*object*/) override {}
  void end_list() override { look_again(); }
  void changed(JsonView /*object*/) override { look_again(); }
  void deleted(JsonView /*object*/) override { look_again(); }

 private:
  struct Found {
    const Object* object;
    WebhookConfiguration configuration;
  };

  void look_again() {
    changed_ = true;
    alarm_.ring();
  }

  // Makes at most one write, and returns when to pass again.
  Task<Time> pass() {
    // In this order, the Secret is at least as new as the one from which any bundle that we see was written.
    co_await read_configurations();
    JsonParser parser;
    const JsonView stored = co_await read(secret_, parser);
    const CaSecret secret = stored ? CaSecret::read(stored) : CaSecret();
    const Time now = wall_clock();
    if (!secret.authority) {
      // While the Secret was lost the API server went on trusting its CA, so move away from that one in phases.
      const Authority fresh = known_ ? advance(*known_, RotationStep::kAddNext, options_.lifetimes, now)
                                     : Authority{.current = make_ca(now, options_.lifetimes.ca)};
      co_await store(secret, fresh, RotationStep::kAddNext);
      co_return now;
    }

    known_ = secret.authority;
    const std::string bundle = known_->bundle();
    const auto behind =
        std::ranges::find_if(found_, [&](const Found& each) { return !each.configuration.holds(bundle); });
    const Circumstances circumstances{.requested = secret.rotation_requested, .published = behind == found_.end()};
    const RotationPlan decision = decide(*known_, circumstances, options_.lifetimes, now);
    const Time renewal = decision.step == RotationStep::kReplaceExpired ? now : keep_leaf(known_->current, now);
    if (behind != found_.end()) {
      co_await publish(*behind, bundle);
      co_return now;
    }
    if (decision.step != RotationStep::kWait) {
      const Authority advanced = advance(*known_, decision.step, options_.lifetimes, now);
      co_await store(secret, advanced, decision.step);
      co_return now;
    }
    report(found_.empty() ? fmt::format("there is no webhook configuration named 0-{0} or {0}", options_.name) : "");
    co_return std::min(decision.until, renewal);
  }

  Task<kube::Response> send(kube::Request request) {
    request.urgent = true;
    request.timeout = 10s;
    return client_.send(std::move(request));
  }

  // Absent if there is no such object.
  Task<JsonView> read(const Object& object, JsonParser& parser) {
    const kube::Response response = co_await send(kube::get(object.path()));
    if (response.ok()) co_return parser.parse(response.body);
    if (response.status == kube::kNotFound) co_return JsonView();
    throw InputError(fmt::format("cannot read {}/{}: {}", object.resource.plural, object.name, response.message()));
  }

  Task<> read_configurations() {
    found_.clear();
    JsonParser parser;
    for (const Object& object : configurations_) {
      const JsonView stored = co_await read(object, parser);
      if (stored) found_.push_back({&object, WebhookConfiguration::read(stored)});
    }
  }

  Task<> store(const CaSecret& secret, const Authority& authority, RotationStep step) {
    std::string body =
        secret.with(secret_.name, authority, step == RotationStep::kAddNext || step == RotationStep::kReplaceExpired);
    kube::Request request = secret.json.empty() ? kube::post(secret_.resource.collection(secret_.ns), std::move(body))
                                                : kube::put(secret_.path(), std::move(body));
    const kube::Response response = co_await send(std::move(request));
    if (was_written(response, secret_)) note(secret.authority ? describe(step) : "made a CA", secret_);
  }

  Task<> publish(const Found& found, const std::string& bundle) {
    const kube::Response response = co_await send(
        kube::patch(found.object->path(), kube::Patch::kStrategicMerge, found.configuration.patch_for(bundle)));
    if (was_written(response, *found.object)) note("set the caBundle", *found.object);
  }

  // Returns when the leaf is next due.
  Time keep_leaf(const KeyPair& ca, Time now) {
    Hosts hosts{fmt::format("{}.{}.svc", options_.name, options_.ns)};
    for (const Found& each : found_)
      hosts.insert(each.configuration.url_hosts.begin(), each.configuration.url_hosts.end());
    if (leaf_renewal(leaf_, ca.certificate, hosts, options_.lifetimes, now) <= now && install_) {
      const KeyPair fresh = make_leaf(ca, hosts, now, options_.lifetimes.leaf);
      install_(fresh.certificate.pem, fresh.key_pem);
      leaf_ = fresh.certificate;
      log::info("signed a serving certificate", {{"expiry", format_time(leaf_.expiry)}});
    }
    const Time renewal = leaf_renewal(leaf_, ca.certificate, hosts, options_.lifetimes, now);
    const std::scoped_lock lock(mutex_);
    status_.ready = !found_.empty() && std::ranges::all_of(found_, [&](const Found& each) {
      return each.configuration.trusts(leaf_, now);
    });
    status_.leaf_expiry = leaf_.expiry;
    status_.ca_expiry = ca.certificate.expiry;
    // With our clock far behind the CA's maker's, no leaf verifies. Do not spin on that.
    return renewal > now ? renewal : now + kLongestSleep;
  }

  static void note(std::string_view what, const Object& object) {
    log::info(what, {{"resource", object.resource.plural}, {"name", object.name}});
  }

  void report(const std::string& problem) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(status_.problem, problem) == problem || problem.empty()) return;
    log::warning("cannot keep the certificates", {{"problem", problem}});
  }

  kube::Client client_;
  SelfManagedOptions options_;
  Install install_;  // empty once stopped
  Object secret_;
  std::array<Object, 2> configurations_;
  kube::Alarm alarm_;
  bool changed_ = false;
  Time due_;
  std::vector<Found> found_;
  std::optional<Authority> known_;
  Certificate leaf_;
  mutable std::mutex mutex_;
  CertificateStatus status_;
};

class SelfManagedSource : public CertificateSource {
 public:
  SelfManagedSource(const kube::Client& client, std::shared_ptr<Keeper> keeper) : keeper_(std::move(keeper)) {
    for (const Object& object : keeper_->objects()) {
      const kube::ListOptions by_name{.ns = object.ns, .fields = "metadata.name=" + object.name, .metadata_only = true};
      watches_.emplace_back(client, object.resource, by_name, *keeper_);
    }
    kube::spawn(client.executor(), Keeper::run(keeper_));
  }
  SelfManagedSource(const SelfManagedSource&) = delete;
  SelfManagedSource& operator=(const SelfManagedSource&) = delete;
  ~SelfManagedSource() override { keeper_->stop(); }

  [[nodiscard]] CertificateStatus status() const override { return keeper_->status(); }

 private:
  std::shared_ptr<Keeper> keeper_;
  std::deque<kube::Watch> watches_;
};

}  // namespace

std::unique_ptr<CertificateSource> self_managed(const kube::Client& client, SelfManagedOptions options,
                                                Install install) {
  return std::make_unique<SelfManagedSource>(client,
                                             std::make_shared<Keeper>(client, std::move(options), std::move(install)));
}

}  // namespace gangway::certs
