# The toolchain and board files for the STM32F4 examples.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(boards ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -O2 -g -Wall -Wextra -ffunction-sections")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-nostartfiles --specs=nano.specs -Wl,--build-id,--gc-sections -L\"${boards}\" -Tstm32f4.ld")
set(BOARD_SOURCES ${boards}/stm32f4.c ${boards}/cortex_m.c ${boards}/console.c)
