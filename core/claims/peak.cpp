#include "core/claims/peak.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>

#include "core/claims/outlook.h"

namespace gangway {
namespace {

using Counts = std::map<Shape, int>;

Amount times_within(const Resources& each, const Resources& room) {
  Amount times = INT32_MAX;
  for (const auto& [name, amount] : each) times = std::min(times, amount_of(room, name) / amount);
  return times;
}

// Only CPU is divided into fractions.
Amount unit_of(std::string_view resource, Amount amount) { return resource != "cpu" && amount % kOne == 0 ? kOne : 1; }

// No queue has room for more, and a tiny limit must not take all memory.
constexpr Amount kMostPieces = 100'000;

// How many pods it takes, if none is to have more than `most`.
Amount pieces_within(const std::string& resource, Amount amount, const Resources& most) {
  const Amount unit = unit_of(resource, amount);
  const Amount each = most.contains(resource) ? std::max<Amount>(1, most.at(resource) / unit) : amount / unit;
  return std::min(kMostPieces, (amount / unit + each - 1) / each);
}

// Pods that have exactly `whole` between them: at least `count`, and more where a LimitRange's `max` demands it.
std::vector<Resources> divide(const Resources& whole, Amount count, const Resources& most) {
  std::vector<Resources> pods;
  for (const auto& [name, amount] : whole) {
    const Amount unit = unit_of(name, amount);
    const Amount units = amount / unit;
    const Amount pieces = std::max(count, pieces_within(name, amount, most));
    pods.resize(std::max(pods.size(), static_cast<std::size_t>(pieces)));
    for (Amount i = 0; i < pieces; ++i)
      pods[static_cast<std::size_t>(i)][name] = (units / pieces + (i < units % pieces ? 1 : 0)) * unit;
  }
  return pods;
}

class SetMaker {
 public:
  SetMaker(const Run& run, const Claim& reservation, std::span<const Members* const> waiting, const Site& site,
           std::span<const Step> seen, Outlook::Guess guess)
      : site_(site),
        queue_(site.queues.behind(run.ref.ns, reservation.policy.queue)),
        declared_(reservation.policy.requests),
        outlook_(run, std::get<Budget>(reservation.demand).covers, seen, site, guess) {
    for (const Members* members : waiting) {
      Counts& counts = asks_.emplace_back();
      for (const Step& step : members->steps) counts[step.pod->traits->shape] += step.pod->waiting() ? 1 : 0;
    }
    for (const Shape& shape : outlook_.shapes()) nodes_.emplace(shape, nodes_of(shape));
    for (const Counts& ask : asks_) {
      for (const auto& entry : ask) nodes_.emplace(entry.first, nodes_of(entry.first));
    }
    merge_surplus_places();
  }

  std::vector<PodSet> make() {
    const std::size_t most = site_.queues.most_pod_sets.value_or(kPodSetsInOldestKueue);
    std::vector<PodSet> sets = make(false);
    if (sets.size() > most) sets = make(true);
    if (sets.size() <= most) return sets;
    // A step whose nodes are left out here has the reservation renewed when its turn comes.
    std::ranges::stable_partition(sets, [&](const PodSet& set) { return waiting_at_once(set.shape) > 0; });
    const PodSet rest{{total(std::span(sets).subspan(most - 1)), ""}, 1};
    sets.resize(most);
    sets.back() = rest;
    return sets;
  }

 private:
  // Each set of nodes takes a search for its peak, and those beyond a Workload's pod sets end up in one lump anyway.
  void merge_surplus_places() {
    constexpr std::size_t kMostPlaces = 64;
    std::set<Nodes> places;
    for (auto& [shape, nodes] : nodes_) {
      if (places.size() < kMostPlaces) places.insert(nodes);
      if (!places.contains(nodes) && waiting_at_once(shape) == 0) nodes = Nodes();
    }
  }

  // With `one_shape`, each set of nodes has its largest shape and one lump, which takes fewer sets.
  std::vector<PodSet> make(bool one_shape) {
    one_shape_ = one_shape;
    sets_.clear();
    if (declared_) {
      const auto all = [](const Shape&) { return true; };
      cover(declared_target(), all);
      return finish();
    }
    // Steps without node constraints come last, since they can run in the room of any others on the same flavor.
    std::set<Nodes, std::greater<>> places;
    for (const auto& entry : nodes_) places.insert(entry.second);
    std::map<std::string, Resources> on_flavor;
    for (const Nodes& nodes : places) {
      const bool anywhere = nodes.constraints.empty();
      const auto shares_room = [&](const Shape& shape) {
        return anywhere ? nodes_.at(shape).flavor == nodes.flavor : nodes_.at(shape) == nodes;
      };
      const Resources target = excess(peak_of(shares_room), anywhere ? on_flavor[nodes.flavor] : Resources());
      cover(target, [&](const Shape& shape) { return nodes_.at(shape) == nodes; });
      add(on_flavor[nodes.flavor], target);
    }
    return finish();
  }

  using Filter = std::function<bool(const Shape&)>;

