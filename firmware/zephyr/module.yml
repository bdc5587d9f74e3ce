name: ram_trace
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
