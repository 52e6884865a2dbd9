// A whole day on the test's clock. tests/cluster/test_receipts.py has four minutes of one, with the real neighbours.
#include "server/controller/bookkeeper.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "core/base/yaml.h"
#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/server/controller/replica.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 5s;
constexpr Duration kLeaseLasts = 15s;

// The objects of one namespace, and the replica that watches them.
class DayInCluster {
 public:
  DayInCluster() {
    start_replica();
    put("{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {gangway.dev/enabled: 'true'}}}");
    put(R"({apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: a},
            spec: {clusterQueue: all}})");
    replica_->loop.lead(true);
  }

  void at(Duration when, std::function<void()> event) { script_.emplace(kMidnight + when, std::move(event)); }

  // The run is deleted as soon as it has ended. Its one step is preempted after each of `attempts` but the last.
  void add_run(const std::string& name, Duration submitted, int cpus, const std::vector<Duration>& attempts) {
    at(submitted, [=, this] { put_run(name); });
    Duration start = submitted;
    for (const Duration lasts : attempts) {
      const std::string pod = fmt::format("{}-{}", name, start.count());
      at(start, [=, this] { start_step(name, pod, cpus); });
      at(start + lasts, [=, this] {
        remove("Workload", pod);
        remove("Pod", pod);
      });
      cpu_seconds += cpus * std::chrono::duration<double>(lasts).count();
      start += lasts + 2 * kTick;
    }
    at(start, [=, this] { delete_run(name); });
  }

  // The leader dies without a word, and a new replica takes over once the Lease has run out.
  void kill_leader(Duration when) {
    at(when, [this] { start_replica(); });
    at(when + kLeaseLasts, [this] { replica_->loop.lead(true); });
  }

  // The leader is told to stop, and a new replica takes over at once.
  void replace_leader() {
    kube::spawn(replica_->its_executor, replica_->loop.hand_over());
    replica_->io.restart();
    replica_->io.poll();
    start_replica();
    replica_->loop.lead(true);
  }

  void plan_once() { replica_->take_turn(); }

  void put_run(const std::string& name) {
    put(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Workflow, status: {{phase: Running}},
        metadata: {{name: {0}, namespace: a, uid: {0}, generateName: run-, creationTimestamp: '{1}',
          annotations: {{gangway.dev/submitted: '{1}'}}}},
        spec: {{entrypoint: main, templates: [{{name: main, container: {{}}}}]}}}})",
                    name, format_time(now_)));
  }

  void end_run(const std::string& name) {
    nlohmann::json run = objects_.at({"Workflow", name});
    run["status"] = {{"phase", "Succeeded"}, {"finishedAt", format_time(now_)}};
    store(std::move(run));
  }

  void delete_run(const std::string& name) { remove("Workflow", name); }

  [[nodiscard]] bool has_receipt(const std::string& name) const {
    return objects_.at({"Workflow", name})["metadata"]["annotations"].contains(mark::kUsage);
  }

  UsageTotals play() {
    for (const Time end = script_.rbegin()->first + 5min; now_ < end; now_ += kTick) {
      for (auto [event, last] = script_.equal_range(now_); event != last; ++event) event->second();
      replica_->let_pass(0s);
      replica_->let_pass(kTick);
    }
    const nlohmann::json& queue = objects_.at({"LocalQueue", "default"});
    const auto annotation = queue["metadata"]["annotations"][mark::kDailyUsage].get<std::string>();
    UsageTotals sum;
    for (const auto& [key, totals] : read_usage_record(annotation).totals) sum += totals;
    return sum;
  }

  // What the Workloads hold in all.
  double cpu_seconds = 0;
  int writes_to_record = 0;

 private:
  static constexpr Time kMidnight{std::chrono::days(100)};

  void start_replica() {
    replica_.emplace().wall = now_;
    replica_->api_server = std::bind_front(&DayInCluster::answer, this);
    for (const auto& entry : objects_) replica_->apply(entry.second.dump());
  }

  // The loop has only the LocalQueue and the runs to write to, with merge patches.
  kube::Response answer(const kube::Request& request) {
    const std::string path = request.path.substr(0, request.path.find('?'));
    const bool is_for_queue = path.find("/localqueues/") != std::string::npos;
    const auto stored = objects_.find({is_for_queue ? "LocalQueue" : "Workflow", path.substr(path.rfind('/') + 1)});
    if (stored == objects_.end()) return {200, R"({"metadata": {}})"};
    if (request.method == "PATCH") {
      writes_to_record += is_for_queue ? 1 : 0;
      stored->second.merge_patch(nlohmann::json::parse(request.body));
      store(stored->second);
    }
    return {200, stored->second.dump()};
  }

  void store(nlohmann::json object) {
    object["metadata"]["resourceVersion"] = std::to_string(++version_);
    replica_->apply(object.dump());
    objects_[{object["kind"], object["metadata"]["name"]}] = object;
  }

  void put(const std::string& yaml) { store(nlohmann::json::parse(read_yaml(yaml).at(0).json)); }

  void remove(const std::string& kind, const std::string& name) {
    const nlohmann::json object = objects_.extract({kind, name}).mapped();
    replica_->cache.forget(*find_source(object["apiVersion"].get<std::string>(), kind), "a/" + name);
  }

  void start_step(const std::string& run, const std::string& pod, int cpus) {
    put(fmt::format(R"({{apiVersion: v1, kind: Pod,
        status: {{phase: Running, containerStatuses: [{{name: main, state: {{running: {{startedAt: '{3}'}}}}}}]}},
        metadata: {{name: {1}, namespace: a, uid: {1}, creationTimestamp: '{3}',
          labels: {{gangway.dev/managed: 'true', kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: default,
                    workflows.argoproj.io/workflow: {0}}},
          annotations: {{workflows.argoproj.io/node-name: {0}}},
          ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: {0}, uid: {0}, controller: true}}]}},
        spec: {{nodeName: n, containers: [{{name: main, resources: {{requests: {{cpu: '{2}'}}}}}}]}}}})",
                    run, pod, cpus, format_time(now_)));
    put(fmt::format(R"({{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
        metadata: {{name: {0}, namespace: a, uid: of-{0}, creationTimestamp: '{2}',
          ownerReferences: [{{apiVersion: v1, kind: Pod, name: {0}, uid: {0}, controller: true}}]}},
        spec: {{queueName: default, podSets: [{{name: main, count: 1}}]}},
        status: {{conditions: [{{type: QuotaReserved, status: 'True', lastTransitionTime: '{2}'}},
                               {{type: Admitted, status: 'True', lastTransitionTime: '{2}'}}],
          admission: {{clusterQueue: all,
            podSetAssignments: [{{name: main, flavors: {{cpu: f}}, resourceUsage: {{cpu: '{1}'}}}}]}}}}}})",
                    pod, cpus, format_time(now_)));
  }

  Time now_ = kMidnight;
  std::multimap<Time, std::function<void()>> script_;
  // By kind and name.
  std::map<std::pair<std::string, std::string>, nlohmann::json> objects_;
  std::optional<TestReplica> replica_;
  int version_ = 0;
};

