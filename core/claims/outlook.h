// What is left of a part of a run, as pod shapes that may or may not overlap in time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

class Outlook {
 public:
  using Weight = std::function<Amount(const Shape&)>;

  // Whether templates without a pod yet are taken to get what the others have got.
  enum class Guess : std::uint8_t { kAllAreInjected, kNone };

  // `roots` are siblings, or the root. The pods of `seen` show what the cluster adds to the run's templates.
  Outlook(const Run& run, std::span<const NodeId> roots, std::span<const Step> seen, const Site& site,
          Guess guess = Guess::kAllAreInjected);

  [[nodiscard]] const std::set<Shape>& shapes() const { return shapes_; }
  // A step of that shape is in a loop whose length is not known yet.
  [[nodiscard]] bool is_in_open_loop(const Shape& shape) const { return in_open_loops_.contains(shape); }

  // The most weight that can be under way at once. Steps that may be skipped count, and an open loop counts for the
  // items seen so far, or one. A run has time for only so many peaks: after that, all its steps count at once.
  [[nodiscard]] Amount peak(const Weight& weight) const;
  // The peak in pods of one shape.
  [[nodiscard]] Amount at_once(const Shape& shape) const;
  // Each resource has its own peak.
  [[nodiscard]] Resources peak_resources(const std::function<bool(const Shape&)>& counts) const;

 private:
  // By the index in `leaf_shapes_`.
  using Weights = std::vector<Amount>;

  void learn(std::span<const Step> seen);
  const Shape& shape_of(NodeId step);
  void collect(NodeId id, bool in_open_loop);
  void add_leaf(NodeId id, const Shape& shape, bool in_open_loop);
  [[nodiscard]] std::optional<Resources> declared_requests(NodeId id) const;
  [[nodiscard]] Amount of(NodeId id, const Weights& weights) const;
  [[nodiscard]] Amount among(std::span<const NodeId> siblings, NodeId parent, const Weights& weights) const;

  const Run& run_;
  // In order, as a node's children are.
  std::vector<NodeId> roots_;
  const Site& site_;
  // A real pod is a better guide to its template's other pods than the template is.
  std::map<const Template*, Shape> by_template_;
  std::map<NodeId, const Shape*> waiting_;
  // What every real pod has had beyond its template, such as an injected sidecar.
  Resources injected_;
  std::set<Shape> shapes_;
  std::set<Shape> in_open_loops_;
  // Each of `shapes_`, with how many steps have it.
  std::vector<std::pair<const Shape*, Amount>> leaf_shapes_;
  std::unordered_map<const Shape*, std::size_t> index_of_shape_;
  // The steps, and the scopes that declare their requests, each with its index in `leaf_shapes_`.
  std::unordered_map<NodeId, std::size_t> leaves_;
  mutable std::size_t leaves_weighed_ = 0;
};

}  // namespace gangway
