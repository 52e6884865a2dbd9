#include "core/engines/argo/node_name.h"

namespace gangway::argo {

NodeName parse_node_name(std::string_view name, std::string_view workflow) {
  constexpr auto kNowhere = std::string_view::npos;
  if (name.starts_with(workflow)) name.remove_prefix(workflow.size());
  NodeName parsed;
  while (!name.empty()) {
    const auto open = name.find('(');
    const auto close = name.find(')', open);
    const auto plain = name.substr(0, close == kNowhere ? kNowhere : open);
    parsed.key += plain;
    parsed.path += plain;
    if (close == kNowhere) break;

    const auto inside = name.substr(open + 1, close - open - 1);
    const auto number = inside.substr(0, inside.find(':'));
    if (number.size() == inside.size()) {
      parsed.key.append("(").append(number).append(")");
      parsed.first_attempt &= number == "0";
    } else {
      parsed.key.append("(").append(number).append(":)");
      parsed.path.append("(").append(number).append(")");
      parsed.item = inside.substr(number.size() + 1);
    }
    name.remove_prefix(close + 1);
  }
  return parsed;
}

}  // namespace gangway::argo