TEST_CASE("a day's usage outlives its runs and three leaders, and counts nothing twice") {
  const int seed = GENERATE(1, 2, 3);
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto up_to = [&](Duration most) -> Duration { return kTick * (1 + random() % (most / kTick)); };
  constexpr int kRuns = 300;
  DayInCluster day;
  for (int number = 0; number < kRuns; ++number) {
    std::vector<Duration> attempts{up_to(number % 2 == 0 ? 2min : 30min)};
    if (number % 5 == 0) attempts.push_back(up_to(30min));
    day.add_run(fmt::format("run-{}", number), up_to(23h), 1 + number % 8, attempts);
  }
  for (int third = 0; third < 3; ++third) day.kill_leader(third * 7h + 1h + up_to(6h));

  UsageTotals sum = day.play();
  const double counted = sum.cost.held["cpu"];
  CAPTURE(counted, day.cpu_seconds, sum.runs);
  CHECK(counted >= 0.98 * day.cpu_seconds);
  CHECK(counted <= day.cpu_seconds + 1);
  CHECK(sum.runs >= 0.98 * kRuns);
  CHECK(sum.runs <= kRuns);
  CHECK(day.writes_to_record <= 24 * 60 + 3);
}

TEST_CASE("a run is counted once, however far its end has come when the leader hands over") {
  // The first plan after the run's end writes its receipt, and the second finds that there.
  const int plans = GENERATE(0, 1, 2);
  const bool is_deleted = GENERATE(false, true);
  CAPTURE(plans, is_deleted);
  DayInCluster day;
  // This one gives the leader something to write in any case.
  day.add_run("other", 0s, 1, {1min});
  day.at(0s, [&] { day.put_run("run"); });
  day.at(kTick, [&] {
    day.end_run("run");
    for (int plan = 0; plan < plans; ++plan) day.plan_once();
    CHECK(day.has_receipt("run") == (plans > 0));
    if (is_deleted) day.delete_run("run");
    day.replace_leader();
  });
  CHECK(day.play().runs == 2);
}

TEST_CASE("a run that is under way when the leader hands over is counted once") {
  DayInCluster day;
  day.add_run("run", 0s, 1, {1min});
  day.at(30s, [&] { day.replace_leader(); });
  UsageTotals sum = day.play();
  CHECK(sum.runs == 1);
  CHECK(sum.cost.held["cpu"] == day.cpu_seconds);
}

}  // namespace
}  // namespace gangway::controller
