// Every way in which a pod can be stopped, against how its work exits, its layout, and `on-eviction`.
#include <functional>

#include "core/model/run/engine.h"
#include "tests/catch.h"
#include "tests/webhooks/attempt.h"

namespace gangway::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using Act = std::function<void(Attempt&)>;

constexpr std::array kLayouts{Layout::kContainer, Layout::kContainerSet, Layout::kSidecar,      Layout::kMemoized,
                              Layout::kInitless,  Layout::kTektonTask,   Layout::kTektonSidecar};

enum class Then : std::uint8_t { kRunsAgainIfAllowed, kFails };

struct Way {
  std::string name;
  // What the API server has of the stop before the containers get their signal.
  Act begin;
  // What the kubelet adds to the pod's last status.
  json last;
  Then then;
  std::string cause;
  bool only_in_argo = false;
};

Act by_kueue(const std::string& reason) {
  return [=](Attempt& attempt) {
    attempt.add_condition("TerminationTarget", reason);
    attempt.delete_pod();
  };
}

Act by_kubernetes(const std::string& reason) {
  return [=](Attempt& attempt) {
    attempt.add_condition("DisruptionTarget", reason);
    attempt.delete_pod();
  };
}

Act by_gangway(Cause cause) {
  return [=](Attempt& attempt) {
    attempt.mark_as_stopped(cause);
    if (cause == Cause::kMemberFailed) return attempt.expire();
    if (cause != Cause::kRunStopped) attempt.delete_pod();
  };
}

void unannounced(Attempt& /*attempt*/) {}

json failed_for(const std::string& reason) { return {{"phase", "Failed"}, {"reason", reason}, {"message", "why"}}; }

json evicted_for(const std::string& reason) {
  json status = failed_for(reason);
  status.update(disruption_target("TerminationByKubelet"));
  return status;
}

std::vector<Way> ways_to_stop_work() {
  constexpr Then kAgain = Then::kRunsAgainIfAllowed;
  constexpr Then kFails = Then::kFails;
  const json nothing = json::object();
  const std::string evicted = "WorkloadEvictedDueTo";
  return {
      {"Kueue preempts it", by_kueue(evicted + "Preempted"), nothing, kAgain, "Preempted"},
      {"its ClusterQueue is drained", by_kueue(evicted + "ClusterQueueStopped"), nothing, kAgain, "Preempted"},
      {"its LocalQueue is drained", by_kueue(evicted + "LocalQueueStopped"), nothing, kAgain, "Preempted"},
      {"an admission check asks for a retry", by_kueue(evicted + "AdmissionCheck"), nothing, kAgain, "Preempted"},
      {"its Workload is deleted", by_kueue("WorkloadDeleted"), nothing, kAgain, "Preempted"},
      {"its Workload is deactivated", by_kueue(evicted + "Deactivated"), nothing, kAgain, "Deactivated"},
      {"Kueue finds its node failed", by_kueue(evicted + "NodeFailures"), nothing, kAgain, "NodeLost"},
      {"Kueue finds it not Ready", by_kueue(evicted + "PodsReadyTimeout"), nothing, kAgain, "NotReady"},
      {"its max-exec-time runs out", by_kueue(evicted + "DeactivatedDueToMaximumExecutionTimeExceeded"), nothing,
       kFails, "TimeLimit"},

      {"it is drained", by_kubernetes("EvictionByEvictionAPI"), nothing, kAgain, "Drained"},
      {"the scheduler preempts it", by_kubernetes("PreemptionByScheduler"), nothing, kAgain, "PreemptedByScheduler"},
      {"a taint drives it out", by_kubernetes("DeletionByTaintManager"), nothing, kAgain, "NodeLost"},
      {"a controller that is not known takes it", by_kubernetes("SomethingNew"), nothing, kAgain, "Deleted"},
      {"a person or its engine deletes it", [](Attempt& a) { a.delete_pod(); }, nothing, kAgain, "Deleted"},
      {"its deletion is forced", [](Attempt& a) { a.delete_pod(0); }, nothing, kAgain, "Deleted"},

      {"its node is under pressure", unannounced, evicted_for("Evicted"), kAgain, "EvictedByKubelet"},
      {"a critical pod needs its room", unannounced, evicted_for("Preempting"), kAgain, "EvictedByKubelet"},
      {"its node shuts down", unannounced, evicted_for("Terminated"), kAgain, "EvictedByKubelet"},
      {"its node shuts down, and the exit codes give the phase", unannounced, disruption_target("TerminationByKubelet"),
       kAgain, "EvictedByKubelet"},
      {"the kubelet has a reason that is not known", unannounced, failed_for("SomethingNew"), kAgain,
       "EvictedByKubelet"},
      {"it fills its own storage", unannounced, failed_for("Evicted"), kFails, "OwnLimit"},
      {"its activeDeadlineSeconds run out", unannounced, failed_for("DeadlineExceeded"), kFails, "OwnLimit"},

      {"its run is paused at once", by_gangway(Cause::kPaused), nothing, kAgain, "Paused"},
      {"its reservation is preempted", by_gangway(Cause::kPreempted), nothing, kAgain, "Preempted"},
      {"a peer is disrupted", by_gangway(Cause::kMemberDisrupted), nothing, kAgain, "MemberDisrupted"},
      {"a peer fails", by_gangway(Cause::kMemberFailed), failed_for("DeadlineExceeded"), kFails, "MemberFailed"},
      {"Tekton's default timeout runs out", by_gangway(Cause::kTimeLimit), nothing, kFails, "TimeLimit"},
      {"`argo stop`, `argo terminate` or a key ends its run", by_gangway(Cause::kRunStopped), nothing, kFails,
       "RunStopped", true},
      {"Argo's deadline passes", [](Attempt& a) { a.reach_argos_deadline(); }, nothing, kFails, "OwnLimit", true},
  };
}

