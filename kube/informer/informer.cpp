#include "kube/informer/informer.h"

#include <algorithm>

#include "core/cache/cache.h"

namespace gangway {

kube::Resource resource_of(const ApiKind& api) {
  return {std::string(api.group), std::string(api.version), std::string(api.plural), api.namespaced};
}

Informer::Informer(kube::Client client, const kube::Resource& resource, kube::ListOptions selection, Store store,
                   Follow follow, std::function<void()> on_settled)
    : client_(std::move(client)),
      resource_(resource),
      selection_(std::move(selection)),
      name_(resource.name()),
      store_(std::move(store)),
      follow_(follow),
      on_settled_(std::move(on_settled)) {
  // A page is held about six times over while it is read, and a run can be a megabyte.
  selection_.page_size = 100;
  watch_.emplace(client_, resource_, selection_, static_cast<kube::Sink&>(*this));
}

bool Informer::settled() const {
  const auto is_done = [](const CatchUp& each) { return each.list->listed_; };
  return !failure_.empty() || (listed_ && std::ranges::all_of(catch_ups_, is_done));
}

void Informer::catch_up(const std::string& ns) {
  CatchUp& catch_up = catch_ups_.emplace_back();
  Store store{.put =
                  [this, &catch_up](JsonView object) {
                    if (!catch_up.watched.contains(object_key(object))) store_.put(object);
                  },
              .keys = [] { return std::vector<std::string>(); }};
  kube::ListOptions selection = selection_;
  selection.ns = ns;
  catch_up.list = std::make_unique<Informer>(client_, resource_, std::move(selection), std::move(store),
                                             Follow::kUntilListed, on_settled_);
}

void Informer::note_watched(JsonView object) {
  catch_ups_.remove_if([](const CatchUp& each) { return each.list->listed_; });
  for (CatchUp& each : catch_ups_) {
    if (each.list->selection_.ns == object["metadata"]["namespace"].str()) each.watched.insert(object_key(object));
  }
}

std::optional<Time> Informer::last_contact() const { return watch_ ? watch_->last_contact() : std::nullopt; }

void Informer::retry_now() {
  if (watch_) watch_->retry_now();
}

// Listed objects go straight in: a store that is half old and half new is no worse than one that is old.
void Informer::begin_list() {
  // This list has all that they would bring, and lacks what has been deleted since they began.
  catch_ups_.clear();
  absent_ = false;
  known_ = store_.keys();
  std::ranges::sort(known_);
  is_listed_.assign(known_.size(), false);
}

void Informer::listed(JsonView object) {
  if (const auto found = std::ranges::equal_range(known_, object_key(object)))
    is_listed_[static_cast<std::size_t>(found.begin() - known_.begin())] = true;
  store_.put(object);
}

void Informer::end_list() {
  const auto known = std::exchange(known_, {});
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (!is_listed_[i]) store_.erase(known[i]);
  }
  listed_ = true;
  if (follow_ == Follow::kNever || follow_ == Follow::kUntilListed) watch_.reset();
  if (on_settled_) on_settled_();
}

void Informer::changed(JsonView object) {
  note_watched(object);
  store_.put(object);
}

void Informer::deleted(JsonView object) {
  note_watched(object);
  store_.erase(object_key(object));
}

void Informer::failed(std::string_view problem) {
  if (listed_ || follow_ == Follow::kAlways || follow_ == Follow::kUntilListed) {
    trouble_ = problem;
    return;
  }
  failure_ = problem;
  watch_.reset();
  if (on_settled_) on_settled_();
}

}  // namespace gangway
