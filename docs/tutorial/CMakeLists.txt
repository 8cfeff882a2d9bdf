cmake_minimum_required(VERSION 3.25)
project(outbox LANGUAGES CXX)

find_package(derail REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(GTest REQUIRED)
enable_testing()

# The code under test, which knows nothing of derail.
add_library(outbox outbox.cpp)
target_link_libraries(outbox PUBLIC SQLite::SQLite3)

# An OBJECT library, because a linker drops scenarios from an archive.
add_library(shop OBJECT shop.cpp)
target_link_libraries(shop PUBLIC outbox derail::sim)

# derail::main gives the scenario the whole command line.
add_executable(shop-sim)
target_link_libraries(shop-sim PRIVATE shop derail::main)

add_executable(shop-tests shop_test.cpp)
target_link_libraries(shop-tests PRIVATE shop GTest::gtest_main)
add_test(NAME shop COMMAND shop-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_subdirectory(more)
