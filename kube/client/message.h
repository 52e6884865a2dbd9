// Requests to the API server and its answers, as plain values.
#pragma once

#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/base/time.h"
#include "kube/client/resource.h"

namespace gangway::kube {

struct Request {
  std::string method = "GET";
  std::string path;  // with its query
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json";
  // Counts from the request's turn, and covers its retries.
  Duration timeout = std::chrono::seconds(30);
  // Does not wait its turn behind other requests. For the few that must not starve, such as renewing a Lease.
  bool urgent = false;
};

enum class Patch { kJson, kMerge, kStrategicMerge };

Request get(std::string path);
Request post(std::string path, std::string body);
Request put(std::string path, std::string body);
Request patch(std::string path, Patch type, std::string body);
// With a `uid`, another object that took the name is left alone (409).
Request remove(std::string path, std::string_view uid = {});
// The object is left alone (409) unless it has that resourceVersion.
Request remove_at_version(std::string path, std::string_view version);
// With no grace period, so a pod's kubelet need not confirm it.
Request remove_at_once(std::string path, std::string_view uid);
Request list_page(const Resource& resource, const ListOptions& selection, std::string_view continue_token);
Request watch_from(const Resource& resource, const ListOptions& selection, std::string_view resource_version,
                   std::chrono::seconds length);

inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kConflict = 409;
inline constexpr int kGone = 410;
inline constexpr int kInvalid = 422;
inline constexpr int kTooManyRequests = 429;

struct Response {
  int status = 0;    // 0: no answer, and a write may or may not have happened
  std::string body;  // with status 0, what went wrong
  std::vector<std::string> warnings;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  // Why it failed, in one printable line, whether the body is a Status or plain text.
  [[nodiscard]] std::string message() const;
};

// As JsonParser::try_parse, but also reads what the API server stores and simdjson refuses: values nested too deeply
// read as null, and integers past 64 bits as floats. Otherwise one odd object would make a whole list unreadable.
JsonView parse_leniently(JsonParser& parser, std::string_view text);

}  // namespace gangway::kube
