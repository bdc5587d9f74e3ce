/* A stand-in for Zephyr's header, whose empty macros the module replaces. */
#define sys_port_trace_k_thread_create(thread)
#define sys_port_trace_k_mutex_lock_exit(mutex, timeout, result)
