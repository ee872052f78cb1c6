# A project of a user's. It fetches copse from COPSE_URL, or else finds it installed.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(COPSE_URL)
  include(FetchContent)
  FetchContent_Declare(copse GIT_REPOSITORY ${COPSE_URL} GIT_TAG ${COPSE_TAG})
  FetchContent_MakeAvailable(copse)
else()
  find_package(copse 0.1 REQUIRED)
endif()

add_executable(pipeline ../../examples/pipeline.cpp)
target_link_libraries(pipeline PRIVATE copse::copse)
