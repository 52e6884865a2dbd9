#include "core/engines/common/referenced_objects.h"

namespace gangway {

JsonView ReferencedObjects::load(const std::string& title, std::string_view kind, std::string_view ns,
                                 std::string_view name) {
  const auto [entry, is_new] = loaded_.try_emplace(title);
  if (const auto document = is_new ? library_.find(kind, ns, name) : nullptr)
    entry->second = parsers_.emplace_back().try_parse(*document);
  return entry->second;
}

void ReferencedObjects::note_missing(const std::string& title) {
  if (noted_.insert(title).second) missing_.push_back(title);
}

}  // namespace gangway
