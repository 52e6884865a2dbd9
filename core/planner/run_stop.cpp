#include "core/planner/run_stop.h"

#include "core/model/run/engine.h"

namespace gangway::planner {

Decision mark_steps_of_stopped_run(const View& view) {
  Decision decision;
  if (!view.run.stopping || view.run.ended) return decision;
  const Stop why = stop_for({Cause::kRunStopped, "it was told to stop before this step's work had ended"}, {});
  for (const Pod* pod : view.snapshot.pods) {
    const Origin& origin = pod->origin;
    if (!pod->managed || !pod->running() || !pod->on_node || pod->stop || origin.helper || origin.read) continue;
    const bool is_signalled = origin.engine->believes_stopped_pods() && (!origin.exit || view.run.terminated);
    if (is_signalled && !origin.work.is_over()) decision += stop(*pod, why);
  }
  return decision;
}

}  // namespace gangway::planner
