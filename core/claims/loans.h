// Which pods of a run use a slot that its maker has lent it.
#pragma once

#include <span>

#include "core/claims/budgets.h"

namespace gangway {

// Whether any of them is inside a scope that asks for one of the slots in `loan`.
bool any_is_under_loan(const Run& run, const Site& site, std::span<const Pod* const> pods, const Resources& loan);

}  // namespace gangway
