#include "certs/source.h"

#include <algorithm>
#include <deque>
#include <set>

#include "certs/objects.h"
#include "tests/catch.h"
#include "tests/core/base/scratch.h"
#include "tests/kube/client/fakes/store.h"

namespace gangway::certs {
namespace {

using namespace std::chrono_literals;
using testing::Call;

constexpr const char* kSecret = "/api/v1/namespaces/ns/secrets/gw-ca";
constexpr const char* kMutating = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/0-gw";
constexpr const char* kValidating = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/gw";
constexpr const char* kWebhooks =
    R"({"webhooks": [{"name": "a", "clientConfig": {"url": "https://127.0.0.1:8443/mutate"}}, {"name": "b"}]})";

struct Replica {
  Certificate leaf;
  std::unique_ptr<CertificateSource> source;
};

struct Cluster : testing::FakeServer {
  testing::FakeStore store{*this};
  std::deque<Replica> replicas;
  JsonParser parser;

  Cluster() {
    store.merge(kMutating, kWebhooks);
    store.merge(kValidating, kWebhooks);
  }

  void start(std::size_t count, Lifetimes lifetimes = {.settle = 20ms}) {
    for (std::size_t i = 0; i < count; ++i) {
      Replica& replica = replicas.emplace_back();
      replica.source = self_managed(client(), {"gw", "ns", lifetimes}, [&replica](const auto& chain, const auto&) {
        replica.leaf = read_certificate(chain);
      });
    }
  }

  CaSecret secret() { return CaSecret::read(parser.try_parse(store.get(kSecret))); }
  WebhookConfiguration configuration(const char* path) {
    return WebhookConfiguration::read(parser.parse(store.get(path)));
  }

  bool all_trusted() {
    return std::ranges::all_of(replicas, [&](const Replica& each) {
      return configuration(kMutating).trusts(each.leaf, wall_clock()) &&
             configuration(kValidating).trusts(each.leaf, wall_clock());
    });
  }

  void wait_until_ready() {
    run_until(
        [&] { return std::ranges::all_of(replicas, [](const Replica& each) { return each.source->status().ready; }); });
  }

  // Waits for another CA to be the only one, and checks after every write on the way that no replica is cut off.
  void expect_seamless_change_from(const Authority& old) {
    std::size_t writes = 0;
    on_call = [&](const Call& call) {
      // However slow the machine, replicas get to hear of the new signer within the settling time.
      if (call.method == "PUT" && secret().authority.value_or(Authority()).previous && !all_signed_by_current()) {
        call.answer(409, "");
        return;
      }
      store.handle(call);
      if (call.method == "GET") return;
      ++writes;
      CHECK(all_trusted());
    };
    run_until([&] {
      const auto bundle = configuration(kValidating).webhooks.at(0).bundle;
      return bundle.find(old.current.certificate.pem) == std::string::npos;
    });
    on_call = [&](const Call& call) { store.handle(call); };
    CHECK(writes >= 7);
    CHECK(all_trusted());
    CHECK_FALSE(secret().rotation_requested);
  }

