// Questions that take more than one request.
#pragma once

#include <optional>
#include <vector>

#include "kube/client/client.h"

namespace gangway::kube {

struct Listing {
  Response response;  // the last page's status. Unless it is ok(), there are no items; 404: the API is not served
  std::vector<JsonView> items;
  std::vector<JsonParser> pages;  // what the items point into
};

// Every selected object, read in pages. Items of built-in resources have no kind or apiVersion.
Task<Listing> list(Client client, Resource resource, ListOptions selection = {});

struct Discovery {
  std::optional<Resource> resource;  // nothing if no version serves it, or if that could not be found out
  std::optional<Response> failure;   // set in the second case
};

// The first of `versions` in which `group` serves `plural`. With no `versions`, any, in the server's order.
Task<Discovery> discover(Client client, std::string group, std::string plural, std::vector<std::string> versions = {});

}  // namespace gangway::kube