  // Steps with the same of these share a peak.
  struct Nodes {
    std::string constraints;
    // The first that Kueue would try for the pod's CPU, or whatever else it asks for. Empty if that is not known.
    std::string flavor;
    auto operator<=>(const Nodes&) const = default;
  };

  [[nodiscard]] Nodes nodes_of(const Shape& shape) const {
    Nodes nodes{comparable_constraints(shape)};
    if (queue_ == nullptr) return nodes;
    const std::string_view resource = shape.requests.empty() || shape.requests.contains("cpu")
                                          ? std::string_view("cpu")
                                          : shape.requests.begin()->first;
    const auto flavors = site_.queues.flavors_for(*queue_, shape, resource);
    if (!flavors.empty()) nodes.flavor = flavors.front();
    // Kueue may rename such a resource, and which flavors that leads to is not known here.
    for (const auto& [name, amount] : shape.requests) {
      if (is_extended_resource(name) && !queue_->most.contains(name)) nodes.flavor += " " + name;
    }
    return nodes;
  }

  [[nodiscard]] bool counts_pods() const {
    return (queue_ != nullptr && queue_->counts_pods()) || (declared_ && declared_->contains(kPods));
  }

  // The number of pods is a resource like any other, where it is counted.
  [[nodiscard]] Resources cost(const Shape& shape) const {
    Resources each = shape.requests;
    if (counts_pods()) each[std::string(kPods)] = kOne;
    return each;
  }

  // The most that one waiting claim needs of the shapes that count.
  [[nodiscard]] Resources needed_now(const Filter& counts) const {
    Resources most;
    for (const Counts& ask : asks_) {
      Resources need;
      for (const auto& [shape, count] : ask) add(need, cost(shape), counts(shape) ? count : 0);
      raise(most, need);
    }
    return most;
  }

  [[nodiscard]] Resources peak_of(const Filter& counts) const {
    Resources most = outlook_.peak_resources(counts);
    const Amount pods = counts_pods() ? outlook_.peak([&](const Shape& shape) { return counts(shape) ? kOne : 0; }) : 0;
    if (pods > 0) most[std::string(kPods)] = pods;
    raise(most, needed_now(counts));
    return most;
  }

  [[nodiscard]] int waiting_at_once(const Shape& shape) const {
    int most = 0;
    for (const Counts& ask : asks_) most = std::max(most, ask.contains(shape) ? ask.at(shape) : 0);
    return most;
  }

  [[nodiscard]] Amount at_once(const Shape& shape) const {
    const Amount foreseen = outlook_.at_once(shape);
    Resources named = cost(shape);
    std::erase_if(named, [&](const auto& entry) { return !declared_ || !declared_->contains(entry.first); });
    const Amount most = std::max<Amount>(foreseen, waiting_at_once(shape));
    if (!declared_ || named.empty()) return most;
    // An author declares requests where the run does not show how wide a loop will be.
    return std::min(outlook_.is_in_open_loop(shape) ? INT32_MAX : most, times_within(named, *declared_));
  }

  // Of a resource that is not declared, it takes what the pods need that fit in the rest.
  [[nodiscard]] Resources declared_target() const {
    Resources target;
    for (const auto& entry : nodes_) {
      Resources need;
      add(need, cost(entry.first), static_cast<std::int64_t>(at_once(entry.first)));
      raise(target, need);
    }
    const auto all = [](const Shape&) { return true; };
    raise(target, pods_side_by_side(peak_of(all)));
    for (auto& [name, amount] : target) {
      if (queue_ != nullptr && queue_->most.contains(name)) amount = std::min(amount, queue_->most.at(name));
    }
    std::erase_if(target, [](const auto& entry) { return entry.second == 0; });
    for (const auto& [name, amount] : declared_.value_or(Resources())) target[name] = amount;
    raise(target, needed_now(all));
    return target;
  }

  // Pods of different shapes run together too. If all of the peak fits in what is declared, they need all of it.
  [[nodiscard]] Resources pods_side_by_side(const Resources& peak) const {
    const auto is_enough = [&](const auto& entry) { return amount_of(peak, entry.first) <= entry.second; };
    return declared_ && std::ranges::all_of(*declared_, is_enough) ? peak : Resources();
  }

  // Adds sets that come to exactly `target`: whole pods, those that wait and then the largest first, and then the rest.
  void cover(const Resources& target, const Filter& goes_there) {
    std::vector<const Shape*> shapes;
    for (const auto& entry : nodes_) {
      if (goes_there(entry.first) && !cost(entry.first).empty()) shapes.push_back(&entry.first);
    }
    std::ranges::stable_sort(shapes, std::greater(), [&](const Shape* shape) {
      double share = 0;
      for (const auto& [name, amount] : shape->requests)
        share += static_cast<double>(amount) / static_cast<double>(std::max(amount, amount_of(target, name)));
      return std::tuple(waiting_at_once(*shape) > 0, shape->requests.size(), share);
    });
    const std::size_t first = sets_.size();
    Resources rest = target;
    for (const Shape* shape : shapes) {
      const Amount room = times_within(cost(*shape), rest);
      const Amount count = room == 0 || (one_shape_ && sets_.size() > first) ? 0 : std::min(room, at_once(*shape));
      if (count == 0) continue;
      sets_.push_back({*shape, static_cast<int>(count)});
      Resources taken;
      add(taken, cost(*shape), sets_.back().count);
      rest = excess(rest, taken);
    }
    const Shape* like = sets_.size() > first ? &sets_[first].shape : shapes.empty() ? nullptr : shapes.front();
    add_rest(std::move(rest), like != nullptr ? *like : Shape());
  }

