#include "kube/client/keyring.h"

#include <algorithm>

#include "core/base/file.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/exec_plugin.h"

namespace gangway::kube {
namespace {

constexpr auto kRereadAfter = std::chrono::minutes(1);  // as client-go; the shortest token lives ten minutes

std::string checked_token(std::string_view text) {
  const auto token = trim(text);
  if (std::ranges::any_of(token, [](unsigned char c) { return c < ' '; })) {
    throw InputError("the bearer token holds a control character");
  }
  return std::string(token);
}

std::string read_some(const std::filesystem::path& file) {
  std::string content = read_file(file, kMaxCredentialBytes);
  if (trim(content).empty()) throw InputError(printable(file.native()) + " is empty");
  return content;
}

}  // namespace

Keyring::Keyring(Credentials credentials)
    : credentials_(std::move(credentials)),
      keys_{.tls = {credentials_.ca_pem, credentials_.certificate_pem, credentials_.key_pem},
            .token = checked_token(credentials_.token)} {
  read_files();
}

void Keyring::read_files() {
  if (!credentials_.token_file.empty()) keys_.token = checked_token(read_some(credentials_.token_file));
  if (!credentials_.ca_file.empty()) keys_.tls.ca_pem = read_some(credentials_.ca_file);
}

const Keys& Keyring::keys(Time now) {
  if (now < good_until_) return keys_;
  try {
    read_files();
  } catch (const InputError& error) {
    log::warning("keeping the last credentials", {{"problem", error.what()}});
  }
  if (!credentials_.exec) {
    good_until_ = now + kRereadAfter;
    return keys_;
  }
  ExecCredential answer = run_plugin(*credentials_.exec);
  keys_.token = checked_token(answer.token);
  keys_.tls.certificate_pem = std::move(answer.certificate_pem);
  keys_.tls.key_pem = std::move(answer.key_pem);
  good_until_ = answer.expiry.value_or(Time::max());
  return keys_;
}

bool Keyring::renew(const Keys& used, Time now) {
  if (used == keys_) good_until_ = Time::min();
  return keys(now) != used;
}

}  // namespace gangway::kube
