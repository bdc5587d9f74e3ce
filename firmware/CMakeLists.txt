# add_subdirectory(path/to/firmware ram_trace)
# target_link_libraries(your_firmware PRIVATE ram_trace)
cmake_minimum_required(VERSION 3.13)
project(ram_trace C)

option(RAM_TRACE_ENABLED "Record traces; OFF compiles every call away" ON)
option(RAM_TRACE_NOINIT "Keep the ring's state in .noinit, for ram_trace_recover()" OFF)
set(RAM_TRACE_PORT "" CACHE STRING "A header in ports/, such as cortex_m; empty for callbacks")

add_library(ram_trace STATIC ram_trace.c)
target_include_directories(ram_trace PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(ram_trace
    PUBLIC RAM_TRACE_ENABLED=$<BOOL:${RAM_TRACE_ENABLED}>
    PRIVATE RAM_TRACE_NOINIT=$<BOOL:${RAM_TRACE_NOINIT}>)
if(RAM_TRACE_PORT)
    target_compile_definitions(ram_trace PRIVATE RAM_TRACE_PORT="ports/${RAM_TRACE_PORT}.h")
endif()
