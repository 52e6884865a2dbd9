#include "core/claims/peak.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <random>

#include "core/claims/budgets.h"
#include "tests/catch.h"

namespace gangway {
namespace {

constexpr Amount kGi = kOne << 30;
const std::string kGpu = "nvidia.com/gpu";

struct Stage {
  int width = 1;
  Shape shape;
};

// A run of stages that follow one another, under one reservation in the queue "default".
struct Reserved {
  explicit Reserved(const std::vector<Stage>& stages, const std::string& declared = "") {
    run.ref = {"example.com/v1", "Run", "team", "run", "uid"};
    run.settings.set(declared.empty() ? Key::kAdmit : Key::kRequests, declared.empty() ? "reserve" : declared);
    std::vector<NodeId> before;
    for (const auto& [width, shape] : stages) {
      const auto path = fmt::format("/.{}", run.size());
      const NodeId loop = run.add(kRoot, {.kind = Node::Kind::kLoop, .path = path, .after = before});
      const auto spec = std::make_shared<const Template>(Template{.shape = shape});
      for (int i = 0; i < width; ++i)
        run.add(loop, {.kind = Node::Kind::kStep, .path = fmt::format("{}({})", path, i), .spec = spec});
      before = {loop};
    }
    run.seal();
  }

  // One resource group. A flavor's nodes have its name as their label `pool`.
  void offer(const std::vector<ResourceGroup::Quota>& flavors) {
    queues.local["team/default"] = {"all"};
    ClusterQueue& queue = queues.cluster["all"] = {.groups = {{flavors}}};
    for (const auto& [name, most] : flavors) {
      queues.flavors[name].additions.node_selector["pool"] = name;
      for (const auto& [resource, amount] : most) queue.nominal[resource] = queue.most[resource] += amount;
    }
  }

  [[nodiscard]] Site site() const { return {config, ns, limits, queues}; }
  [[nodiscard]] std::vector<PodSet> sets(std::span<const Step> seen = {}) const {
    return reservation_sets(run, find_budgets(run, site()).claims.at(0), {}, site(), seen);
  }
  [[nodiscard]] std::string text() const {
    std::vector<std::string> each;
    for (const auto& [shape, count] : sets()) each.push_back(fmt::format("{} x {}", count, describe(shape.requests)));
    return fmt::format("{}", fmt::join(each, "; "));
  }

