# cmake -S . -B build -DFREERTOS_DIR=path/to/FreeRTOS-Kernel && cmake --build build
cmake_minimum_required(VERSION 3.13)
if(NOT CMAKE_TOOLCHAIN_FILE)
    set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/../boards/stm32f4.cmake)
endif()
project(freertos_example C)

set(FREERTOS_DIR "$ENV{FREERTOS_DIR}" CACHE PATH "The folder with tasks.c or Source/tasks.c")
set(kernel ${FREERTOS_DIR})
if(EXISTS "${kernel}/Source/tasks.c")
    set(kernel ${kernel}/Source)
elseif(NOT EXISTS "${kernel}/tasks.c")
    message(FATAL_ERROR "No tasks.c in '${FREERTOS_DIR}'. Pass -DFREERTOS_DIR=path/to/FreeRTOS-Kernel")
endif()
set(port ${kernel}/portable/GCC/ARM_CM3) # for an M4 too, while its FPU is unused

set(RAM_TRACE_WITH_FREERTOS ON)
add_subdirectory(../.. ram_trace)
add_executable(fw.elf main.c ../workload.c ${BOARD_SOURCES}
    ${kernel}/tasks.c ${kernel}/list.c ${kernel}/queue.c
    ${kernel}/portable/MemMang/heap_4.c ${port}/port.c)
target_include_directories(fw.elf PRIVATE . .. ../boards ${kernel}/include ${port})
target_link_libraries(fw.elf PRIVATE ram_trace)
set_source_files_properties(../workload.c PROPERTIES COMPILE_OPTIONS -finstrument-functions)
