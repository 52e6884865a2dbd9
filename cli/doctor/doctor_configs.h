// Finds the configuration of Kueue, Argo and Tekton among what the doctor has gathered.
#pragma once

#include <string>
#include <string_view>

#include "cli/doctor/doctor.h"

namespace gangway::cli {

// Each is absent if it was not found. It lasts as long as the parser's document.
JsonView kueue_configuration(const Facts& facts, JsonParser& parser);
JsonView argo_executor(const Facts& facts, JsonParser& parser);
// The value of one key in one of Tekton's ConfigMaps, read as YAML.
JsonView tekton_setting(const Facts& facts, std::string_view config_map, std::string_view key, JsonParser& parser);

// The name that Argo's controller has for its ConfigMap.
std::string argo_config_name(const Program& argo);

}  // namespace gangway::cli
