# add_subdirectory(path/to/firmware ram_trace)
# target_link_libraries(your_firmware PRIVATE ram_trace)
cmake_minimum_required(VERSION 3.13)
project(ram_trace C)

option(RAM_TRACE_ENABLED "Record traces; OFF compiles every call away" ON)
option(RAM_TRACE_NOINIT "Keep the ring's state in .noinit, for ram_trace_recover()" OFF)
option(RAM_TRACE_WITH_FREERTOS "Record the tasks of FreeRTOS" OFF)
set(RAM_TRACE_CORES 1 CACHE STRING "The number of cores that run this firmware")
set(RAM_TRACE_CORE_ID "" CACHE STRING "An expression for the number of the running core, if the port has none")
set(RAM_TRACE_PORT "" CACHE STRING "A header in ports/, such as cortex_m; empty for callbacks")
set(RAM_TRACE_RAM "" CACHE STRING "START,SIZE of the RAM that a crash record may read; empty for no record")
set(RAM_TRACE_CRASH_BYTES 4096 CACHE STRING "The bytes of a crash record that hold memory")

add_library(ram_trace STATIC ram_trace.c)
target_include_directories(ram_trace PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# These let a link with --gc-sections leave out the parts that the firmware does not call.
target_compile_options(ram_trace PRIVATE
    "$<$<OR:$<C_COMPILER_ID:GNU>,$<C_COMPILER_ID:Clang>>:-ffunction-sections;-fdata-sections>")
target_compile_definitions(ram_trace PUBLIC RAM_TRACE_ENABLED=$<BOOL:${RAM_TRACE_ENABLED}>)
if(RAM_TRACE_RAM STREQUAL "")
    target_compile_definitions(ram_trace PRIVATE RAM_TRACE_NOINIT=$<BOOL:${RAM_TRACE_NOINIT}>)
else()
    target_compile_definitions(ram_trace
        PRIVATE RAM_TRACE_RAM=${RAM_TRACE_RAM} RAM_TRACE_CRASH_BYTES=${RAM_TRACE_CRASH_BYTES})
endif()
if(RAM_TRACE_CORES GREATER 1)
    target_compile_definitions(ram_trace PUBLIC RAM_TRACE_CORES=${RAM_TRACE_CORES})
endif()
if(NOT RAM_TRACE_CORE_ID STREQUAL "") # a definition cannot have parentheses in its name
    target_compile_options(ram_trace PRIVATE "-DRAM_TRACE_CORE_ID()=(${RAM_TRACE_CORE_ID})")
endif()
if(RAM_TRACE_PORT)
    target_compile_definitions(ram_trace PRIVATE RAM_TRACE_PORT="ports/${RAM_TRACE_PORT}.h")
endif()

# Zephyr keeps the processor's compiler options in a target. Without them the library still links,
# but the firmware does not boot.
if(TARGET zephyr_interface)
    target_link_libraries(ram_trace PRIVATE zephyr_interface)
endif()

# The hooks reach every target that links ram_trace, and the targets of the kernel's own CMake files.
function(ram_trace_hook_freertos)
    if(TARGET freertos_config)
        target_link_libraries(freertos_config INTERFACE ram_trace)
    elseif(TARGET freertos_kernel)
        target_link_libraries(freertos_kernel PRIVATE ram_trace)
    endif()
endfunction()

if(RAM_TRACE_WITH_FREERTOS)
    set(hooks ${CMAKE_CURRENT_SOURCE_DIR}/ports/freertos_cmake)
    target_compile_options(ram_trace INTERFACE
        "$<$<COMPILE_LANGUAGE:C,CXX>:-include${hooks}/first.h>"
        "$<$<COMPILE_LANGUAGE:C,CXX>:-iquote${hooks}>")
    if(CMAKE_VERSION VERSION_LESS 3.19)
        ram_trace_hook_freertos()
    else() # the kernel may be added later
        cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL ram_trace_hook_freertos)
    endif()
endif()
