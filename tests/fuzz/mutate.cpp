#include <nlohmann/json.hpp>

#include <random>

#include "core/base/json_patch.h"
#include "core/model/settings/settings.h"
#include "tests/fuzz/targets.h"

namespace gangway::fuzz {
namespace {

using nlohmann::json;
using Random = std::mt19937;

constexpr int kDeepest = 50;

const json& values() {
  static const json all = json::parse(R"json([
    null, true, false, 0, 1, 3, -1, 2147483647, 9223372036854775807, -9223372036854775808, 1.5, [], {}, [1, "a", {}],
    "", "0", "2", "-1", "2147483648", "9223372036854775807", "-9223372036854775808", "true", "false", "1e99", "20s",
    "2500000h", "layer", "reserve", "run", "stop", "retry", "protect", "kubernetes", "{cpu: 2}", "{a.b/c: 8Ei}",
    "[1, 2]", "{{item}}", "{{inputs.parameters.n}}", "{{=1 + 1}}", "$(params.n[*])", "a/~b", "(0:x)", "\u65e5\n",
    "Pending", "Running", "Succeeded", "Failed", "Skipped", "Retry", "TaskGroup", "main", "work",
    "9999-12-31T23:59:59Z"])json");
  return all;
}

const json& keys() {
  static const json all = json::parse(R"json([
    "withItems", "withParam", "when", "depends", "parallelism", "daemon", "suspend", "shutdown", "onExit", "count",
    "start", "end", "limit", "timeout", "activeDeadlineSeconds", "deletionTimestamp", "nodeName", "retries",
    "labels", "annotations", "template", "inline", "retryStrategy", "memoize", "gangway.dev/held"])json");
  return all;
}

template <class Items>
auto& pick(Items& items, Random& random) {
  return items[random() % items.size()];
}

void collect(json& value, std::vector<json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (json& child : value) collect(child, all);
}

std::string mutate_bytes(std::string text, Random& random) {
  const std::size_t at = random() % (text.size() + 1);
  const std::size_t length = 1 + random() % 8;
  switch (random() % 4) {
    case 0:
      return text.erase(at, length);
    case 1:
      return text.replace(at, 1, 1, static_cast<char>(random()));
    case 2:
      return text.insert(at, text.substr(random() % (text.size() + 1), length));
    default:
      const json& word = pick(values(), random);
      return text.insert(at, word.is_string() ? word.get<std::string>() : word.dump());
  }
}

void mutate_tree(json& root, Random& random) {
  std::vector<json*> all;
  collect(root, all);
  json& chosen = *pick(all, random);
  const json other = random() % 3 == 0 ? *pick(all, random) : pick(values(), random);
  const auto way = random() % 4;
  if (way == 0 || !(chosen.is_structured() || chosen.is_string())) {
    chosen = other;
  } else if (chosen.is_string()) {
    chosen = mutate_bytes(chosen.get<std::string>(), random);
  } else if (way == 1 && !chosen.empty()) {
    chosen.erase(std::next(chosen.begin(), static_cast<std::ptrdiff_t>(random() % chosen.size())));
  } else if (chosen.is_array()) {
    chosen.push_back(chosen.empty() ? other : json(pick(chosen, random)));
  } else if (way == 2) {
    chosen[pick(keys(), random).get<std::string>()] = other;
  } else {
    const json setting{{key_name(static_cast<Key>(random() % kKeyCount)), other}};
    chosen.merge_patch({{"metadata", {{"annotations", setting}}}});
  }
}

}  // namespace

std::string mutate(std::string_view input, std::uint32_t seed) {
  Random random(seed);
  json tree = json::parse(
      input, [](int depth, json::parse_event_t, json&) { return depth < kDeepest; }, false);
  if (!tree.is_structured()) return mutate_bytes(std::string(input), random);
  mutate_tree(tree, random);
  return to_text(tree);
}

}  // namespace gangway::fuzz
