#include "core/engines/tekton/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "core/base/text.h"

namespace gangway::tekton {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kMostIndexDigits = 6;
constexpr std::size_t kBesideHash = kLongestName - 32;

std::string md5(std::string_view text) {
  std::array<unsigned char, 16> digest{};
  // MD5 only shortens names, so it is fetched even where FIPS rules are in force.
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

Item matrix_item(std::string_view task_run, std::string_view pipeline_run, std::string_view task) {
  // A task's own name may end in a number, so the name without an index is ruled out first.
  const std::string plain = child_name(pipeline_run, fmt::format("-{}", task));
  if (task_run == plain) return {};
  // So may the name of an entry, so the index must give the TaskRun's whole name back.
  const auto dash = task_run.rfind('-');
  const auto index = parse_integer(task_run.substr(dash + 1)).value_or(-1);
  // Where a hash would push the index out, Tekton cuts the plain name short enough for the largest index.
  const bool is_cut_short =
      task_run.size() > kLongestName - kMostIndexDigits && plain.starts_with(task_run.substr(0, dash));
  if (index >= 0 && index < INT32_MAX &&
      (is_cut_short || task_run == child_name(pipeline_run, fmt::format("-{}-{}", task, index))))
    return static_cast<int>(index);
  return std::string(task_run);
}

Item included_item(std::string_view pipeline_run, std::string_view task, std::string_view entry) {
  const auto name = child_name(child_name(pipeline_run, fmt::format("-{}", task)), fmt::format("-{}", entry));
  return matrix_item(name, pipeline_run, task);
}

std::string task_path(std::string_view task, const Item& item) {
  if (const auto* index = std::get_if<int>(&item)) return fmt::format("/{}({})", task, *index);
  if (const auto* name = std::get_if<std::string>(&item)) return fmt::format("/{}({})", task, *name);
  return fmt::format("/{}", task);
}

}  // namespace gangway::tekton
