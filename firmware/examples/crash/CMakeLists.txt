# cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.13)
if(NOT CMAKE_TOOLCHAIN_FILE)
    set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/../boards/stm32f4.cmake)
endif()
project(crash_example C)

set(RAM_TRACE_RAM 0x20000000,0x20000 CACHE STRING "The start and the size of RAM")
add_subdirectory(../.. ram_trace)
add_executable(fw.elf main.c protocol.c settings.c ${BOARD_SOURCES})
target_include_directories(fw.elf PRIVATE ../boards)
target_link_libraries(fw.elf PRIVATE ram_trace)
set_source_files_properties(protocol.c PROPERTIES COMPILE_OPTIONS -finstrument-functions)
