// What a run tells the lines that it stands in: what it asks for, what it holds, and how much work it has left.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

line::LineReport report_to_lines(const View& view, const Decision& all);

}  // namespace gangway::planner
