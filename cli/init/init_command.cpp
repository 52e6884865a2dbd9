#include <fmt/format.h>

#include "cli/access.h"
#include "cli/cluster_view.h"
#include "cli/init/init.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "core/base/yaml.h"

namespace gangway::cli {
namespace {

std::vector<JsonView> must_list(Session& session, const kube::Resource& resource,
                                const kube::ListOptions& selection = {}) {
  Objects objects = session.list(resource, selection);
  if (!objects.served)
    throw InputError(fmt::format("the cluster does not serve {}; install Kueue 0.17 or later first", resource.name()));
  if (!objects.failure.empty()) throw InputError(fmt::format("cannot list {}: {}", resource.name(), objects.failure));
  return std::move(objects.items);
}

bool needs_executor_role(Session& session) {
  if (!session.discover("argoproj.io", "workflowtaskresults")) return false;
  const auto answer = ask_if_allowed(session, session.ns(), "default",
                                     {"create", "argoproj.io", "workflowtaskresults", "", session.ns()});
  return !session.parse(answer)["status"]["allowed"].is_true();
}

Survey survey_of(Session& session) {
  Survey survey{.ns = session.ns()};
  const auto found = session.send(kube::get(kube::Resource{"", "v1", "namespaces", false}.object("", survey.ns)));
  if (!found.ok() && found.status != kube::kNotFound)
    throw InputError(fmt::format("cannot read namespace {}: {}", survey.ns, found.message()));
  survey.namespace_object = session.parse(found);
  survey.cluster_queues = must_list(session, kueue_resource("clusterqueues", false));
  survey.local_queues = must_list(session, kueue_resource("localqueues", true), {.ns = survey.ns});
  if (survey.cluster_queues.empty()) {
    survey.pools =
        pools_of(must_list(session, {"", "v1", "nodes", false}),
                 must_list(session, {"", "v1", "pods"}, {.fields = "status.phase!=Succeeded,status.phase!=Failed"}));
  }
  survey.needs_executor_role = needs_executor_role(session);
  return survey;
}

}  // namespace

int init_command(const Flags& flags) {
  Session session(flags);
  const Starter starter = starter_for(survey_of(session));
  for (const std::string& note : starter.notes) complain(note);
  JsonParser parser;
  for (const auto& object : starter.objects) print("---\n" + write_yaml(parser.parse(object.dump())));
  return 0;
}

}  // namespace gangway::cli