  Run run;
  Config config;
  Namespace ns;
  LimitRange limits;
  Queues queues;
};

Shape cpus(int count, const std::string& pool = "") {
  return {{{"cpu", count * kOne}}, pool.empty() ? "" : fmt::format(R"({{"nodeSelector":{{"pool":"{}"}}}})", pool)};
}

Shape with_gpus(int cpu, Amount memory, int gpus) {
  return {{{"cpu", cpu * kOne}, {"memory", memory}, {kGpu, gpus * kOne}}};
}

TEST_CASE("a reservation has real pods, and the rest of its peak beside them") {
  const std::vector<Stage> two_kinds{{3, with_gpus(1, 16 * kGi, 1)}, {4, with_gpus(4, 4 * kGi, 2)}};
  const std::map<std::string, Amount, std::less<>> no_gpus{{"cpu", 99 * kOne}, {"memory", 999 * kGi}, {kGpu, 0}};
  auto gpus = no_gpus;
  gpus[kGpu] = 8 * kOne;

  SECTION("in exact amounts") {
    CHECK(Reserved(two_kinds).text() == "4 x 4 cpu, 4Gi memory, 2 nvidia.com/gpu; 2 x 16Gi memory");
  }
  SECTION("within one of the pods, where it would get another flavor alone") {
    Reserved reserved(two_kinds);
    reserved.offer({{"plain", no_gpus}, {"gpu", gpus}});
    CHECK(reserved.text() == "3 x 4 cpu, 4Gi memory, 2 nvidia.com/gpu; 2 x 2 cpu, 18Gi memory, 1 nvidia.com/gpu");
  }
  SECTION("within a LimitRange's most for a pod") {
    Reserved reserved({{1, cpus(1)}}, "{cpu: 6}");
    reserved.offer({{"plain", {{"cpu", 8 * kOne}, {"pods", 8 * kOne}}}});
    reserved.limits.pod.max = {{"cpu", 2 * kOne}};
    CHECK(reserved.text() == "3 x 2 cpu");
  }
  SECTION("in no more pods than the queue allows") {
    Reserved reserved({{5, cpus(1)}}, "{cpu: 5}");
    reserved.offer({{"plain", {{"cpu", 8 * kOne}, {"pods", 2 * kOne}}}});
    CHECK(reserved.text() == "1 x 1 cpu; 1 x 4 cpu");
  }
  SECTION("in as many pods as will run at once") {
    Reserved reserved({{1, cpus(4)}, {3, cpus(1)}});
    reserved.offer({{"plain", {{"cpu", 8 * kOne}, {"pods", 8 * kOne}}}});
    CHECK(reserved.text() == "1 x 4 cpu; 2 x nothing");
  }
  SECTION("with what its pods need of a resource that is not declared") {
    CHECK(Reserved({{9, with_gpus(1, kGi, 1)}}, "{cpu: 2}").text() == "2 x 1 cpu, 1Gi memory, 1 nvidia.com/gpu");
  }
  SECTION("where a CPU step shares the room of a GPU step on the same flavor") {
    Reserved reserved({{1, cpus(1)}, {1, with_gpus(2, kGi, 1)}});
    reserved.offer({{"gpu", gpus}});
    CHECK(reserved.text() == "1 x 2 cpu, 1Gi memory, 1 nvidia.com/gpu");
    reserved.offer({{"plain", no_gpus}, {"gpu", gpus}});
    CHECK(reserved.text() == "1 x 1 cpu; 1 x 2 cpu, 1Gi memory, 1 nvidia.com/gpu");
  }
  SECTION("for each set of node constraints") {
    CHECK(Reserved({{2, cpus(1, "a")}, {1, cpus(3, "b")}, {6, cpus(1)}}).text() == "1 x 3 cpu; 2 x 1 cpu; 1 x 1 cpu");
  }
  SECTION("with its steps' constraints, if it is declared too") {
    CHECK(Reserved({{1, cpus(1, "a")}}, "{cpu: 3}").sets().back().shape == cpus(1, "a"));
  }
}

Pod gated_pod(PodTraits traits) {
  return {.traits = std::make_shared<const PodTraits>(std::move(traits)), .gated = true};
}

TEST_CASE("the first real pod shows what is added to the others") {
  Reserved reserved({{1, cpus(1)}, {3, cpus(2)}});
  const Pod first = gated_pod({.shape = {{{"cpu", 1500}}}});
  CHECK(total(reserved.sets(std::array{Step{&first, {2, true}}})) == Resources{{"cpu", 7500}});

  SECTION("unless the queue could never admit that much") {
    reserved.offer({{"plain", {{"cpu", 7 * kOne}}}});
    CHECK(total(reserved.sets(std::array{Step{&first, {2, true}}})) == Resources{{"cpu", 6000}});
  }
}

TEST_CASE("a sidecar that an init container hides in the first pod is still added to the others") {
  Reserved reserved({{1, cpus(2)}, {3, cpus(2)}});
  Template hiding{.shape = cpus(2)};
  hiding.resources.containers = {{Container::Role::kInit, {cpus(2).requests}}, {.resources = {cpus(1).requests}}};
  const Pod first = gated_pod({.shape = cpus(2), .init_surplus = {{"cpu", 500}}});
  reserved.run[2].spec = std::make_shared<const Template>(hiding);
  CHECK(total(reserved.sets(std::array{Step{&first, {2, true}}})) == Resources{{"cpu", 7500}});
}

TEST_CASE("a reservation comes to exactly its peak") {
  const auto seed = GENERATE(range(1U, 301U));
  CAPTURE(seed);
  std::mt19937 dice(seed);
  const auto roll = [&](int most) { return 1 + static_cast<int>(dice() % static_cast<unsigned>(most)); };
  std::vector<Stage> stages(static_cast<std::size_t>(roll(12)));
  int widest = 0;
  for (auto& [width, shape] : stages) {
    width = roll(7);
    widest = std::max(widest, width);
    shape.requests = {{"cpu", Amount{roll(40)} * 100}, {"memory", roll(16) * kGi / 2}};
    if (roll(2) == 1) shape.requests[kGpu] = roll(4) * kOne;
  }
  Reserved reserved(stages);
  const bool counts_pods = roll(2) == 1;
  const bool is_bounded = roll(2) == 1;
  if (counts_pods)
    reserved.offer({{"plain", {{"cpu", 99 * kOne}, {"memory", 999 * kGi}, {kGpu, 99 * kOne}, {"pods", 99 * kOne}}}});
  if (is_bounded) reserved.limits.pod.max = {{"cpu", 4 * kOne}, {"memory", 8 * kGi}};

  const auto sets = reserved.sets();
  CHECK(total(sets) == peak_demand(reserved.run, std::array{kRoot}, reserved.site()));
  CHECK(sets.size() <= kPodSetsInOldestKueue);
  int pods = 0;
  for (const auto& [shape, count] : sets) {
    pods += count;
    CHECK(amount_of(shape.requests, kGpu) % kOne == 0);
    CHECK(reserved.limits.pod.allow(shape.requests));
  }
  if (counts_pods) CHECK((is_bounded ? pods >= widest : pods == widest));
}

}  // namespace
}  // namespace gangway
