#include "cli/session.h"

#include <fmt/format.h>

#include <deque>
#include <set>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "cli/terminal.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/queries.h"

namespace gangway::cli {
namespace {

template <class Value>
kube::Task<> store(kube::Task<Value> task, std::optional<Value>& result) {
  result = co_await std::move(task);
}

}  // namespace

struct Session::State {
  explicit State(kube::Credentials credentials) : client(io.get_executor(), std::move(credentials)) {}

  template <class Value>
  Value finish(kube::Task<Value> task) {
    std::optional<Value> result;
    kube::spawn(io.get_executor(), store(std::move(task), result));
    io.restart();
    while (!result && io.run_one() > 0) continue;
    return std::move(result.value());
  }

  boost::asio::io_context io;
  kube::Client client;
  std::deque<JsonParser> documents;
  std::set<std::string> warnings;
};

Session::Session(const Flags& flags) : state_(std::make_unique<State>(kube::find_credentials(flags.credentials))) {
  log::set_level(log::Level::kError);
  const kube::Credentials& credentials = state_->client.credentials();
  if (!flags.all_namespaces) ns_ = flags.ns.empty() ? credentials.default_namespace : flags.ns;
  if (const auto response = send(kube::get("/api")); response.status == 0 || response.status == kube::kUnauthorized)
    throw InputError(fmt::format("cannot use the cluster at {}: {}", credentials.server, response.message()));
}

Session::~Session() = default;

kube::Response Session::send(kube::Request request) {
  const bool is_write = request.method != "GET" && request.path.find("dryRun=") == std::string::npos;
  kube::Response response = state_->finish(state_->client.send(std::move(request)));
  for (const std::string& warning : response.warnings) {
    if (is_write && state_->warnings.insert(warning).second) complain("warning: " + printable(warning));
  }
  return response;
}

JsonView Session::parse(const kube::Response& response) {
  return response.ok() ? kube::parse_leniently(state_->documents.emplace_back(), response.body) : JsonView();
}

Objects Session::list(const kube::Resource& resource, const kube::ListOptions& selection) {
  kube::Listing listing = state_->finish(kube::list(state_->client, resource, selection));
  if (listing.response.status == kube::kNotFound) return {.served = false};
  if (!listing.response.ok()) return {.failure = listing.response.message()};
  for (JsonParser& page : listing.pages) state_->documents.push_back(std::move(page));
  return {std::move(listing.items)};
}

std::optional<kube::Resource> Session::discover(const std::string& group, const std::string& plural) {
  return state_->finish(kube::discover(state_->client, group, plural)).resource;
}

const kube::Client& Session::client() const { return state_->client; }

void Session::wait_until(const std::function<bool()>& holds) {
  state_->io.restart();
  while (!holds() && state_->io.run_one() > 0) continue;
}

void Session::pass(Duration duration) {
  // With no informer there is no work, and run_for would return at once.
  const auto keep_running = boost::asio::make_work_guard(state_->io);
  state_->io.restart();
  state_->io.run_for(duration);
}

}  // namespace gangway::cli
