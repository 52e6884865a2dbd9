#include "core/model/kueue/workload.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace gangway {

std::string NewWorkload::digest() const {
  std::string text = as_overhead ? "overhead" : "containers";
  for (const auto& [shape, count] : sets) {
    text += fmt::format("\n{} on {}:", count, shape.node_constraints);
    for (const auto& [resource, amount] : shape.requests) text += fmt::format(" {} {}", amount, resource);
  }
  for (const auto& [key, value] : provisioning) text += fmt::format("\n{}={}", key, value);
  return fingerprint(text);
}

}  // namespace gangway
