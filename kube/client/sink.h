// What a watch tells a cache. Views are valid only during the call.
#pragma once

#include <string_view>

#include "core/base/json_view.h"

namespace gangway::kube {

class Sink {
 public:
  virtual ~Sink() = default;

  // A full list starts. It may start again before it ends: then forget what was listed so far.
  virtual void begin_list() = 0;
  // Objects of built-in resources have no kind or apiVersion here.
  virtual void listed(JsonView object) = 0;
  // The cache is in sync, and whatever was not listed is gone.
  virtual void end_list() = 0;

  // Added or modified.
  virtual void changed(JsonView object) = 0;
  // Deleted, or no longer selected.
  virtual void deleted(JsonView object) = 0;

  // The cluster does not serve this API. Comes within an empty list, so a cache need do nothing more.
  virtual void absent() {}
  // Already logged, and the watch will try again by itself.
  virtual void failed(std::string_view /*problem*/) {}
};

}  // namespace gangway::kube
