gangway_folder(USES Boost::headers OpenSSL::Crypto fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson spdlog::spdlog yaml-cpp)
