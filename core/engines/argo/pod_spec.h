// The pod that Argo will make of a template, as far as it decides quota, nodes and priority.
#pragma once

#include <string>
#include <vector>

#include "core/engines/argo/catalog.h"
#include "core/engines/argo/variables.h"
#include "core/model/run/run.h"

namespace gangway::argo {

// Sets the shape of `spec`, and what goes with it. `caller` passes its node constraints down.
void read_pod_spec(const Catalog& catalog, const TemplateSource& source, const TemplateSource& caller,
                   const Variables& variables, Template& spec);

// The texts in which read_pod_spec fills variables.
std::vector<std::string> pod_spec_texts(const Catalog& catalog, const TemplateSource& source,
                                        const TemplateSource& caller);

}  // namespace gangway::argo
