/* The machine has only RAM, and starts at its first byte. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 512K
    RAM (rw) : ORIGIN = 0x80080000, LENGTH = 128K
}
INCLUDE sections.ld
