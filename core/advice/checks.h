// The checks behind advise(), and what they share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/advice/advise.h"

namespace gangway {

struct Subject {
  const Engine& engine;
  const ApiKind& kind;
  const Surroundings& surroundings;
  const std::vector<Mention>& mentions;
  const Run& run;
  const Outline& outline;
  // The entries of `mentions`, each by its path up to the last index.
  std::multimap<std::string_view, const Mention*> mentions_by_holder;

  // The field from which `node` has this setting. If that is in no part of the manifest, the node's template.
  [[nodiscard]] std::string path_of(Key key, NodeId node) const;
  [[nodiscard]] std::string template_path(NodeId node) const;
};

using Findings = std::vector<Finding>;

// Keys and values as they are written, whether or not a step uses them.
void check_mentions(const Subject& subject, Findings& found);
// Values once parameters are filled in, and members that disagree. Leaves out what `found` has already.
void check_policies(const Subject& subject, Findings& found);
void check_steps(const Subject& subject, Findings& found);
void check_gangs(const Subject& subject, Findings& found);
void check_limits(const Subject& subject, Findings& found);
void check_locks(const Subject& subject, Findings& found);
// What the engine itself would refuse. All of these are errors.
void check_structure(const Subject& subject, Findings& found);
void check_queues(const Subject& subject, Findings& found);

}  // namespace gangway
