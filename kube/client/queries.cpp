#include "kube/client/queries.h"

namespace gangway::kube {
namespace {

constexpr int kMaxRestarts = 3;

}  // namespace

Task<Listing> list(Client client, Resource resource, ListOptions selection) {
  Listing listing;
  std::string token;
  for (int restarts = 0;;) {
    Response response = co_await client.send(list_page(resource, selection, token));
    const JsonView page = parse_leniently(listing.pages.emplace_back(), response.body);
    if (response.ok() && !page["metadata"].is_object())
      response = {.body = "the answer is not a list of " + resource.name()};
    if (!response.ok()) {
      listing = Listing();
      token.clear();
      if (response.status == kGone && ++restarts <= kMaxRestarts) continue;
      listing.response = std::move(response);
      co_return listing;
    }
    for (const JsonView item : page["items"].items()) listing.items.push_back(item);
    listing.response.status = response.status;
    token = page["metadata"]["continue"].str();
    if (token.empty()) co_return listing;
  }
}

Task<Discovery> discover(Client client, std::string group, std::string plural, std::vector<std::string> versions) {
  Discovery found;
  JsonParser parser;
  Resource resource{.group = std::move(group), .plural = std::move(plural)};
  if (versions.empty() && resource.group.empty()) versions.emplace_back("v1");
  if (versions.empty()) {
    std::string path = resource.api_path();
    path.pop_back();  // the slash before the version
    const Response response = co_await client.send(get(path));
    if (!response.ok() && response.status != kNotFound) found.failure = response;
    for (const JsonView each : parser.try_parse(response.body)["versions"].items()) {
      versions.push_back(each["version"].text());
    }
  }
  for (const auto& version : versions) {
    resource.version = version;
    const Response response = co_await client.send(get(resource.api_path()));
    if (!response.ok() && response.status != kNotFound) {
      found.failure = response;
      break;
    }
    for (const JsonView each : parser.try_parse(response.body)["resources"].items()) {
      if (each["name"].str() != resource.plural) continue;
      resource.namespaced = each["namespaced"].is_true();
      found.resource = resource;
      co_return found;
    }
  }
  co_return found;
}

}  // namespace gangway::kube
