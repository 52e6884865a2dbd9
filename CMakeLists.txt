cmake_minimum_required(VERSION 3.25)
project(
  gangway
  VERSION 0.2.0
  DESCRIPTION "Puts Argo Workflows and Tekton under Kueue"
  LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Libraries.cmake)
include(cmake/Folders.cmake)
include(cmake/Fuzz.cmake)

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(engines)
add_subdirectory(scheduling)
add_subdirectory(status)
add_subdirectory(line)
add_subdirectory(keys)
add_subdirectory(planner)
add_subdirectory(advice)
add_subdirectory(cache)
add_subdirectory(webhooks)
add_subdirectory(kube)
add_subdirectory(informer)
add_subdirectory(controller)
add_subdirectory(certs)
add_subdirectory(server)
add_subdirectory(cli)
add_subdirectory(hack/simulator)

include(cmake/Packaging.cmake)
