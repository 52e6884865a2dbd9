// Quantities, names, settings, the config file and the ledger.

#include <array>
#include <random>

#include "core/model/settings/config.h"
#include "core/model/stored/ledger.h"
#include "core/model/stored/names.h"
#include "tests/catch.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;

TEST_CASE("quantities are read as Kubernetes reads them") {
  const auto [text, amount] =
      GENERATE(table<std::string, std::optional<Amount>>({{"2", 2000},
                                                          {"500m", 500},
                                                          {"0.1", 100},
                                                          {".5", 500},
                                                          {"+1", 1000},
                                                          {"1Ki", 1024000},
                                                          {"1.5Gi", 1610612736000},
                                                          {"1e3", 1000000},
                                                          {"1E-3", 1},
                                                          {"100u", 1},
                                                          {"0", 0},
                                                          {"9E", kOne * 9'000'000'000'000'000'000},
                                                          {"1e99999", kMostAmount},
                                                          {"", {}},
                                                          {"-1", {}},
                                                          {"1 ", {}},
                                                          {"1K", {}},
                                                          {"1.2.3", {}},
                                                          {"Gi", {}},
                                                          {"1e", {}},
                                                          {".", {}}}));
  CAPTURE(text);
  CHECK(parse_quantity(text) == amount);
}

TEST_CASE("a quantity survives being written") {
  CHECK(format_quantity(kOne << 30) == "1Gi");
  CHECK(format_quantity(64'000'000 * kOne) == "64M");
  CHECK(format_quantity(2000 * kOne) == "2000");
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp)
  for (int i = 0; i < 2000; ++i) {
    const auto amount = static_cast<Amount>(random() % 5000) * (i % 2 == 0 ? 1 : kOne) << (random() % 36);
    REQUIRE(parse_quantity(format_quantity(amount)) == amount);
    REQUIRE(parse_quantity(format_quantity((INT64_MAX - amount) * kOne)) == (INT64_MAX - amount) * kOne);
  }
}

TEST_CASE("a quantity is described as people write it") {
  const auto [written, described] = GENERATE(table<std::string, std::string>({{"1500m", "1500m"},
                                                                              {"2000", "2000"},
                                                                              {"64M", "64M"},
                                                                              {"7988Mi", "7988Mi"},
                                                                              {"7.8Gi", "7.8Gi"},
                                                                              {"8375186228", "7.8Gi"},
                                                                              {"25125558681600m", "23.4Gi"},
                                                                              {"8051.2Mi", "8051.2Mi"},
                                                                              {"1.25Ti", "1280Gi"},
                                                                              {"1073741823", "1024Mi"},
                                                                              {"1234567891", "1.15Gi"},
                                                                              {"3200Ti", "3200Ti"},
                                                                              {"9E", "9E"},
                                                                              {"9223372036854775807", "8Ei"}}));
  CHECK(describe_quantity(parse_quantity(written).value_or(0)) == described);
}

TEST_CASE("node constraints read the same from a manifest and from its pod") {
  const auto read = [](std::string_view spec) {
    JsonParser parser;
    return read_node_constraints(std::array{parser.parse(spec)});
  };
  CHECK(
      read(
          R"({"tolerations": [{"effect": "NoSchedule", "key": "a", "value": ""}], "nodeSelector": {"b": "", "a": "1"}})") ==
      read(R"({"nodeSelector": {"a": "1", "b": ""}, "tolerations": [{"key": "a", "effect": "NoSchedule"}]})"));
  CHECK(read(R"({"nodeSelector": {"b": ""}})") == R"({"nodeSelector":{"b":""}})");
}

TEST_CASE("Tekton's default timeout must be a duration") {
  CHECK(parse_config("tektonDefaultTimeout: 90m", "config").tekton_default_timeout == 90min);
  CHECK_THROWS_WITH(parse_config("tektonDefaultTimeout: 90", "config"), Contains("must be a duration"));
}

