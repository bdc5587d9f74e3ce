/* Keeps the GNU build ID in flash, where the tracer copies it into each dump. */
SECTION_PROLOGUE(.note.gnu.build-id,,)
{
    __ram_trace_build_id = .;
    KEEP(*(.note.gnu.build-id))
} GROUP_ROM_LINK_IN(RAMABLE_REGION, ROMABLE_REGION)
