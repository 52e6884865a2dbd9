#include "core/coordinator/keys/lease.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/model/stored/names.h"

namespace gangway::keys {

// A namespace's name has no dot, so no key's text can lead to another namespace's Lease.
KeyId key_id(std::string_view ns, bool of_run, std::string_view text) {
  return fmt::format("{}.{}-{}", ns, of_run ? "run" : "template", fingerprint(text));
}

std::string namespace_of_key(const KeyId& key) { return key.substr(0, key.find('.')); }

bool is_of_run(const KeyId& key) { return key.find(".run-") != std::string::npos; }

Lease read_lease(JsonView object) {
  JsonParser parser;
  const JsonView stored = parser.try_parse(object["metadata"]["annotations"][mark::kHolders].str());
  Lease lease{.version = object["metadata"]["resourceVersion"].text()};
  for (const JsonView holder : stored["holders"].items()) {
    const auto limit = std::clamp<std::int64_t>(holder["limit"].integer().value_or(1), 1, INT32_MAX);
    if (!holder["run"].str().empty())
      lease.record.holders.push_back(
          {holder["run"].text(), holder["name"].text(), holder["path"].text(), static_cast<int>(limit)});
  }
  const JsonView newest = stored["newest"];
  if (const auto at = parse_time(newest["submitted"].str()))
    lease.record.newest = {*at, newest["run"].text(), newest["name"].text()};
  return lease;
}

std::string write_lease(const KeyId& key, std::string_view text, const Lease& lease) {
  using nlohmann::json;
  json stored{{"version", 1}, {"holders", json::array()}};
  for (const auto& [run, name, path, limit] : lease.record.holders)
    stored["holders"].push_back({{"run", run}, {"name", name}, {"path", path}, {"limit", limit}});
  if (const auto& newest = lease.record.newest)
    stored["newest"] = {{"submitted", format_micro_time(newest->at)}, {"run", newest->run}, {"name", newest->name}};
  json metadata{{"name", key}};
  metadata["labels"][mark::kKeyOf] = namespace_of_key(key);
  metadata["annotations"][mark::kHolders] = to_text(stored);
  if (!text.empty()) metadata["annotations"][key_name(Key::kConcurrencyKey)] = printable(text);
  if (!lease.version.empty()) metadata["resourceVersion"] = lease.version;
  return to_text({{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}, {"metadata", std::move(metadata)}});
}

}  // namespace gangway::keys
