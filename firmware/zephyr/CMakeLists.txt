# Zephyr's build reads this file when the directory above is one of its modules.
set(firmware ${CMAKE_CURRENT_LIST_DIR}/..)
zephyr_include_directories(${firmware})
if(NOT CONFIG_RAM_TRACE)
    if(NOT CONFIG_TRACING_USER) # with that, the application may build the tracer itself
        zephyr_compile_definitions(RAM_TRACE_ENABLED=0)
        zephyr_sources(${firmware}/ram_trace.c) # only empty hooks, for -finstrument-functions
    endif()
    return()
endif()

zephyr_library_named(ram_trace)
zephyr_library_sources(${firmware}/ram_trace.c threads.c objects.c)
zephyr_library_compile_definitions(
    RAM_TRACE_MAX_NAMES=${CONFIG_RAM_TRACE_MAX_NAMES}
    RAM_TRACE_MAX_OBJECTS=${CONFIG_RAM_TRACE_MAX_OBJECTS}
    RAM_TRACE_NOINIT=$<BOOL:${CONFIG_RAM_TRACE_NOINIT}>)
if(CONFIG_RAM_TRACE_CRASH)
    set(ram "${CONFIG_RAM_TRACE_RAM}")
    if(ram STREQUAL "")
        math(EXPR ram_bytes "${CONFIG_SRAM_SIZE} * 1024")
        set(ram "${CONFIG_SRAM_BASE_ADDRESS},${ram_bytes}")
    endif()
    zephyr_library_compile_definitions(
        RAM_TRACE_RAM=${ram} RAM_TRACE_CRASH_BYTES=${CONFIG_RAM_TRACE_CRASH_BYTES})
endif()
if(CONFIG_RAM_TRACE_PORT)
    zephyr_library_compile_definitions(RAM_TRACE_PORT="ports/${CONFIG_RAM_TRACE_PORT}.h")
else()
    zephyr_library_compile_definitions(RAM_TRACE_PORT="zephyr/ram_trace_lock.h")
endif()

# The module's zephyr/tracing/tracing.h has to be found before the kernel's.
target_include_directories(zephyr_interface BEFORE INTERFACE ${CMAKE_CURRENT_LIST_DIR}/include)

# The linker sends calls of these functions to their __wrap_ versions.
set(wrapped sys_trace_isr_enter sys_trace_isr_exit sys_clock_announce z_impl_k_thread_priority_set)
if(CONFIG_RAM_TRACE_HEAP)
    zephyr_library_sources(heap.c)
    list(APPEND wrapped k_malloc k_calloc k_realloc k_aligned_alloc k_free
        k_heap_alloc k_heap_calloc k_heap_realloc k_heap_aligned_alloc k_heap_free)
    if(CONFIG_COMMON_LIBC_MALLOC OR CONFIG_NEWLIB_LIBC)
        list(APPEND wrapped malloc calloc realloc aligned_alloc free)
    endif()
endif()
foreach(name ${wrapped})
    zephyr_link_libraries(-Wl,--wrap=${name})
endforeach()

if(CONFIG_RAM_TRACE_BUILD_ID)
    zephyr_link_libraries(-Wl,--build-id=sha1)
    zephyr_linker_sources(SECTIONS build_id.ld)
endif()
