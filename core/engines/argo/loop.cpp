#include "core/engines/argo/loop.h"

#include <cstdlib>

#include "core/base/text.h"

namespace gangway::argo {

bool LoopItems::is_loop(JsonView call) {
  return call["withItems"].size() > 0 || !call["withParam"].text().empty() || call["withSequence"];
}

LoopItems::LoopItems(JsonView call, const Variables& variables) {
  JsonView list = call["withItems"];
  if (list.size() == 0) {
    if (call["withParam"].text().empty()) {
      read_sequence(call["withSequence"], variables);
      return;
    }
    list = parser_.try_parse(variables.fill(call["withParam"].text()).value_or(""));
    if (!list.is_array()) return;
  }
  for (const JsonView item : list.items()) items_.push_back(item);
  length_ = items_.size();
}

void LoopItems::read_sequence(JsonView sequence, const Variables& variables) {
  const auto number = [&](std::string_view field) {
    const auto value = parse_integer(variables.fill(sequence[field].text()).value_or(""));
    return value > INT32_MIN && value < INT32_MAX ? value : std::nullopt;
  };
  const auto start = sequence["start"] ? number("start") : 0;
  const auto count = sequence["end"] ? std::nullopt : number("count");
  if (count >= 0) length_ = count;
  if (!start || count == 0) return;
  // Like Argo, count down when the end is below the start.
  const auto end = count ? *start + *count - 1 : number("end");
  if (!end) return;
  length_ = std::abs(*end - *start) + 1;
  start_ = *start;
  // A formatted item is left unknown; Argo records it with the node's inputs.
  if (sequence["format"].str().empty()) stride_ = *end < *start ? -1 : 1;
}

void LoopItems::define_item(int index, Variables& variables) const {
  if (stride_ != 0) variables.set("item", std::to_string(start_ + std::int64_t{index} * stride_));
  if (index >= std::ssize(items_)) return;
  const JsonView item = items_[static_cast<std::size_t>(index)];
  for (const auto [field, value] : item.members())
    variables.set("item." + std::string(field), variables.fill(value.text()));
  variables.set("item", variables.fill(item.text()));
}

}  // namespace gangway::argo