TEST_CASE("a pod is charged as the scheduler charges it") {
  JsonParser parser;
  const JsonView spec = parser.parse(R"({"overhead": {"cpu": "100m"},
      "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}}, {"resources": {"requests": {"cpu": "4"}}}],
      "containers": [{"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 8, "nvidia.com/gpu": 1}}}]})");
  CHECK(describe(pod_requests(spec)) == "5100m cpu, 1 nvidia.com/gpu");
}

TEST_CASE("stored names never change, fit a label, and lead back to their run") {
  CHECK(object_name("train", "uid", "gang") == "train-gw6b82b3f6060ffc16-8f21cdcbf401");
  const auto name =
      object_name(GENERATE(std::string(63, 'a'), "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q", ""), "uid", "purpose");
  CHECK(name.size() <= 63);
  CHECK(is_dns_subdomain(name));
  CHECK(tag_in(name) == run_tag("uid"));
  CHECK(!tag_in("pod-train-work-1352185064-0123456789abcdef"));
}

TEST_CASE("an annotation beats a label, and other queues' requests are read as ours") {
  JsonParser parser;
  const Settings settings =
      read_settings(parser.parse(R"({"labels": {"gangway.dev/gang": "true", "gangway.dev/skip": ""},
      "annotations": {"gangway.dev/gang": "layer", "kueue.konflux-ci.dev/requests-cpu": "2", "kueue.konflux-ci.dev/requests-arm": "1"}})"));
  CHECK(settings.find(Key::kGang)->value == "layer");
  CHECK(settings.find(Key::kSkip) == nullptr);
  CHECK(settings.find(Key::kRequests)->value == R"({"cpu":"2"})");
  CHECK(settings.find(Key::kSlots)->value == R"({"arm":"1"})");
}

TEST_CASE("every error in a config file is reported with its line") {
  constexpr std::string_view kBad = R"(defaults:
  gangway.dev/gang: maybe
rules:
  - match: {templte: x}
    set: {gangway.dev/slots: {a b: 1}}
allow: [skip, everything]
strict: 3
)";
  CHECK_THROWS_WITH(
      parse_config(kBad, "f"),
      "f:2: defaults.gangway.dev/gang: \"maybe\" is not one of false, true, layer\n"
      "f:4: rules[0].match.templte: unknown key; use one of exit, from, labels, namespace, requests, template\n"
      "f:5: rules[0].set.gangway.dev/slots: \"a b\" is not a resource name\n"
      "f:6: allow[1]: must be skip, protect or keep-place\n"
      "f:7: strict: must be true or false");
  CHECK(parse_config("# nothing\n", "f").helper_limit == Config().helper_limit);
  CHECK(parse_config("defaults: {gangway.dev/gang: yes, gangway.dev/gang-min: 2}", "f")
            .defaults.find(Key::kGang)
            ->value == "true");
}

TEST_CASE("a rule with an empty value is an error, and never matches everything") {
  const std::string field = GENERATE("namespace", "from", "template", "requests", "labels", "exit");
  CHECK_THROWS_WITH(parse_config("rules: [{match: {" + field + ": }, set: {gangway.dev/skip: 'true'}}]", "f"),
                    Contains("rules[0].match." + field + ": is empty"));
  CHECK_THROWS_WITH(parse_config("rules: [{match: {" + field + ": ''}, set: {gangway.dev/skip: 'true'}}]", "f"),
                    Contains("rules[0].match." + field));
}

TEST_CASE("a ledger of version 1 is read whole, and only for its own run") {
  const auto group = object_name("wf", "uid", "second");
  const std::string stored =
      R"({"clocks":{"run":"1970-01-01T00:00:01.000000Z"},"gangs":{"first":{"falseStarts":2,"group":")" + group +
      R"(","notBefore":"1970-01-01T00:00:02.500000Z","round":1,"stopping":"first","why":"w"}},"noted":["n"],)"
      R"("pause":{"now":true,"reason":"r","since":"1970-01-01T00:00:03.000000Z"},"placed":{")" +
      group + R"(":"volcano"},"run":"uid","version":1,"woken":"1970-01-01T00:00:04.000000Z"})";
  const Ledger ledger{.pause = Pause{"r", Time(3s), true},
                      .gangs = {{"first", {group, 1, "first", {Cause::kPreempted, "w"}, 2, Time(2500ms)}}},
                      .clocks = {{"run", Time(1s)}},
                      .noted = {"n"},
                      .scheduler_groups = {{group, "volcano"}},
                      .woken = Time(4s)};
  CHECK(read_ledger(stored, "uid") == ledger);
  // It is written as it was, with the cause of the stop beside its message.
  std::string written = stored;
  written.insert(written.find(R"("falseStarts")"), R"("again":false,"cause":"Preempted",)");
  CHECK(write_ledger(ledger, "uid") == written);
  CHECK(read_ledger(stored, "resubmitted") == Ledger());
  CHECK(read_ledger("{broken", "uid") == Ledger());
  CHECK(read_ledger(R"({"run":"uid","gangs":{"a":{"group":"another-runs"}},"placed":{"theirs":"volcano"}})", "uid") ==
        Ledger());
}

}  // namespace
}  // namespace gangway
