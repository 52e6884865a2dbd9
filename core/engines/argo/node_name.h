// Argo's node names, such as `wf(0)[1].train(2:some.text)(1)`: step groups in square brackets, loop items as
// `(index:text)` and retry attempts as `(number)`. An item's text may hold anything but round brackets.
#pragma once

#include <string>
#include <string_view>

namespace gangway::argo {

struct NodeName {
  // Without the workflow's name and the items' text: `(0)[1].train(2:)(1)`.
  std::string key;
  // As Node::path, which also leaves out the attempts: `/[1].train(2)`.
  std::string path = "/";
  // The text of the last item.
  std::string_view item;
  bool first_attempt = true;
};

NodeName parse_node_name(std::string_view name, std::string_view workflow);

}  // namespace gangway::argo
