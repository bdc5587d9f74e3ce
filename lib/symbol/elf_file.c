#include "symbol/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "io/input.h"
#include "symbol/dwarf_forms.h"

enum { COMPRESSED_WITH_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older headers lack */

static struct mt_error *damaged(const struct mt_elf_file *file)
{
    return mt_error_new("%s: the ELF file is damaged or cut short (%s); copy or link it again",
                        file->path, elf_errmsg(-1));
}

static struct mt_error *check_extent(const struct mt_elf_file *file, const char *what,
                                     uint64_t offset, uint64_t size)
{
    if (offset <= file->paged.bytes.size && size <= file->paged.bytes.size - offset)
        return NULL;
    return mt_error_new("%s: the ELF file is cut short: it has %zu bytes, and %s at offset %" PRIu64
                        " does not fit; copy or link it again",
                        file->path, file->paged.bytes.size, what, offset);
}

static struct mt_error *not_elf(const struct mt_elf_file *file, struct mt_str head)
{
    const char *what = "not an ELF file";
    if (!head.size)
        what = "empty, not an ELF file";
    else if (mt_str_starts(head, ":0") || mt_str_starts(head, ":1") || mt_str_starts(head, ":2"))
        what = "Intel HEX, which has no symbols, not an ELF file";
    else if (mt_str_starts(head, "!<arch>"))
        what = "a static library, not a linked ELF file";
    else if (mt_str_starts(head, "PK\3\4"))
        return mt_error_new("%s: this is a zip archive, not an ELF file; name a file in it, as in "
                            "'%s/NAME'",
                            file->path, file->path);
    else if (mt_str_starts(head, "\x1F\x8B") || mt_str_starts(head, "\xFD\x37zXZ") ||
             mt_str_starts(head, "\x28\xB5\x2F\xFD"))
        return mt_error_new("%s: this is compressed, not an ELF file; unpack it first", file->path);
    return mt_error_new("%s: this is %s; give the file that the linker wrote (often .elf, .axf or "
                        ".out), not a .bin or .hex made from it",
                        file->path, what);
}

static struct mt_error *check_kind(const char *path, int fd, struct stat *status)
{
    if (fstat(fd, status))
        return mt_error_system(errno, "open", path);
    if (S_ISDIR(status->st_mode))
        return mt_error_new("%s: this is a directory, not an ELF file; name the file that the "
                            "linker wrote",
                            path);
    if (!S_ISREG(status->st_mode))
        return mt_error_new("%s: an ELF file cannot be read from a pipe or a device; save it to a "
                            "file first",
                            path);
    return NULL;
}

/* Copies a file of a zip archive to a temporary file, since an ELF file is read at any offset. */
static struct mt_error *unpack(struct mt_context *context, const struct mt_elf_file *file, int *fd)
{
    struct mt_input *input;
    MT_TRY(mt_input_open_bytes(context, file->path, &input));
    struct mt_file copy = {0};
    struct mt_str head;
    struct mt_error *error = mt_input_peek(input, EI_NIDENT, &head);
    if (!error)
        error = mt_str_starts(head, ELFMAG) ? mt_input_to_file(input, &copy) : not_elf(file, head);
    if (mt_input_damage(input))
        error = mt_error_first(
            mt_error_new("%s: %s; copy the archive again", file->path, mt_input_damage(input)),
            error);
    mt_input_close(input);
    if (error)
        mt_file_close(&copy);
    *fd = copy.fd;
    return error;
}

static struct mt_error *open_file(struct mt_elf_owner *owner, struct mt_elf_file *file)
{
    /* Without O_NONBLOCK, a named pipe would wait for a writer before it could be refused. */
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 && errno == ENOTDIR)
        MT_TRY(unpack(owner->context, file, &fd));
    if (fd < 0)
        return mt_error_system(errno, "open", file->path);
    struct stat status;
    struct mt_error *error = check_kind(file->path, fd, &status);
    if (error) {
        close(fd);
        return error;
    }
    MT_TRY(mt_paged_file_init(&file->paged, fd, file->path, &status, &owner->failure));
    MT_TRY(mt_context_add_input(owner->context, &status));

