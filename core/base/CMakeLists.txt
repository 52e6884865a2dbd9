gangway_folder(USES Boost::headers OpenSSL::Crypto Threads::Threads fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson spdlog::spdlog
                    yaml-cpp::yaml-cpp)
