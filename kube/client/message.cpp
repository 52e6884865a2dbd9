#include "kube/client/message.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_limits.h"
#include "core/base/text.h"

namespace gangway::kube {
namespace {

Request select(const Resource& resource, const ListOptions& selection, std::string_view metadata_kind) {
  Request request = get(with_query(with_query(resource.collection(selection.ns), "labelSelector", selection.labels),
                                   "fieldSelector", selection.fields));
  if (selection.metadata_only) {
    request.accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", metadata_kind);
  }
  return request;
}

}  // namespace

Request get(std::string path) { return {.path = std::move(path)}; }

Request post(std::string path, std::string body) {
  return {.method = "POST", .path = std::move(path), .body = std::move(body)};
}

Request put(std::string path, std::string body) {
  return {.method = "PUT", .path = std::move(path), .body = std::move(body)};
}

Request patch(std::string path, Patch type, std::string body) {
  // Our webhook tells our own writes by this.
  Request request{
      .method = "PATCH", .path = with_query(std::move(path), "fieldManager", "gangway"), .body = std::move(body)};
  switch (type) {
    case Patch::kJson:
      request.content_type = "application/json-patch+json";
      break;
    case Patch::kMerge:
      request.content_type = "application/merge-patch+json";
      break;
    case Patch::kStrategicMerge:
      request.content_type = "application/strategic-merge-patch+json";
      break;
  }
  return request;
}

Request remove(std::string path, std::string_view uid) {
  Request request{.method = "DELETE", .path = std::move(path)};
  if (!uid.empty()) request.body = nlohmann::json{{"preconditions", {{"uid", uid}}}}.dump();
  return request;
}

Request remove_at_version(std::string path, std::string_view version) {
  const nlohmann::json options{{"preconditions", {{"resourceVersion", version}}}};
  return {.method = "DELETE", .path = std::move(path), .body = options.dump()};
}

Request remove_at_once(std::string path, std::string_view uid) {
  const nlohmann::json options{{"gracePeriodSeconds", 0}, {"preconditions", {{"uid", uid}}}};
  return {.method = "DELETE", .path = std::move(path), .body = options.dump()};
}

Request list_page(const Resource& resource, const ListOptions& selection, std::string_view continue_token) {
  Request request = select(resource, selection, "PartialObjectMetadataList");
  request.path =
      with_query(with_query(request.path, "limit", std::to_string(selection.page_size)), "continue", continue_token);
  request.timeout = std::chrono::seconds(65);  // the server's own limit is 60 s
  return request;
}

Request watch_from(const Resource& resource, const ListOptions& selection, std::string_view resource_version,
                   std::chrono::seconds length) {
  Request request = select(resource, selection, "PartialObjectMetadata");
  request.path = with_query(with_query(request.path, "watch", "true"), "resourceVersion", resource_version);
  request.path += fmt::format("&allowWatchBookmarks=true&timeoutSeconds={}", length.count());
  request.timeout = length;
  return request;
}

std::string Response::message() const {
  JsonParser parser;
  std::string_view text = parser.try_parse(body)["message"].str();
  if (text.empty()) text = trim(body);
  if (status == 0) return printable(text);
  return text.empty() ? fmt::format("HTTP {}", status) : fmt::format("{} (HTTP {})", printable(text), status);
}

JsonView parse_leniently(JsonParser& parser, std::string_view text) {
  const JsonView strict = parser.try_parse(text);
  return strict ? strict : parser.try_parse(within_limits(text, JsonParser::kMaxDepth - 2));
}

}  // namespace gangway::kube