    char head[EI_NIDENT];
    ssize_t size = pread(fd, head, sizeof head, 0);
    if (size < 0)
        return mt_error_system(errno, "read", file->path);
    if (size < SELFMAG || memcmp(head, ELFMAG, SELFMAG) != 0)
        return not_elf(file, (struct mt_str){head, (size_t)size});
    errno = 0;
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf)
        return errno == ENOMEM ? mt_error_system(ENOMEM, "read", file->path) : damaged(file);
    return NULL;
}

static struct mt_error *read_header(struct mt_elf_file *file)
{
    const GElf_Ehdr *header = &file->header;
    MT_TRY(check_extent(file, "the header", 0, sizeof(Elf32_Ehdr)));
    if (!gelf_getehdr(file->elf, &file->header))
        return damaged(file);
    /* libelf treats a file whose section table was cut off like one that never had a table. */
    size_t count = 0;
    if (header->e_shoff && !header->e_shnum && (elf_getshdrnum(file->elf, &count) || !count))
        return check_extent(file, "the section table", header->e_shoff, UINT64_MAX);
    return check_extent(file, "the section table", header->e_shoff,
                        (uint64_t)header->e_shnum * header->e_shentsize);
}

static void find_build_id(struct mt_elf_file *file, Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t at = 0;
    size_t name_at, id_at;
    while (notes && !file->build_id.size &&
           (at = gelf_getnote(notes, at, &note, &name_at, &id_at))) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            file->build_id = (struct mt_str){bytes + id_at, note.n_descsz};
    }
}

static struct mt_error *read_sections(struct mt_elf_file *file)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *at = elf_nextscn(file->elf, NULL); at; at = elf_nextscn(file->elf, at)) {
        GElf_Shdr header;
        if (!gelf_getshdr(at, &header))
            return damaged(file);
        struct mt_elf_section section = {.header = header};
        if (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL && header.sh_size) {
            MT_TRY(check_extent(file, "a section", header.sh_offset, header.sh_size));
            section.bytes =
                mt_str_head(mt_str_tail(file->paged.bytes, header.sh_offset), header.sh_size);
        }
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        section.name = name ? name : "";
        MT_TRY(MT_VEC_PUSH(&file->sections, section));
        if (header.sh_type == SHT_NOTE && header.sh_size)
            find_build_id(file, elf_getdata(at, NULL));
    }
    return NULL;
}

static void read_note_segments(struct mt_elf_file *file)
{
    GElf_Phdr header;
    for (int i = 0; !file->build_id.size && gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_NOTE && header.p_offset < file->paged.bytes.size)
            find_build_id(file,
                          elf_getdata_rawchunk(file->elf, (int64_t)header.p_offset, header.p_filesz,
                                               header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
}

static struct mt_error *read_code_segments(struct mt_elf_file *file)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            MT_TRY(MT_VEC_PUSH(&file->code_segments, header));
    return NULL;
}

static struct mt_error *read_headers(struct mt_elf_file *file)
{
    MT_TRY(read_header(file));
    MT_TRY(read_sections(file));
    read_note_segments(file);
    return read_code_segments(file);
}

static struct mt_elf_file *create(const char *path)
{
    elf_version(EV_CURRENT);
    struct mt_elf_file *file = malloc(sizeof *file);
    char *copy = strdup(path);
    if (!file || !copy) {
        free(file);
        free(copy);
        return NULL;
    }
    *file = (struct mt_elf_file){.path = copy, .build_id = MT_STR("")};
    return file;
}

/* Reads the headers unless there is an error already, and closes the file if there is one then. */
static struct mt_error *finish_opening(struct mt_elf_file **file, struct mt_error *error)
{
    if (!error)
        error = read_headers(*file);
    error = mt_error_first(mt_paged_file_check(&(*file)->paged), error);
    if (error) {
        mt_elf_file_close(*file);
        *file = NULL;
    }
    return error;
}

struct mt_error *mt_elf_file_open(struct mt_elf_owner *owner, const char *path,
                                  struct mt_elf_file **out)
{
    *out = create(path);
    return *out ? finish_opening(out, open_file(owner, *out)) : mt_error_no_memory();
}

struct mt_error *mt_elf_file_of(const char *name, struct mt_buf content, struct mt_elf_file **out)
{
    struct mt_elf_file *file = create(name);
    *out = file;
    if (!file) {
        mt_buf_deinit(&content);
        return mt_error_no_memory();
    }
    file->memory = content;
    file->paged.bytes = mt_buf_str(&content);
    file->elf = elf_memory(content.data, content.size);
    return finish_opening(out, file->elf ? NULL : damaged(file));
}

struct mt_error *mt_elf_file_keep(struct mt_elf_file *file)
{
    if (!file->paged.file.open)
        return NULL;
    elf_cntl(file->elf, ELF_C_FDDONE);
    MT_TRY(mt_paged_file_check(&file->paged));
    mt_paged_file_keep(&file->paged);
    return NULL;
}

void mt_elf_file_close(struct mt_elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->sections.count; i++)
        mt_buf_deinit(&file->sections.items[i].decompressed);
    MT_VEC_FREE(&file->sections);
    MT_VEC_FREE(&file->code_segments);
    elf_end(file->elf);
    mt_paged_file_deinit(&file->paged);
    mt_buf_deinit(&file->memory);
    free(file->path);
    free(file);
}

