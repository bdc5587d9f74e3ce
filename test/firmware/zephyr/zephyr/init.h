/* A stand-in for Zephyr's header. A test calls the function through `mock_init`. */
#define SYS_INIT(function, level, priority) int (*const mock_init)(void) = function