void start_work(Attempt& attempt) {
  attempt.start();
  attempt.report();
  attempt.pass(1h);
}

// A kubelet that has killed a pod reports its containers' ends first, and its phase in the next write.
void end_by_signal(Attempt& attempt, int code, const json& last) {
  attempt.exit_work(code);
  attempt.pass(5s);
  attempt.exit_the_rest();
  attempt.report(false);
  attempt.report_last(last);
}

TEST_CASE("work that a stop has cut short never succeeds, and runs again unless the stop was its own doing") {
  for (const Way& way : ways_to_stop_work()) {
    for (const Layout layout : kLayouts) {
      for (const int code : {0, kExitTerminated, kExitKilled}) {
        for (const std::string on_eviction : {"", "retry", "fail"}) {
          CAPTURE(way.name, layout, code, on_eviction);
          Attempt attempt(layout, on_eviction);
          if (way.only_in_argo && !attempt.is_argos()) continue;
          start_work(attempt);
          way.begin(attempt);
          end_by_signal(attempt, code, way.last);
          const bool runs_again = way.then == Then::kRunsAgainIfAllowed && on_eviction != "fail";
          // A failure that the node reports truly is stored as it is, for the engine's own rules.
          const bool is_told_truly =
              !runs_again && code != 0 && (way.cause == "OwnLimit" || way.cause == "EvictedByKubelet");
          CHECK(attempt.result() == (is_told_truly ? "fails" : (runs_again ? "runs again: " : "fails: ") + way.cause));
          CHECK(!attempt.ever_showed_success());
        }
      }
    }
  }
}

TEST_CASE("work that was stored as ended before a stop began keeps its own result") {
  for (const Way& way : ways_to_stop_work()) {
    // These fail the pod for a reason of the kubelet's, and so cost the step what follows its work.
    if (way.last.contains("reason")) continue;
    for (const Layout layout : kLayouts) {
      for (const int code : {0, 1}) {
        CAPTURE(way.name, layout, code);
        Attempt attempt(layout, "");
        if (way.only_in_argo && !attempt.is_argos()) continue;
        start_work(attempt);
        attempt.exit_work(code);
        attempt.report();
        way.begin(attempt);
        attempt.exit_the_rest();
        attempt.report_last(way.last);
        CHECK_THAT(attempt.result(), StartsWith(code == 0 ? "succeeds" : "fails"));
      }
    }
  }
}

TEST_CASE("a deletion during the kubelet's own stop does not make a success of it") {
  for (const Layout layout : kLayouts) {
    for (const int code : {0, kExitTerminated}) {
      CAPTURE(layout, code);
      Attempt attempt(layout, "");
      start_work(attempt);
      attempt.exit_work(code);
      attempt.pass(5s);
      by_kubernetes("EvictionByEvictionAPI")(attempt);
      attempt.exit_the_rest();
      attempt.report(false);
      attempt.report_last(disruption_target("TerminationByKubelet"));
      CHECK(attempt.result() == "runs again: EvictedByKubelet");
      CHECK(!attempt.ever_showed_success());
    }
  }
}

