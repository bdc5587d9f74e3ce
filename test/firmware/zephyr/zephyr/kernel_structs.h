/* A stand-in for Zephyr's header. */
#pragma once

extern struct z_kernel {
    struct {
        struct k_thread *current, *idle_thread;
    } cpus[1];
} _kernel;