  // `like` is a pod that will run in that room.
  void add_rest(Resources rest, const Shape like) {
    Amount spare_pods = amount_of(rest, kPods) / kOne;
    rest.erase(std::string(kPods));
    Shape lump{std::move(rest), like.node_constraints};
    const auto is_below_min = [&](const auto& entry) {
      return entry.second < amount_of(site_.limits.pod.min, entry.first);
    };
    const bool can_stand_alone = (!counts_pods() || spare_pods > 0) && nodes_of(lump).flavor == nodes_of(like).flavor &&
                                 std::ranges::none_of(lump.requests, is_below_min);
    if (!lump.requests.empty() && !can_stand_alone) spare_pods += join_a_pod(lump, nodes_of(like)) ? 1 : 0;
    if (std::ranges::any_of(std::views::keys(lump.requests), is_extended_resource))
      lump = with_device_tolerations(lump);
    if (!lump.requests.empty()) {
      Counts pieces;
      for (Resources& piece : divide(lump.requests, pieces_like_pods(lump.requests), site_.limits.pod.max))
        ++pieces[{std::move(piece), lump.node_constraints}];
      for (const auto& [shape, count] : pieces) {
        sets_.push_back({shape, count});
        spare_pods -= count;
      }
    }
    if (counts_pods() && spare_pods > 0) sets_.push_back({{{}, like.node_constraints}, static_cast<int>(spare_pods)});
  }

  // An autoscaler is asked for nodes that fit these, so they are no larger than real pods if that can be had. Each has
  // some of every resource, and so gets the same flavors.
  [[nodiscard]] Amount pieces_like_pods(const Resources& lump) const {
    if (counts_pods() || one_shape_) return 1;
    Resources largest;
    for (const auto& entry : nodes_) raise(largest, entry.first.requests);
    Amount wanted = 1;
    Amount possible = kMostPieces;
    for (const auto& [name, amount] : lump) {
      wanted = std::max(wanted, pieces_within(name, amount, largest));
      possible = std::min(possible, amount / std::max(unit_of(name, amount), amount_of(site_.limits.pod.min, name)));
    }
    return std::max<Amount>(1, std::min(wanted, possible));
  }

  // Takes one pod on those nodes out of its set, and adds it to the lump. The sets of waiting pods come first, and are
  // the last to be split, since Kueue may give the two parts different flavors.
  bool join_a_pod(Shape& lump, const Nodes& nodes) {
    // Another's constraints could keep the lump from the flavors that have its devices.
    const bool goes_anywhere =
        nodes.constraints.empty() && std::ranges::none_of(std::views::keys(lump.requests), is_extended_resource);
    const auto host = std::find_if(sets_.rbegin(), sets_.rend(), [&](const PodSet& set) {
      if (set.count == 0 || set.shape.requests.empty()) return false;
      return goes_anywhere ? nodes_of(set.shape).flavor == nodes.flavor : nodes_of(set.shape) == nodes;
    });
    if (host == sets_.rend()) return false;
    --host->count;
    add(lump.requests, host->shape.requests);
    lump.node_constraints = host->shape.node_constraints;
    return true;
  }

  std::vector<PodSet> finish() {
    std::erase_if(sets_, [](const PodSet& set) { return set.count == 0; });
    if (sets_.empty()) sets_.emplace_back();
    return std::move(sets_);
  }

  const Site& site_;
  // Null if it is not known.
  const ClusterQueue* queue_;
  const std::optional<Resources>& declared_;
  Outlook outlook_;
  std::vector<Counts> asks_;
  // Has every shape that is to come or waits now.
  std::map<Shape, Nodes> nodes_;
  bool one_shape_ = false;
  std::vector<PodSet> sets_;
};

}  // namespace

Resources peak_demand(const Run& run, std::span<const NodeId> roots, const Site& site) {
  return Outlook(run, roots, {}, site).peak_resources([](const Shape&) { return true; });
}

std::vector<PodSet> reservation_sets(const Run& run, const Claim& reservation, std::span<const Members* const> waiting,
                                     const Site& site, std::span<const Step> seen) {
  auto sets = SetMaker(run, reservation, waiting, site, seen, Outlook::Guess::kAllAreInjected).make();
  // An injector may be for one template alone. A guess must not keep the run from ever starting.
  const Resources need = counted(total(sets), site.config.uncounted_resources);
  if (seen.empty() || !site.queues.never_admits(run.ref.ns, reservation.policy.queue, need)) return sets;
  return SetMaker(run, reservation, waiting, site, seen, Outlook::Guess::kNone).make();
}

}  // namespace gangway