TEST_CASE("an end that the kubelet reports late counts if the clocks leave no doubt that it came first") {
  const auto [earlier_by, result] =
      GENERATE(table<int, std::string>({{1, "runs again: Deleted"}, {2, "succeeds"}, {60, "succeeds"}}));
  for (const Layout layout : kLayouts) {
    CAPTURE(layout, earlier_by);
    Attempt attempt(layout, "");
    start_work(attempt);
    attempt.exit_work(0);
    attempt.pass(std::chrono::seconds(earlier_by));
    attempt.delete_pod();
    attempt.exit_the_rest();
    attempt.report_last();
    CHECK(attempt.result() == result);
  }
}

TEST_CASE("a pod that fails before any container has started was disrupted, whatever the reason is called") {
  json by_topology{{"phase", "Failed"}};
  by_topology["conditions"] = {{{"type", "TerminatedByKueue"}, {"status", "True"}}};
  std::vector<json> refusals{by_topology};
  for (const char* reason : {"NodeShutdown", "Evicted", "UnexpectedAdmissionError", "OutOfcpu", "NodeAffinity", "New"})
    refusals.push_back(failed_for(reason));
  for (const json& refusal : refusals) {
    for (const Layout layout : kLayouts) {
      for (const std::string on_eviction : {"", "fail"}) {
        CAPTURE(refusal.dump(), layout, on_eviction);
        Attempt attempt(layout, on_eviction);
        attempt.report_last(refusal);
        CHECK(attempt.result() == (on_eviction.empty() ? "runs again: Rejected" : "fails"));
      }
    }
  }
}

TEST_CASE("a pod that its node fails between Gangway's mark and the deletion ends as Gangway has decided") {
  const auto [exit_code, exit_reason, pod_reason] = GENERATE(table<std::optional<int>, std::string, std::string>({
      {std::nullopt, "", "Evicted"},
      {0, "", "SomethingNew"},
      {kExitTerminated, "", "SomethingNew"},
      {kExitKilled, "ContainerStatusUnknown", ""},
  }));
  for (const Layout layout : kLayouts) {
    CAPTURE(layout, exit_code.value_or(-1), pod_reason);
    Attempt attempt(layout, "");
    if (exit_code) start_work(attempt);
    attempt.mark_as_stopped(Cause::kMemberDisrupted);
    if (exit_code) {
      attempt.exit_work(*exit_code, exit_reason);
      attempt.exit_the_rest();
    }
    attempt.report_last(failed_for(pod_reason));
    CHECK(attempt.result() == "runs again: MemberDisrupted");
  }
}

TEST_CASE("work that ends by itself between Gangway's mark and the deletion keeps its own result") {
  for (const Layout layout : kLayouts) {
    for (const int code : {0, 1}) {
      CAPTURE(layout, code);
      Attempt attempt(layout, "");
      start_work(attempt);
      attempt.mark_as_stopped(Cause::kMemberDisrupted);
      attempt.exit_work(code);
      attempt.report();
      attempt.exit_the_rest();
      attempt.report_last();
      CHECK_THAT(attempt.result(), StartsWith(code == 0 ? "succeeds" : "fails"));
    }
  }
}

TEST_CASE("where nothing has stopped a pod, its own containers decide") {
  const auto [code, reason, result] = GENERATE(table<int, std::string, std::string>({
      {0, "Completed", "succeeds"},
      {1, "Error", "fails"},
      {kExitTerminated, "Error", "fails"},
      {kExitKilled, "OOMKilled", "fails"},
      {128, "StartError", "fails"},
      // The runtime makes these up after a reboot.
      {255, "Unknown", "runs again: NodeLost"},
      {kExitKilled, "ContainerStatusUnknown", "runs again: NodeLost"},
  }));
  for (const Layout layout : {Layout::kContainer, Layout::kContainerSet, Layout::kInitless, Layout::kTektonTask}) {
    CAPTURE(layout, code, reason);
    Attempt attempt(layout, "");
    start_work(attempt);
    attempt.exit_work(code, reason);
    attempt.exit_the_rest();
    attempt.report(false);
    attempt.report_last();
    CHECK(attempt.result() == result);
  }
}

TEST_CASE("a pod whose node has gone is failed by the garbage collector, with its containers as they were") {
  for (const Layout layout : kLayouts) {
    for (const std::string on_eviction : {"", "fail"}) {
      CAPTURE(layout, on_eviction);
      Attempt attempt(layout, on_eviction);
      start_work(attempt);
      attempt.report_last(disruption_target("DeletionByPodGC"));
      CHECK(attempt.result() == (on_eviction.empty() ? "runs again: NodeLost" : "fails: NodeLost"));
    }
  }
}

}  // namespace
}  // namespace gangway::test