struct mt_elf_section *mt_elf_file_section(const struct mt_elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (file->sections.items[i].bytes.size && strcmp(file->sections.items[i].name, name) == 0)
            return &file->sections.items[i];
    return NULL;
}

struct mt_str mt_elf_file_load(struct mt_elf_file *file, const char *name)
{
    const struct mt_elf_section *section = mt_elf_file_section(file, name);
    if (!section)
        return MT_STR("");
    mt_paged_file_load(&file->paged, section->bytes);
    return section->bytes;
}

bool mt_elf_file_has_symbol_table(const struct mt_elf_file *file)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (file->sections.items[i].header.sh_type == SHT_SYMTAB)
            return true;
    return false;
}

uint64_t mt_elf_file_uint(const struct mt_elf_file *file, struct mt_cursor *cursor, size_t size)
{
    struct mt_encoding order = {.big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB};
    return mt_form_uint(&order, cursor, size);
}

/* The standard header is an Elf32_Chdr or Elf64_Chdr. In the older form, whose names start with
 * ".zdebug", it is "ZLIB" and a big-endian size. */
static const struct mt_unreadable *decompress(const struct mt_elf_file *file,
                                              struct mt_elf_section *section)
{
    struct mt_cursor cursor = mt_cursor_at(section->bytes, 0);
    uint64_t type = ELFCOMPRESS_ZLIB;
    uint64_t size;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
        type = mt_elf_file_uint(file, &cursor, 4);
        mt_cursor_bytes(&cursor, word - 4);
        size = mt_elf_file_uint(file, &cursor, word);
        mt_cursor_bytes(&cursor, word); /* the alignment */
    } else {
        cursor.failed = !mt_str_eat(&cursor.rest, "ZLIB");
        size = mt_form_uint(&(struct mt_encoding){.big_endian = true}, &cursor, 8);
    }
    if (!cursor.failed && type == ELFCOMPRESS_ZLIB)
        return mt_decompress_zlib(cursor.rest, size, &section->decompressed);
    if (!cursor.failed && type == COMPRESSED_WITH_ZSTD)
        return mt_decompress_zstd(cursor.rest, size, &section->decompressed);
    return &MT_UNREADABLE_DAMAGED;
}

const struct mt_unreadable *mt_elf_file_content(struct mt_elf_file *file,
                                                struct mt_elf_section *section,
                                                struct mt_str *content)
{
    *content = section->bytes;
    if (!(section->header.sh_flags & SHF_COMPRESSED) &&
        !mt_str_starts(mt_str_of(section->name), ".zdebug"))
        return NULL;
    mt_paged_file_load(&file->paged, section->bytes);
    const struct mt_unreadable *problem =
        section->decompressed.data ? NULL : decompress(file, section);
    if (problem)
        mt_buf_deinit(&section->decompressed);
    *content = mt_buf_str(&section->decompressed);
    return problem;
}
