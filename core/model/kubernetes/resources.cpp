#include "core/model/kubernetes/resources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/model/kubernetes/containers.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

struct Suffix {
  std::string_view text;
  int decimal;
  int binary;
};
constexpr std::array<Suffix, 16> kSuffixes{{{"Ei", 0, 60},
                                            {"Pi", 0, 50},
                                            {"Ti", 0, 40},
                                            {"Gi", 0, 30},
                                            {"Mi", 0, 20},
                                            {"Ki", 0, 10},
                                            {"E", 18, 0},
                                            {"P", 15, 0},
                                            {"T", 12, 0},
                                            {"G", 9, 0},
                                            {"M", 6, 0},
                                            {"k", 3, 0},
                                            {"", 0, 0},
                                            {"m", -3, 0},
                                            {"u", -6, 0},
                                            {"n", -9, 0}}};

std::optional<Suffix> read_suffix(std::string_view text) {
  if (const auto* known = std::ranges::find(kSuffixes, text, &Suffix::text); known != kSuffixes.end()) return *known;
  if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
  const auto exponent = parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent) return std::nullopt;
  return Suffix{text, static_cast<int>(std::clamp<std::int64_t>(*exponent, -99, 99)), 0};
}

// The API server gives these to every pod, so they tell no two shapes apart.
bool is_default_toleration(JsonView toleration) {
  const auto key = toleration["key"].str();
  return key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable";
}

// A manifest and the pod that is made from it order their keys differently, and the pod leaves out what is empty.
std::string canonical(JsonView value, bool keeps_empty_text = true) {
  if (!value.is_array() && !value.is_object()) return value.dump();
  std::vector<std::string> entries;
  for (const JsonView item : value.items()) entries.push_back(canonical(item));
  if (value.is_array()) return fmt::format("[{}]", fmt::join(entries, ","));
  for (const auto [key, member] : value.members()) {
    const bool empty = member.is_array() ? member.size() == 0 : member.text().empty() && !keeps_empty_text;
    if (member && !empty) entries.push_back(to_text(key) + ":" + canonical(member));
  }
  std::ranges::sort(entries);
  return fmt::format("{{{}}}", fmt::join(entries, ","));
}

std::string placement_field(JsonView spec, std::string_view field) {
  const JsonView value = spec[field];
  if (!value.is_array()) return value.size() == 0 ? "" : canonical(value);
  std::vector<std::string> kept;
  for (const JsonView toleration : value.items()) {
    if (!is_default_toleration(toleration)) kept.push_back(canonical(toleration, false));
  }
  return kept.empty() ? "" : fmt::format("[{}]", fmt::join(kept, ","));
}

