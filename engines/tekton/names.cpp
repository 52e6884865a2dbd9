#include "engines/tekton/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/text.h"

namespace gangway::tekton {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kBesideHash = kLongestName - 32;

std::string md5(std::string_view text) {
  std::array<unsigned char, 16> digest{};
  // It only shortens names, so it is fetched even where FIPS rules are in force.
  EVP_Q_digest(nullptr, "MD5", "-fips", text.data(), text.size(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// `parent` and `suffix` together, with a hash in place of what does not fit.
std::string child_name(std::string_view parent, std::string_view suffix) {
  std::string whole = fmt::format("{}{}", parent, suffix);
  if (whole.size() <= kLongestName) return whole;
  if (suffix.size() < kBesideHash) {
    return fmt::format("{}{}{}", parent.substr(0, kBesideHash - suffix.size()), md5(parent), suffix);
  }
  auto name = fmt::format("{}{}{}", parent.substr(0, kBesideHash), md5(whole), suffix).substr(0, kLongestName);
  return name.erase(name.find_last_not_of("-._") + 1);
}

}  // namespace

std::string pod_name(std::string_view task_run, std::size_t attempt) {
  return child_name(task_run, attempt == 0 ? "-pod" : fmt::format("-pod-retry{}", attempt));
}

std::optional<int> matrix_index(std::string_view task_run, std::string_view pipeline_run, std::string_view task) {
  // A task's own name may end in a number, so the name without an index is ruled out first.
  if (task_run == child_name(pipeline_run, fmt::format("-{}", task))) return std::nullopt;
  const auto index = parse_integer(task_run.substr(task_run.rfind('-') + 1)).value_or(-1);
  if (index < 0 || index >= INT32_MAX) return std::nullopt;
  return static_cast<int>(index);
}

std::string task_path(std::string_view task, std::optional<int> index) {
  return index ? fmt::format("/{}({})", task, *index) : fmt::format("/{}", task);
}

}  // namespace gangway::tekton
