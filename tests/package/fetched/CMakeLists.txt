cmake_minimum_required(VERSION 3.25)
project(fetched LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(derail GIT_REPOSITORY ${DERAIL_URL} GIT_TAG ${DERAIL_TAG})
FetchContent_MakeAvailable(derail)

add_executable(my-sim greeting.cpp)
target_link_libraries(my-sim PRIVATE derail::main)
