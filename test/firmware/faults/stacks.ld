/* Follows a board's MEMORY. The stack is first in RAM, so that its overflow faults, and is a section,
 * because GDB's gcore saves sections. */
SECTIONS
{
    .stack (NOLOAD) : { KEEP(*(.bss.stack)) } > RAM
}
INCLUDE sections.ld
stack_top = stack + 1024;
