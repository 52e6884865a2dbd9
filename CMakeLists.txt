cmake_minimum_required(VERSION 3.25)
project(
  gangway
  VERSION 0.3.0
  DESCRIPTION "Puts Argo Workflows and Tekton under Kueue"
  LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Libraries.cmake)
include(cmake/Folders.cmake)
include(cmake/Fuzz.cmake)

add_subdirectory(core)
add_subdirectory(webhooks)
add_subdirectory(kube)
add_subdirectory(certs)
add_subdirectory(server)
add_subdirectory(cli)
add_subdirectory(hack/simulator)

include(cmake/Packaging.cmake)
