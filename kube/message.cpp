#include "kube/message.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"

namespace gangway::kube {
namespace {

Request select(const Resource& resource, const Selection& selection, std::string_view metadata_kind) {
  Request request = get(with_query(with_query(resource.collection(selection.ns), "labelSelector", selection.labels),
                                   "fieldSelector", selection.fields));
  if (selection.metadata_only) {
    request.accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", metadata_kind);
  }
  return request;
}

// Takes a string, a number or else one character off the front of `json`.
std::string_view take_token(std::string_view& json) {
  std::size_t length = 1;
  if (json[0] == '"') {
    while (length < json.size() && json[length] != '"') length += json[length] == '\\' ? 2 : 1;
    ++length;
  } else {
    length = std::max(length, json.find_first_not_of("-+.eE0123456789"));
  }
  const auto token = json.substr(0, length);
  json.remove_prefix(token.size());
  return token;
}

std::string within_limits(std::string_view json) {
  constexpr std::size_t kDeepest = JsonParser::kMaxDepth - 2;
  constexpr std::size_t kSafeDigits = 18;
  std::string out;
  std::size_t depth = 0;
  while (!json.empty()) {
    const auto token = take_token(json);
    if ((token == "[" || token == "{") && ++depth == kDeepest + 1) out += "null";
    if (depth <= kDeepest) {
      out += token;
      const bool is_integer = token.find_first_not_of("-0123456789") == std::string_view::npos;
      if (is_integer && token.size() > kSafeDigits && !parse_integer(token)) out += ".0";
    }
    if ((token == "]" || token == "}") && depth > 0) --depth;
  }
  return out;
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

Request list_page(const Resource& resource, const Selection& selection, std::string_view continue_token) {
  Request request = select(resource, selection, "PartialObjectMetadataList");
  request.path =
      with_query(with_query(request.path, "limit", std::to_string(selection.page_size)), "continue", continue_token);
  request.timeout = std::chrono::seconds(65);  // the server's own limit is 60 s
  return request;
}

Request watch_from(const Resource& resource, const Selection& selection, std::string_view resource_version,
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
  return strict ? strict : parser.try_parse(within_limits(text));
}

}  // namespace gangway::kube
