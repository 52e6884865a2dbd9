// Targets for plain text and bytes: names, quantities, compressed status, settings and the config file.
#include <algorithm>
#include <optional>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/engines/argo/compression.h"
#include "core/engines/argo/node_name.h"
#include "core/engines/tekton/names.h"
#include "core/model/run/run.h"
#include "core/model/settings/config.h"
#include "core/model/settings/table.h"
#include "core/model/stored/ledger.h"
#include "core/model/stored/names.h"
#include "tests/fuzz/targets.h"

namespace gangway::fuzz {
namespace {

// nullopt if the input is refused, which must be with a reason.
template <class Read>
auto unless_refused(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const InputError& error) {
    require(*error.what() != '\0', "a refusal names its cause");
    return std::nullopt;
  }
}

void check_names(std::string_view input) {
  const auto name = argo::parse_node_name(input, "");
  const auto again = argo::parse_node_name(name.key, "");
  require(again.key == name.key && again.path == name.path, "a node's key stands for the same step as its name");
  require(last_index(name.path).value_or(0) >= 0, "no index wraps around");
  require(name.path.starts_with(fill_indexes(input, name.path)), "a filled pattern is the beginning of its path");

  std::string item(input);
  std::erase_if(item, [](char c) { return c == '(' || c == ')'; });
  const auto retried = argo::parse_node_name("wf[0].work(7:" + item + ")(1)", "wf");
  require(retried.path == "/[0].work(7)" && !retried.first_attempt, "an item's text does not change its step");

  require(tekton::pod_name(input, 1).size() <= 63, "a Tekton pod's name fits");
  const tekton::Item which = tekton::matrix_item(input, "run", "task");
  require(!std::holds_alternative<int>(which) || std::get<int>(which) >= 0, "a matrix index is not negative");
  if (!is_dns_subdomain(input)) return;
  const std::string made = object_name(input, "uid", "purpose");
  require(made.size() <= 63 && is_dns_subdomain(made), "a run's objects have valid names");
  require(tag_in(made) == run_tag("uid"), "an object's name leads back to its run");
}

void check_quantities(std::string_view input) {
  if (const auto amount = parse_quantity(input)) {
    require(*amount >= 0 && *amount <= kMostAmount, "an amount is in range");
    require(parse_quantity(format_quantity(*amount)) == amount, "a quantity survives being written");
  }
  if (const auto duration = parse_duration(input)) {
    require(*duration >= Duration::zero(), "a duration is not negative");
    require(parse_duration(std::string(input) + "1ms").value_or(Duration::max()) >= *duration, "durations add up");
    require(!format_duration(*duration).empty(), "a duration can be shown");
  }
  if (const auto time = parse_time(input))
    require(parse_time(format_micro_time(*time)) == time, "a time survives being written");
}

void check_compressed(std::string_view input) {
  constexpr std::size_t kMost = 100'000;
  for (const auto& packed : {base64_encode(input), std::string(input)}) {
    const auto text = unless_refused([&] { return argo::unpack(packed, kMost); });
    require(text.value_or("").size() <= kMost, "unpacking keeps to its limit");
  }
  require(argo::unpack(argo::pack(input)) == input, "packing loses nothing");
}

Seeds compressed_seeds() {
  using namespace std::string_literals;
  const auto status = read_file("tests/samples/argo-workflow-finished.json", kMaxYamlBytes);
  // The last two are `{}` in zstd and in brotli.
  return {base64_decode(argo::pack(status)).value_or(""), argo::pack("{}"), "\x28\xb5\x2f\xfd\x20\x02\x11\x00\x00{}"s,
          "\x8b\x00\x80{}\x03"s};
}

void check_settings(std::string_view input) {
  for (std::size_t key = 0; key < kKeyCount; ++key) {
    const auto policy = unless_refused([&] {
      Policy changed;
      apply(static_cast<Key>(key), input, changed);
      return changed;
    });
    if (!policy) continue;
    require(is_dns_subdomain(policy->queue), "a queue has a valid name");
    require(std::min({policy->gang_size.value_or(1), policy->gang_min.value_or(1),
                      policy->max_exec_seconds.value_or(1)}) > 0,
            "counts are positive");
    require(std::ranges::all_of(policy->slots, [](const auto& slot) { return is_qualified_name(slot.first); }),
            "slots have valid names");
  }
  JsonParser parser;
  const Settings settings = read_settings(parser.try_parse(input));
  require(std::ranges::all_of(settings, [&](const Setting& each) { return settings.find(each.key) == &each; }),
          "no key is set twice");

  const std::string written = write_ledger(read_ledger(input, "uid"), "uid");
  require(write_ledger(read_ledger(written, "uid"), "uid") == written, "a ledger survives being written");
  require(read_ledger(written, "another") == Ledger(), "a copied ledger is empty");
}

Seeds settings_seeds() {
  const std::string group = object_name("run", "uid", "gang");
  const Ledger ledger{.pause = Pause{"by hand", Time(), true},
                      .gangs = {{group, {group, 1, group, {Cause::kPreempted, "preempted", true}, 2, Time()}}},
                      .clocks = {{"/", Time()}},
                      .noted = {"pod"},
                      .scheduler_groups = {{group, "volcano"}},
                      .woken = Time()};
  return {write_ledger(ledger, "uid"),
          R"({"labels":{"gangway.dev/gang":"true"},"annotations":{"gangway.dev/gang":"layer","a.b/c":"1"}})",
          "{cpu: 8, nvidia.com/gpu: 2}",
          "example.com/deploy: 1\n",
          "reserve",
          "true",
          "1h30m",
          "12"};
}

void check_config(std::string_view input) {
  const auto documents = unless_refused([&] { return read_yaml(input); });
  for (const YamlDocument& document : documents.value_or(std::vector<YamlDocument>())) {
    JsonParser parser;
    require(unless_refused([&] { return parser.parse(document.json); }).has_value(), "YAML becomes valid JSON");
    require(document.lines.contains(""), "a document has a line");
  }
  const auto config = unless_refused([&] { return parse_config(input, "config"); });
  if (!config) return;
  require(documents.has_value(), "a config file is YAML");
  for (const Setting& setting : config->defaults) {
    Policy policy;
    require(unless_refused([&] { return apply(setting.key, setting.value.value_or(""), policy), true; }).has_value(),
            "an accepted default is a valid setting");
  }
}

Seeds config_seeds() {
  const auto config = read_file("tests/fuzz/seeds/config.yaml", kMaxYamlBytes);
  return {
      config, read_yaml(config).at(0).json, read_file("examples/slots.yaml", kMaxYamlBytes),
      "\xef\xbb\xbf- &a {b: 0x1f, c: [no, 1_0.5e+3, !!str 1]}\r\n- {<<: *a, d: \"\\u00e9\"}\r\n---\n? e\n: |\n  f\n"};
}

}  // namespace

const Target kNames{"names", check_names, [] {
                      return Seeds{"wf(0)[1].train(2:some.text)(1)", "wf.onExit[0].a(*)", "run-task-12",
                                   "a-name.that-is-longer-than-any-object-may-be-once-it-has-a-suffix"};
                    }};
const Target kQuantities{"quantities", check_quantities, [] {
                           return Seeds{"500m", "1.5Gi", "+1e3", "1h30m", "1.5s", "2026-01-02T03:04:05.678+01:00"};
                         }};
const Target kCompressed{"compressed", check_compressed, compressed_seeds};
const Target kSettings{"settings", check_settings, settings_seeds};
const Target kConfig{"config", check_config, config_seeds};

}  // namespace gangway::fuzz