// The suffixes of sizes, the largest first, with what one of each amounts to.
constexpr std::array<std::pair<std::string_view, Amount>, 10> kSizes{{{"Ei", kOne << 60},
                                                                      {"Pi", kOne << 50},
                                                                      {"Ti", kOne << 40},
                                                                      {"T", kOne * 1'000'000'000'000},
                                                                      {"Gi", kOne << 30},
                                                                      {"G", kOne * 1'000'000'000},
                                                                      {"Mi", kOne << 20},
                                                                      {"M", kOne * 1'000'000},
                                                                      {"Ki", kOne << 10},
                                                                      {"k", kOne * 1'000}}};

std::string with_decimals(Amount hundredths, std::string_view suffix) {
  auto text = fmt::format("{}.{:02}", hundredths / 100, hundredths % 100);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text.append(suffix);
}

}  // namespace

std::optional<Amount> parse_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto suffix = read_suffix(text.substr(number.size()));
  const auto points = std::ranges::count(number, '.');
  if (!suffix || points > 1 || std::ssize(number) == points || number.size() > 64) return std::nullopt;

  // 128 bits hold 20 digits, more than Kubernetes keeps, times the largest binary suffix. Further digits only round up.
  __extension__ using Wide = unsigned __int128;
  Wide value = 0;
  int exponent = suffix->decimal + 3;
  bool in_fraction = false;
  bool inexact = false;
  for (const char c : number) {
    if (c == '.') {
      in_fraction = true;
    } else if (value < Wide{10'000'000'000'000'000'000U}) {
      value = value * 10 + static_cast<unsigned>(c - '0');
      exponent -= in_fraction ? 1 : 0;
    } else {
      exponent += in_fraction ? 0 : 1;
      inexact |= c != '0';
    }
  }
  value = (value + (inexact ? 1 : 0)) << suffix->binary;
  for (; exponent < 0; ++exponent) value = (value + 9) / 10;
  for (; exponent > 0 && value < kMostAmount; --exponent) value *= 10;
  return static_cast<Amount>(std::min<Wide>(value, kMostAmount));
}

std::string format_quantity(Amount amount) {
  if (amount % kOne != 0) return fmt::format("{}m", amount);
  const Amount whole = amount / kOne;
  for (const auto& suffix : kSuffixes) {
    // Small round numbers are counts, which read better in full.
    if (whole < 1'000'000 || suffix.text.empty()) break;
    Amount unit = Amount{1} << suffix.binary;
    for (int i = 0; i < suffix.decimal; ++i) unit *= 10;
    const bool rounder_in_decimal = suffix.binary == 10 && whole % 1'000'000 == 0;
    if (whole % unit == 0 && !rounder_in_decimal) return fmt::format("{}{}", whole / unit, suffix.text);
  }
  return fmt::to_string(whole);
}

std::string describe_quantity(Amount amount) {
  constexpr std::size_t kMostDigits = 5;
  auto exact = format_quantity(amount);
  if (amount < 1'000'000 * kOne || exact.find_first_not_of("0123456789") <= kMostDigits) return exact;
  std::string rounded;
  for (const auto& [suffix, unit] : kSizes) {
    if (amount < unit || amount / unit >= 10'000) continue;
    // Kubernetes rounds a fraction of a byte up, so an amount may be that much above what was written.
    const Amount hundredth = unit / 100;
    const Amount rest = amount % hundredth;
    if (rest < kOne) return with_decimals(amount / hundredth, suffix);
    if (rounded.empty() && suffix.ends_with('i')) rounded = with_decimals(amount / hundredth + 1, suffix);
  }
  return rounded.empty() ? exact : rounded;
}

Resources read_resources(JsonView map) {
  Resources resources;
  for (const auto [name, value] : map.members()) {
    if (const Amount amount = parse_quantity(value.text()).value_or(0); amount > 0) resources.emplace(name, amount);
  }
  return resources;
}

Resources check_resources(JsonView map) {
  if (!map.is_object()) throw InputError("must be a map of names to amounts, such as {cpu: 8, example.com/licence: 1}");
  for (const auto [name, value] : map.members()) {
    if (!is_qualified_name(name)) throw InputError(fmt::format("\"{}\" is not a resource name", printable(name, 80)));
    if (!parse_quantity(value.text())) {
      throw InputError(
          fmt::format("{}: \"{}\" is not an amount, such as 2, 500m or 4Gi", name, printable(value.text(), 80)));
    }
  }
  return read_resources(map);
}

Amount amount_of(const Resources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

void add(Resources& sum, const Resources& more, std::int64_t times) {
  if (times <= 0) return;
  for (const auto& [name, amount] : more) {
    Amount& entry = sum[name];
    entry = std::min(kMostAmount, entry + (amount > kMostAmount / times ? kMostAmount : amount * times));
  }
}

void raise(Resources& most, const Resources& other) {
  for (const auto& [name, amount] : other) most[name] = std::max(most[name], amount);
}

Resources excess(const Resources& more, const Resources& less) {
  Resources beyond;
  for (const auto& [name, amount] : more) {
    if (amount > amount_of(less, name)) beyond[name] = amount - amount_of(less, name);
  }
  return beyond;
}

bool fits(const Resources& need, const Resources& room) {
  return std::ranges::all_of(need, [&](const auto& entry) { return entry.second <= amount_of(room, entry.first); });
}

std::string describe(const Resources& resources) {
  std::vector<std::string> parts;
  parts.reserve(resources.size());
  for (const auto& [name, amount] : resources) parts.push_back(describe_quantity(amount) + " " + name);
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

Resources container_requests(JsonView resources) {
  Requirements written;
  written.merge(resources);
  return written.effective();
}

Resources pod_requests(JsonView spec) { return total_requests(read_pod_resources(spec)); }

std::string read_node_constraints(std::span<const JsonView> specs) {
  std::string fields;
  for (const std::string_view field : {"affinity", "nodeSelector", "tolerations"}) {
    for (const JsonView spec : specs) {
      const std::string value = placement_field(spec, field);
      if (value.empty()) continue;
      fields += fmt::format(R"({}"{}":{})", fields.empty() ? "{" : ",", field, value);
      break;
    }
  }
  // Every cached pod keeps this, and appending would double its capacity.
  return fields.empty() ? fields : fmt::format("{}}}", fields);
}

bool has_topology_request(JsonView annotations) {
  constexpr std::array<std::string_view, 5> kKeys{
      "kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology",
      "kueue.x-k8s.io/podset-unconstrained-topology", "kueue.x-k8s.io/podset-slice-required-topology",
      "kueue.x-k8s.io/podset-slice-required-topology-constraints"};
  for (const auto& [key, value] : annotations.members()) {
    if (std::ranges::count(kKeys, key) > 0 && value) return true;
  }
  return false;
}

Resources total(std::span<const PodSet> sets) {
  Resources sum;
  for (const auto& set : sets) add(sum, set.shape.requests, set.count);
  return sum;
}

}  // namespace gangway
