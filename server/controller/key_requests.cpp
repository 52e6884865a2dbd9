#include "server/controller/key_requests.h"

#include "core/model/stored/names.h"
#include "kube/client/alarm.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

const kube::Resource kLeases{"coordination.k8s.io", "v1", "leases"};

// A run that the API server has listed may be deleted before a watch shows it. After this long, it is listed again.
constexpr Duration kNewcomerOverdue = 2s;

kube::Request list_whole(const kube::Resource& resource, kube::ListOptions options) {
  options.page_size = 0;
  return kube::list_page(resource, options, "");
}

// One overload for each kind of request.
class KeyRequests {
 public:
  KeyRequests(Environment& environment, const Cache& cache)
      : environment_(environment), cache_(cache), own_namespace_(environment.own_namespace()) {}

  kube::Task<CoordinatorAnswer> operator()(const request::ListLeases& /*request*/) const {
    const kube::Request list = list_whole(kLeases, {.ns = own_namespace_, .labels = std::string(mark::kKeyOf)});
    const kube::Response response = co_await environment_.send(list);
    if (!response.ok()) co_return CoordinatorAnswer{response.message()};
    CoordinatorAnswer answer;
    JsonParser parser;
    for (const JsonView lease : kube::parse_leniently(parser, response.body)["items"].items())
      answer.leases.emplace(lease["metadata"]["name"].text(), keys::read_lease(lease));
    co_return answer;
  }

  kube::Task<CoordinatorAnswer> operator()(const request::ReadLease& request) const {
    const kube::Request read = kube::get(kLeases.object(own_namespace_, request.key));
    const kube::Response response = co_await environment_.send(read);
    if (response.status == kube::kNotFound) co_return CoordinatorAnswer();
    co_return lease_in(response, request.key);
  }

  kube::Task<CoordinatorAnswer> operator()(const request::WriteLease& request) const {
    const auto& [record, text, version] = request.change;
    const std::string path = kLeases.object(own_namespace_, request.key);
    kube::Request write = kube::remove_at_version(path, version);
    if (record) {
      std::string body = keys::write_lease(request.key, text, {*record, version});
      write = version.empty() ? kube::post(kLeases.collection(own_namespace_), std::move(body))
                              : kube::put(path, std::move(body));
    }
    const kube::Response response = co_await environment_.send(write);
    if (response.ok() && !request.change.record) co_return CoordinatorAnswer();
    co_return lease_in(response, request.key);
  }

  kube::Task<CoordinatorAnswer> operator()(const request::AwaitNewcomers& request) const {
    const kube::ListOptions newcomers{.ns = request.ns, .labels = std::string(mark::kNewcomer), .metadata_only = true};
    kube::Alarm alarm(environment_.executor());
    for (const Source& source : sources()) {
      if (source.role != Source::Role::kRun) continue;
      const kube::Request list = list_whole(resource_of(source.api), newcomers);
      const kube::Response response = co_await environment_.send(list);
      if (is_trouble(response)) co_return CoordinatorAnswer{response.message()};
      const Instant overdue = environment_.steady_time() + kNewcomerOverdue;
      JsonParser parser;
      for (const JsonView run : kube::parse_leniently(parser, response.body)["items"].items()) {
        while (!cache_.has_read(source, run) && environment_.steady_time() < overdue) co_await alarm.sleep(20ms);
        if (!cache_.has_read(source, run))
          co_return CoordinatorAnswer{"it has not seen run " + run["metadata"]["name"].text() + " yet"};
      }
    }
    co_return CoordinatorAnswer();
  }

  // A Lease has its holder's name, and not its kind.
  kube::Task<CoordinatorAnswer> operator()(const request::FindRun& request) const {
    const std::string ns = namespace_of(request.run);
    const kube::ListOptions namesakes{.ns = ns, .fields = "metadata.name=" + request.name, .metadata_only = true};
    // The cache leaves out the runs of a namespace that has opted out, so it would never show this run's end.
    const bool is_followed = !cache_.site(ns).ns.is_left_alone();
    for (const Source& source : sources()) {
      if (source.role != Source::Role::kRun || !is_followed) continue;
      const kube::Request list = list_whole(resource_of(source.api), namesakes);
      const kube::Response response = co_await environment_.send(list);
      if (is_trouble(response)) co_return CoordinatorAnswer{response.message()};
      JsonParser parser;
      for (const JsonView run : kube::parse_leniently(parser, response.body)["items"].items()) {
        if (run_key({.ns = ns, .uid = run["metadata"]["uid"].text()}) == request.run) co_return CoordinatorAnswer();
      }
    }
    co_return CoordinatorAnswer{.is_gone = true};
  }

 private:
  // A list of runs gets a 404 where their engine is not installed.
  static bool is_trouble(const kube::Response& list) { return !list.ok() && list.status != kube::kNotFound; }

  static CoordinatorAnswer lease_in(const kube::Response& response, const keys::KeyId& key) {
    if (!response.ok()) return {response.message()};
    JsonParser parser;
    return {.leases = {{key, keys::read_lease(parser.try_parse(response.body))}}};
  }

  Environment& environment_;
  const Cache& cache_;
  std::string own_namespace_;
};

}  // namespace

kube::Task<CoordinatorAnswer> answer_request(Environment& environment, const Cache& cache, CoordinatorRequest request) {
  const KeyRequests requests(environment, cache);
  co_return co_await std::visit(requests, request);
}

}  // namespace gangway::controller