  bool all_signed_by_current() {
    const std::string ca = secret().authority.value().current.certificate.pem;
    return std::ranges::all_of(replicas,
                               [&](const Replica& each) { return verifies(each.leaf, ca, {}, wall_clock()); });
  }
};

TEST_CASE_METHOD(Cluster, "racing replicas agree on one CA, each with its own leaf, and then fall silent") {
  start(8);
  wait_until_ready();
  CHECK(std::ranges::count(calls, "POST", &Call::method) > 1);
  const Authority authority = secret().authority.value();
  CHECK(configuration(kMutating).holds(authority.current.certificate.pem));
  CHECK(configuration(kValidating).holds(authority.current.certificate.pem));
  std::set<std::string> leaves;
  for (const Replica& each : replicas) {
    leaves.insert(each.leaf.pem);
    CHECK(verifies(each.leaf, authority.bundle(), {"gw.ns.svc", "127.0.0.1"}, wall_clock()));
    CHECK(each.source->status().leaf_expiry == each.leaf.expiry);
    CHECK(each.source->status().ca_expiry == authority.current.certificate.expiry);
  }
  CHECK(leaves.size() == 8);
  settle();  // would never return if they kept talking
}

TEST_CASE_METHOD(Cluster, "an erased bundle is put back, and a new host is added to the leaf") {
  start(2);
  wait_until_ready();
  store.merge(kMutating, R"({"webhooks": [{"name": "a", "clientConfig": {"url": "https://hook.example"}}]})");
  REQUIRE_FALSE(all_trusted());
  run_until([&] { return all_trusted(); });
}

TEST_CASE_METHOD(Cluster, "a Secret that cannot be written does not stop a bundle's repair") {
  start(1);
  wait_until_ready();
  on_call = [&](const Call& call) { call.method == "PUT" ? call.answer(422, "immutable") : store.handle(call); };
  store.merge(kSecret, R"({"metadata": {"annotations": {"gangway.dev/rotate-ca": ""}}})");
  store.merge(kMutating, kWebhooks);
  run_until([&] { return all_trusted() && !replicas[0].source->status().problem.empty(); });
}

TEST_CASE_METHOD(Cluster, "a replica is not ready until the bundle is published") {
  on_call = [&](const Call& call) { call.method == "PATCH" ? call.answer(403, "not allowed") : store.handle(call); };
  start(1);
  const CertificateSource& source = *replicas[0].source;
  run_until([&] { return !source.status().problem.empty(); });
  CHECK_THAT(source.status().problem, Contains("mutatingwebhookconfigurations/0-gw: not allowed"));
  CHECK_FALSE(source.status().ready);
  on_call = [&](const Call& call) { store.handle(call); };
  run_until([&] { return source.status().ready && source.status().problem.empty(); });
}

TEST_CASE_METHOD(Cluster, "a replica waits for its configurations to be created") {
  store.erase(kMutating);
  store.erase(kValidating);
  start(1);
  run_until([&] { return !replicas[0].source->status().problem.empty(); });
  CHECK_FALSE(replicas[0].source->status().ready);
  store.merge(kMutating, kWebhooks);
  wait_until_ready();
}

TEST_CASE_METHOD(Cluster, "the CA changes with every replica trusted throughout") {
  start(3);
  wait_until_ready();
  settle();
  const Authority old = secret().authority.value();
  SECTION("on request") { store.merge(kSecret, R"({"metadata": {"annotations": {"gangway.dev/rotate-ca": ""}}})"); }
  SECTION("when the Secret is deleted") { store.erase(kSecret); }
  SECTION("when the Secret is damaged") { store.merge(kSecret, R"({"data": {"ca.key": "anVuaw=="}})"); }
  expect_seamless_change_from(old);
}

TEST_CASE_METHOD(Cluster, "a leaf is renewed when it is due") {
  start(1, {.leaf = 3s});
  run_until([&] { return !replicas[0].leaf.pem.empty(); });
  const Time first = replicas[0].leaf.expiry;
  run_until([&] { return replicas[0].leaf.expiry > first; });
}

TEST_CASE_METHOD(Cluster, "a Secret of a later format is left alone") {
  store.merge(kSecret, R"({"data": {"format": "Mg=="}})");
  start(1);
  run_until([&] { return !replicas[0].source->status().problem.empty(); });
  CHECK_THAT(replicas[0].source->status().problem, Contains("format \"2\""));
  for (const Call& each : calls) CHECK(each.method == "GET");
}

TEST_CASE("a folder's pair is reloaded, and the last good one is kept") {
  testing::FakeServer loop;
  testing::Scratch folder;
  std::string installed;
  const auto open = [&] {
    return from_folder(
        loop.executor(), folder.path(), [&](const auto& chain, const auto&) { installed = chain; }, 1ms);
  };
  const auto write = [&](const KeyPair& certificate, const KeyPair& key) {
    folder.write("tls.crt", certificate.certificate.pem);
    folder.write("tls.key", key.key_pem);
  };
  const KeyPair first = make_ca(wall_clock(), 24h);
  const KeyPair second = make_ca(wall_clock(), 48h);
  const KeyPair expired = make_ca(wall_clock() - 2h, 1h);
  CHECK_THROWS_WITH(open(), Contains("tls.crt: No such file"));
  write(expired, expired);
  CHECK_THROWS_WITH(open(), Contains("expired"));

  write(first, first);
  const auto source = open();
  CHECK(installed == first.certificate.pem);
  write(second, first);
  loop.run_until([&] { return !source->status().problem.empty(); });
  CHECK(installed == first.certificate.pem);
  CHECK(source->status().ready);

  write(second, second);
  loop.run_until([&] { return source->status().problem.empty(); });
  CHECK(installed == second.certificate.pem);
  CHECK(source->status().leaf_expiry == second.certificate.expiry);
}

}  // namespace
}  // namespace gangway::certs
