#include "certs/objects.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/text.h"
#include "kube/client/endpoint.h"

namespace gangway::certs {
namespace {

constexpr std::string_view kFormat = "1";

std::string decoded(JsonView value) { return base64_decode(value.str()).value_or(""); }

std::optional<Authority> read_authority(JsonView data) {
  try {
    Authority authority{.current = read_key_pair(decoded(data["ca.crt"]), decoded(data["ca.key"])),
                        .since = parse_time(decoded(data["since"]))};
    if (data["next.crt"]) {
      authority.next = read_key_pair(decoded(data["next.crt"]), decoded(data["next.key"]));
    } else if (data["previous.crt"]) {
      authority.previous = read_certificate(decoded(data["previous.crt"]));
    }
    return authority;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

CaSecret CaSecret::read(JsonView secret) {
  if (const auto format = decoded(secret["data"]["format"]); !format.empty() && format != kFormat) {
    throw InputError(
        fmt::format("the Secret {} has format \"{}\", and this version reads only format {}; delete it to start afresh",
                    secret["metadata"]["name"].str(), printable(format, 20), kFormat));
  }
  return {.json = secret.dump(),
          .authority = read_authority(secret["data"]),
          .rotation_requested = secret["metadata"]["annotations"][kRotateAnnotation].is_string()};
}

std::string CaSecret::with(const std::string& name, const Authority& changed, bool request_met) const {
  nlohmann::json secret{{"apiVersion", "v1"},
                        {"kind", "Secret"},
                        {"metadata", {{"name", name}, {"labels", {{"app.kubernetes.io/managed-by", "gangway"}}}}}};
  if (!json.empty()) secret = nlohmann::json::parse(json);
  if (rotation_requested && request_met) secret["metadata"]["annotations"].erase(std::string(kRotateAnnotation));
  auto& data = secret["data"] = nlohmann::json::object();
  data["format"] = base64_encode(kFormat);
  data["ca.crt"] = base64_encode(changed.current.certificate.pem);
  data["ca.key"] = base64_encode(changed.current.key_pem);
  if (changed.next) {
    data["next.crt"] = base64_encode(changed.next->certificate.pem);
    data["next.key"] = base64_encode(changed.next->key_pem);
  }
  if (changed.previous) data["previous.crt"] = base64_encode(changed.previous->pem);
  if (changed.since) data["since"] = base64_encode(format_micro_time(*changed.since));
  return secret.dump();
}

WebhookConfiguration WebhookConfiguration::read(JsonView configuration) {
  WebhookConfiguration found{.resource_version = configuration["metadata"]["resourceVersion"].text()};
  for (const JsonView webhook : configuration["webhooks"].items()) {
    const JsonView client = webhook["clientConfig"];
    found.webhooks.push_back({.name = webhook["name"].text(), .bundle = decoded(client["caBundle"])});
    if (const auto url = kube::Endpoint::parse(client["url"].str())) found.url_hosts.insert(url->host);
  }
  return found;
}

bool WebhookConfiguration::holds(std::string_view bundle) const {
  return std::ranges::all_of(webhooks, [&](const Webhook& each) { return each.bundle == bundle; });
}

bool WebhookConfiguration::trusts(const Certificate& leaf, Time now) const {
  return std::ranges::all_of(webhooks,
                             [&](const Webhook& each) { return verifies(leaf, each.bundle, url_hosts, now); });
}

std::string WebhookConfiguration::patch_for(std::string_view bundle) const {
  nlohmann::json patch{{"metadata", {{"resourceVersion", resource_version}}}};
  for (const Webhook& each : webhooks) {
    patch["webhooks"].push_back({{"name", each.name}, {"clientConfig", {{"caBundle", base64_encode(bundle)}}}});
  }
  return patch.dump();
}

}  // namespace gangway::certs
