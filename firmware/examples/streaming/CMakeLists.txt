# cmake -S . -B build [-DSTREAM_OVER=rtt] && cmake --build build
cmake_minimum_required(VERSION 3.13)
if(NOT CMAKE_TOOLCHAIN_FILE)
    set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/../boards/stm32f4.cmake)
endif()
project(streaming_example C)

add_subdirectory(../.. ram_trace)
add_executable(fw.elf main.c ../workload.c ${BOARD_SOURCES})
target_include_directories(fw.elf PRIVATE .. ../boards)
target_link_libraries(fw.elf PRIVATE ram_trace)
set_source_files_properties(../workload.c PROPERTIES COMPILE_OPTIONS -finstrument-functions)

set(STREAM_OVER uart CACHE STRING "The link: uart, rtt or itm")
set(STREAM_TURNS 500 CACHE STRING "After how many turns the stream ends; 0 for never")
string(TOUPPER ${STREAM_OVER} link)
target_compile_definitions(fw.elf PRIVATE OVER_${link} TURNS=${STREAM_TURNS}U)
