#include "certs/rotation.h"

#include "certs/objects.h"
#include "tests/catch.h"

namespace gangway::certs {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr Time kStart = std::chrono::sys_days(2026y / 1 / 1);
constexpr Lifetimes kLifetimes{.ca = days(300), .leaf = days(6), .settle = 15min};
constexpr Circumstances kPublished{.published = true};
constexpr Circumstances kRequested{.requested = true, .published = true};

Hosts hosts() { return {"gangway.ns.svc", "127.0.0.1", "::1"}; }

TEST_CASE("a leaf is good for its hosts, under its CA, for its life") {
  const KeyPair ca = make_ca(kStart, days(300));
  const std::string other = make_ca(kStart, days(300)).certificate.pem;
  const Certificate leaf = make_leaf(ca, hosts(), kStart, days(6)).certificate;
  CHECK(verifies(leaf, other + ca.certificate.pem, hosts(), kStart - 59min));
  CHECK(verifies(leaf, ca.certificate.pem, hosts(), kStart + days(6) - 1s));
  CHECK_FALSE(verifies(leaf, ca.certificate.pem, hosts(), kStart + days(6) + 1s));
  CHECK_FALSE(verifies(leaf, ca.certificate.pem, {"gangway.other.svc"}, kStart));
  CHECK_FALSE(verifies(leaf, ca.certificate.pem, {"127.0.0.2"}, kStart));
  CHECK_FALSE(verifies(leaf, other, hosts(), kStart));
  CHECK_FALSE(verifies(leaf, "", hosts(), kStart));
  CHECK_FALSE(verifies(make_leaf(ca, {"a,DNS:b"}, kStart, days(6)).certificate, ca.certificate.pem, {"b"}, kStart));
}

TEST_CASE("a pair must be PEM, and match") {
  const KeyPair one = make_ca(kStart, days(1));
  CHECK(read_key_pair(one.certificate.pem, one.key_pem) == one);
  CHECK_THROWS_WITH(read_key_pair(one.certificate.pem, make_ca(kStart, days(1)).key_pem),
                    Contains("not the certificate's"));
  CHECK_THROWS_WITH(read_key_pair("", one.key_pem), Contains("certificate is not valid PEM"));
  CHECK_THROWS_WITH(read_key_pair(one.certificate.pem, "junk"), Contains("key is not valid PEM"));
}

TEST_CASE("a leaf is renewed with a third of its life left, or at once if it no longer fits") {
  const KeyPair ca = make_ca(kStart, kLifetimes.ca);
  const Certificate leaf = make_leaf(ca, hosts(), kStart, kLifetimes.leaf).certificate;
  CHECK(leaf_renewal(leaf, ca.certificate, hosts(), kLifetimes, kStart) == kStart + days(4));
  CHECK(leaf_renewal(leaf, ca.certificate, {"new.example"}, kLifetimes, kStart) == kStart);
  CHECK(leaf_renewal(leaf, make_ca(kStart, kLifetimes.ca).certificate, hosts(), kLifetimes, kStart) == kStart);
  CHECK(leaf_renewal({}, ca.certificate, hosts(), kLifetimes, kStart) == kStart);

  const Time late = ca.certificate.expiry - 1h;
  const Certificate last = make_leaf(ca, hosts(), late, kLifetimes.leaf).certificate;
  CHECK(last.expiry == ca.certificate.expiry);
  CHECK(leaf_renewal(last, ca.certificate, hosts(), kLifetimes, late) == ca.certificate.expiry);
}

struct Rotation {
  Authority authority{.current = make_ca(kStart, kLifetimes.ca)};

  void expect_at(Time due, RotationStep step, Circumstances circumstances = kPublished) {
    REQUIRE(decide(authority, circumstances, kLifetimes, due - 1ms) == RotationPlan{.until = due});
    take(due, step, circumstances);
  }

  void take(Time now, RotationStep step, Circumstances circumstances = kPublished) {
    REQUIRE(decide(authority, circumstances, kLifetimes, now).step == step);
    authority = advance(authority, step, kLifetimes, now);
    JsonParser parser;
    REQUIRE(CaSecret::read(parser.parse(CaSecret().with("name", authority, false))).authority == authority);
  }
};

TEST_CASE_METHOD(Rotation, "an ageing CA is replaced in phases") {
  const KeyPair old = authority.current;
  Time now = kStart + days(200);
  expect_at(now, RotationStep::kAddNext);
  const KeyPair next = authority.next.value();
  CHECK(authority.bundle() == old.certificate.pem + next.certificate.pem);

  now += days(9);
  take(now, RotationStep::kWait, {.published = false});
  take(now, RotationStep::kStartSettling);
  take(now + 15min, RotationStep::kWait, {.published = false});
  CHECK(authority.current == old);
  expect_at(now + 15min, RotationStep::kSignWithNext);
  CHECK(authority.current == next);
  CHECK(authority.bundle() == old.certificate.pem + next.certificate.pem);

  SECTION("and stays trusted while its leaves live") { expect_at(now + 15min + days(6), RotationStep::kDropPrevious); }
  SECTION("unless a new rotation is requested") { expect_at(now + 30min, RotationStep::kDropPrevious, kRequested); }
  CHECK(authority == Authority{.current = next});
}

TEST_CASE_METHOD(Rotation, "a requested rotation starts at once and waits only to settle") {
  take(kStart, RotationStep::kAddNext, kRequested);
  take(kStart, RotationStep::kStartSettling);
  expect_at(kStart + 15min, RotationStep::kSignWithNext);
  expect_at(kStart + 30min, RotationStep::kDropPrevious);
}

TEST_CASE_METHOD(Rotation, "an expired CA is replaced with no wait") {
  const Time expiry = kStart + days(300);
  SECTION("by a new one") {
    take(expiry, RotationStep::kReplaceExpired);
    CHECK(authority.current.certificate.expiry == expiry + days(300));
  }
  SECTION("by the next one, if there is one") {
    take(expiry - 1min, RotationStep::kAddNext);
    take(expiry - 1min, RotationStep::kStartSettling);
    const KeyPair next = authority.next.value();
    expect_at(expiry, RotationStep::kReplaceExpired);
    CHECK(authority == Authority{.current = next});
  }
}

}  // namespace
}  // namespace gangway::certs
