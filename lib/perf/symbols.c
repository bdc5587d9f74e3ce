/* Each address of a module is looked up once. hiperf's functions are named as in the text of
 * `hiperf dump`, and all others as the reader of `perf script` names them, so that a recording and
 * its text compare equal. */
#include "perf/symbols.h"

#include <inttypes.h>

#include "base/number.h"
#include "crash/return_address.h"
#include "event/trace.h"
#include "import/perf_name.h"
#include "perf/maps.h"
#include "perf/stored_symbols.h"
#include "perf/symbol_files.h"
#include "symbol/demangle.h"

enum { PROTECTION_JIT = 0x4000, MODULES_IN_WARNING = 5, STRAY_ADDRESS_LIMIT = 1 << 18 };

enum module_kind {
    NO_MAP, /* only module 0 */
    PROGRAM,
    KERNEL,
    KERNEL_MODULE,
    STORED_JIT, /* simpleperf's copy of compiled Java code */
    ANONYMOUS,  /* a process's memory without a file, where a JIT compiler may put code */
};

/* A file that is mapped. */
struct module {
    enum module_kind kind;
    struct mt_str path;
    struct mt_build_id build_id;
    const struct mt_perf_stored_file *stored;
    uint64_t code_offset; /* these two describe its first executable map */
    uint64_t code_size;
    bool searched;
    struct mt_image *image;
    uint64_t kernel_bias; /* from an address in memory to that in vmlinux */
    struct mt_perf_symbol_table jit;
    struct mt_map known[2]; /* from an address to its place in `runs`; [1] has return addresses */
    int64_t unnamed;
};

struct mt_perf_symbols {
    struct mt_source *source;
    enum mt_perf_writer writer;
    int64_t gaps[MT_PERF_STACK_GAPS]; /* counts of samples */
    struct mt_perf_stored stored;
    struct mt_perf_symbol_files files;
    struct mt_perf_kernel kernel;
    struct mt_perf_maps maps;
    struct mt_intern keys;         /* a module's kind, build ID and path */
    MT_VEC(struct module) modules; /* by the number of the key */
    MT_VEC(mt_name_id) runs;       /* each is a count and as many names, outermost first */
    MT_VEC(mt_name_id) names;
    struct mt_locations located;
    struct mt_buf text, linker_name, demangled;
};

/* One address that is looked up. */
struct place {
    struct module *module;
    const struct mt_perf_mapping *mapping;
    uint64_t address;
    uint64_t offset; /* in the file */
    bool is_caller;
};

struct mt_error *mt_perf_symbols_open(struct mt_perf_file *file,
                                      const struct mt_read_options *options,
                                      struct mt_perf_symbols **out)
{
    struct mt_perf_symbols *self = *out = calloc(1, sizeof *self);
    if (!self)
        return mt_error_no_memory();
    self->source = file->source;
    self->writer = file->writer;
    MT_TRY(MT_VEC_PUSH(&self->modules, (struct module){.path = MT_STR("[unknown]")}));
    MT_TRY(mt_perf_stored_read(&self->stored, file));
    self->kernel.build_id =
        mt_perf_stored_find(&self->stored, MT_STR(MT_PERF_KERNEL_PATH))->build_id;
    return mt_perf_symbol_files_init(&self->files, file, options);
}

static bool is_anonymous(struct mt_str path)
{
    return !path.size || mt_str_is(path, "//anon") || mt_str_starts(path, "/dev/zero") ||
           mt_str_starts(path, "/anon_hugepage") || mt_str_starts(path, "/memfd:") ||
           mt_str_is(path, "[heap]") || mt_str_starts(path, "[stack");
}

/* HongMeng's servers have maps of the kernel's space under their own process IDs. */
static enum module_kind kind_of(const struct mt_perf_symbols *self,
                                const struct mt_perf_record *record)
{
    const struct mt_perf_map *map = &record->map;
    if (map->space == MT_PERF_KERNEL && (!record->pid || record->pid == MT_PERF_KERNEL_PID))
        return mt_str_starts(map->path, MT_PERF_KERNEL_PATH) ? KERNEL : KERNEL_MODULE;
    if (map->protection & PROTECTION_JIT)
        return STORED_JIT;
    return self->files.tries_this_machine && !map->is_data && is_anonymous(map->path) ? ANONYMOUS
                                                                                      : PROGRAM;
}

static struct mt_error *find_module(struct mt_perf_symbols *self, enum module_kind kind,
                                    const struct mt_perf_record *record, uint32_t *number)
{
    struct mt_str id = mt_str_head(record->map.build_id, sizeof self->kernel.build_id.bytes);
    struct mt_buf *key = &self->text;
    key->size = 0;
    mt_buf_char(key, (char)kind);
    mt_buf_add(key, id);
    if (kind == ANONYMOUS)
        mt_buf_printf(key, "perf-%" PRIu32 ".map", record->pid);
    else
        mt_buf_add(key, kind == KERNEL ? MT_STR(MT_PERF_KERNEL_PATH) : record->map.path);
    MT_TRY(mt_buf_error(key));
    MT_TRY(mt_intern_add(&self->keys, mt_buf_str(key), number));
    if (*number < self->modules.count)
        return NULL;
    struct module module = {.kind = kind,
                            .path = mt_str_tail(mt_intern_text(&self->keys, *number), 1 + id.size)};
    module.stored = mt_perf_stored_find(&self->stored, module.path);
    module.build_id = module.stored->build_id;
    if (id.size) {
        memcpy(module.build_id.bytes, id.data, id.size);
        module.build_id.size = id.size;
    }
    return MT_VEC_PUSH(&self->modules, module);
}

/* The kernel's map is named "[kernel.kallsyms]_text". Linux perf gives that symbol's address as the
 * offset, and simpleperf as the start. */
static void place_kernel(struct mt_perf_symbols *self, const struct mt_perf_map *map,
                         const struct module *module)
{
    struct mt_str anchor = mt_str_tail(map->path, strlen(MT_PERF_KERNEL_PATH));
    if (module->build_id.size)
        self->kernel.build_id = module->build_id;
    if (mt_str_is(anchor, "_text") || mt_str_is(anchor, "_stext")) {
        self->kernel.anchor = mt_str_is(anchor, "_text") ? MT_STR("_text") : MT_STR("_stext");
        self->kernel.anchor_address = map->offset ? map->offset : map->start;
    }
}

static struct mt_error *add_map(struct mt_perf_symbols *self, const struct mt_perf_record *record)
{
    const struct mt_perf_map *map = &record->map;
    if (map->space == MT_PERF_ELSEWHERE)
        return NULL;
    enum module_kind kind = kind_of(self, record);
    struct mt_perf_mapping mapping = {
        map->start, map->start + MT_MIN(map->size, UINT64_MAX - map->start), map->offset, 0};
    MT_TRY(find_module(self, kind, record, &mapping.module));
    struct module *module = &self->modules.items[mapping.module];
    /* The loader first maps all of a library, and then each segment over that. */
    if (!map->is_data && !module->searched) {
        module->code_offset = map->offset;
        module->code_size = map->size;
    }
    if (kind == KERNEL)
        place_kernel(self, map, module);
    bool in_kernel = kind == KERNEL || kind == KERNEL_MODULE;
    return mt_perf_maps_add(&self->maps, in_kernel ? MT_PERF_KERNEL_PID : record->pid, mapping);
}

struct mt_error *mt_perf_symbols_follow(struct mt_perf_symbols *symbols,
                                        const struct mt_perf_record *record)
{
    if (record->kind == MT_PERF_MAP)
        return add_map(symbols, record);
    if (record->pid == MT_PERF_KERNEL_PID)
        return NULL;
    if (record->kind == MT_PERF_COMM && record->comm.is_exec)
        mt_perf_maps_exec(&symbols->maps, record->pid);
    if (record->kind == MT_PERF_FORK && record->pid != record->fork.parent_pid &&
        !record->fork.is_synthetic)
        return mt_perf_maps_fork(&symbols->maps, record->pid, record->fork.parent_pid);
    return NULL;
}

/* Appends `text` to the run that is being made. */
static struct mt_error *add_text(struct mt_perf_symbols *self)
{
    mt_name_id name;
    MT_TRY(mt_buf_error(&self->text));
    MT_TRY(mt_trace_intern(self->source->trace, mt_buf_str(&self->text), &name));
    return MT_VEC_PUSH(&self->runs, name);
}

static struct mt_error *add_function(struct mt_perf_symbols *self, struct mt_str name)
{
    if (mt_is_mangled(name)) {
        self->linker_name.size = 0;
        mt_buf_add(&self->linker_name, name);
        MT_TRY(mt_demangle(mt_buf_c_str(&self->linker_name), &self->demangled));
        MT_TRY(mt_buf_error(&self->linker_name));
        name = mt_buf_str(&self->demangled);
    }
    if (!name.size)
        return NULL;
    self->text.size = 0;
    if (self->writer == MT_WRITER_HIPERF)
        mt_buf_add(&self->text, name);
    else
        mt_perf_add_name(&self->text, (struct mt_perf_frame){name, MT_STR("")});
    return add_text(self);
}

static struct mt_error *search(struct mt_perf_symbols *self, struct module *module)
{
    if (module->searched)
        return NULL;
    module->searched = true;
    if (module->kind == PROGRAM)
        return mt_perf_find_image(&self->files, module->path, &module->build_id, &module->image);
    if (module->kind == KERNEL)
        return mt_perf_find_vmlinux(&self->files, &self->kernel, &module->image,
                                    &module->kernel_bias);
    return module->kind == ANONYMOUS
               ? mt_perf_find_jit_map(&self->files, module->path, &module->jit)
               : NULL;
}

static uint64_t stored_address(const struct place *place)
{
    const struct mt_perf_stored_file *stored = place->module->stored;
    if (stored->origin == MT_FROM_ZERO || place->module->kind == STORED_JIT)
        return place->address;
    return stored->bias +
           (stored->origin == MT_FROM_MAP ? place->address - place->mapping->start : place->offset);
}

static bool image_address(const struct place *place, uint64_t *address)
{
    const struct module *module = place->module;
    if (module->kind == KERNEL)
        *address = place->address + module->kernel_bias;
    else if (module->stored->origin != MT_FROM_ZERO)
        *address = stored_address(place);
    else
        return mt_image_address_of_offset(module->image, place->offset, module->code_offset,
                                          module->code_size, address);
    return true;
}

/* The unwinders of hiperf and simpleperf may have moved a return address back into its call, and a
 * signal handler's caller made no call. */
static struct mt_error *add_from_image(struct mt_perf_symbols *self, const struct place *place)
{
    struct mt_image *image = place->module->image;
    uint64_t address;
    if (!image || !image_address(place, &address))
        return NULL;
    if (place->is_caller) {
        struct mt_code_site site;
        MT_TRY(mt_code_site_inspect(image, address, &site));
        if (!site.decoded || site.follows_call)
            address = mt_image_call_site(image, address);
    }
    MT_TRY(mt_image_locate(image, address, &self->located));
    for (size_t i = self->located.list.count; i--;)
        MT_TRY(add_function(self, self->located.list.items[i].function));
    return NULL;
}

/* Compares "[a_b]" from kallsyms with a map's "[a_b]", "a_b" or "/lib/a-b.ko". */
static bool is_same_module(struct mt_str tag, struct mt_str path)
{
    struct mt_str name = mt_perf_kernel_module_name(path);
    if (!name.size)
        name = path;
    if (!mt_str_starts(name, "["))
        tag = mt_str_tail(mt_str_head(tag, tag.size - 1), 1);
    for (size_t i = 0; i < MT_MIN(tag.size, name.size); i++)
        if (tag.data[i] != (name.data[i] == '-' ? '_' : name.data[i]))
            return false;
    return tag.size == name.size;
}

/* Modules move apart from the kernel, so a list from another boot cannot name their functions. */
static struct mt_error *add_from_kallsyms(struct mt_perf_symbols *self, const struct place *place)
{
    MT_TRY(mt_perf_find_kallsyms(&self->files, &self->kernel));
    uint64_t bias = self->files.kallsyms_bias;
    const struct mt_perf_symbol *symbol =
        mt_perf_symbol_at(&self->files.kallsyms, place->address + bias);
    if (!symbol)
        return NULL;
    struct mt_str rest = symbol->name;
    struct mt_str name = mt_str_take(&rest, mt_is_not_space);
    struct mt_str tag = mt_str_trim(rest);
    bool fits = !(tag.size && bias) && symbol->address - bias >= place->mapping->start &&
                (place->module->kind == KERNEL || is_same_module(tag, place->module->path));
    return fits ? add_function(self, name) : NULL;
}

static const struct mt_perf_symbol *listed_symbol(const struct mt_perf_symbols *self,
                                                  const struct place *place)
{
    const struct module *module = place->module;
    if (module->kind == ANONYMOUS)
        return mt_perf_symbol_at(&module->jit, place->address);
    const struct mt_perf_symbol *symbol =
        mt_perf_symbol_at(&module->stored->table, stored_address(place));
    if (symbol || module->kind != KERNEL_MODULE)
        return symbol;
    /* The kernel's list can have the module's functions too. */
    symbol = mt_perf_symbol_at(
        &mt_perf_stored_find(&self->stored, MT_STR(MT_PERF_KERNEL_PATH))->table, place->address);
    return symbol && symbol->address >= place->mapping->start ? symbol : NULL;
}

/* Appends the functions at a mapped address, from the first source that has any. */
static struct mt_error *add_functions(struct mt_perf_symbols *self, const struct place *place)
{
    size_t start = self->runs.count;
    MT_TRY(search(self, place->module));
    MT_TRY(add_from_image(self, place));
    const struct mt_perf_symbol *symbol =
        self->runs.count == start ? listed_symbol(self, place) : NULL;
    if (symbol)
        MT_TRY(add_function(self, symbol->name));
    bool in_kernel = place->module->kind == KERNEL || place->module->kind == KERNEL_MODULE;
    return self->runs.count == start && in_kernel ? add_from_kallsyms(self, place) : NULL;
}

static struct mt_error *add_unnamed(struct mt_perf_symbols *self, const struct place *place)
{
    struct mt_str path = place->module->path;
    place->module->unnamed++;
    self->text.size = 0;
    if (self->writer == MT_WRITER_HIPERF && place->mapping)
        mt_buf_printf(&self->text, "%.*s+0x%" PRIx64, MT_STR_ARG(path), stored_address(place));
    else
        mt_perf_add_name(&self->text, (struct mt_perf_frame){MT_STR(""), path});
    return add_text(self);
}

/* Sets *run to the index of the first name for this place. */
static struct mt_error *look_up(struct mt_perf_symbols *self, const struct place *place,
                                uint32_t *run)
{
    struct module *module = place->module;
    bool by_offset = module->kind == PROGRAM && (module->stored->origin != MT_FROM_ZERO ||
                                                 !module->stored->table.symbols.count);
    struct mt_map *known = &module->known[place->is_caller];
    uint64_t key = by_offset ? place->offset : place->address;
    /* A broken call chain has any number of stray addresses, which then count as one. */
    if (!place->mapping && known->count >= STRAY_ADDRESS_LIMIT)
        key = 0;
    if ((*run = mt_map_get(known, key)))
        return NULL;
    MT_TRY(MT_VEC_PUSH(&self->runs, 0));
    *run = (uint32_t)self->runs.count;
    if (place->mapping)
        MT_TRY(add_functions(self, place));
    if (self->runs.count == *run) {
        MT_TRY(add_unnamed(self, place));
        module->unnamed -= mt_map_get(&module->known[!place->is_caller], key) != 0;
    }
    self->runs.items[*run - 1] = (mt_name_id)(self->runs.count - *run);
    return mt_map_put(known, key, *run);
}

static const struct mt_perf_mapping *find_mapping(const struct mt_perf_symbols *self,
                                                  const struct mt_perf_address *frame)
{
    if (frame->space == MT_PERF_ELSEWHERE)
        return NULL;
    struct mt_perf_process process = mt_perf_maps_of(&self->maps, frame->pid);
    const struct mt_perf_mapping *mapping = mt_perf_mapping_at(process.space, frame->address);
    if (mapping)
        return mapping;
    return mt_perf_mapping_at(frame->space == MT_PERF_KERNEL
                                  ? mt_perf_maps_of(&self->maps, MT_PERF_KERNEL_PID).space
                                  : process.before_exec,
                              frame->address);
}

/* hiperf names an address outside every map after the thread. */
static struct mt_error *name_stray(struct mt_perf_symbols *self, struct mt_str comm,
                                   uint64_t address, mt_name_id *name)
{
    self->text.size = 0;
    mt_buf_printf(&self->text, "%.*s@0x%" PRIx64, MT_STR_ARG(comm), address);
    MT_TRY(mt_buf_error(&self->text));
    return mt_trace_intern(self->source->trace, mt_buf_str(&self->text), name);
}

struct mt_error *mt_perf_symbols_name(struct mt_perf_symbols *symbols,
                                      const struct mt_perf_sample *sample, const mt_name_id **names,
                                      size_t *count)
{
    if (sample->frame_count && sample->frames[0].space == MT_PERF_USER)
        mt_perf_maps_end_exec(&symbols->maps, sample->frames[0].pid);
    symbols->gaps[sample->gap]++;
    symbols->names.count = 0;
    const struct mt_perf_mapping *mapping = NULL;
    for (size_t i = sample->frame_count; i--;) {
        const struct mt_perf_address *frame = &sample->frames[i];
        if (!mapping || frame->address < mapping->start || frame->address >= mapping->end ||
            frame->pid != frame[1].pid || frame->space != frame[1].space)
            mapping = find_mapping(symbols, frame);
        /* The first frame of each space is where it was interrupted. */
        struct place place = {&symbols->modules.items[mapping ? mapping->module : 0], mapping,
                              frame->address,
                              mapping ? frame->address - mapping->start + mapping->offset : 0,
                              i && frame[-1].space == frame->space && frame[-1].pid == frame->pid};
        uint32_t run;
        MT_TRY(look_up(symbols, &place, &run));
        const mt_name_id *found = &symbols->runs.items[run];
        MT_TRY(MT_VEC_RESERVE(&symbols->names, symbols->names.count + found[-1]));
        for (size_t k = 0; k < found[-1]; k++)
            symbols->names.items[symbols->names.count++] = found[k];
        if (!mapping && symbols->writer == MT_WRITER_HIPERF)
            MT_TRY(name_stray(symbols, sample->comm, frame->address, MT_VEC_LAST(&symbols->names)));
    }
    *names = symbols->names.items;
    *count = MT_MIN(symbols->names.count, MT_STACK_LIMIT);
    return NULL;
}

/* The modules that one warning names. */
struct lack {
    int64_t addresses;
    size_t modules;
    const struct module *worst[MODULES_IN_WARNING];
};

static void add_lack(struct lack *lack, const struct module *module)
{
    lack->addresses += module->unnamed;
    lack->modules++;
    for (size_t i = 0; i < MT_COUNT(lack->worst) && module; i++) {
        const struct module *other = lack->worst[i];
        if (!other || other->unnamed < module->unnamed) {
            lack->worst[i] = module;
            module = other;
        }
    }
}

static struct mt_error *warn_of_lack(struct mt_perf_symbols *self, const struct lack *lack,
                                     const char *remedy)
{
    struct mt_buf *list = &self->text;
    list->size = 0;
    for (size_t i = 0; i < MT_COUNT(lack->worst) && lack->worst[i]; i++)
        mt_buf_printf(list, "%s%.*s", i ? ", " : "",
                      MT_STR_ARG(mt_str_base_name(lack->worst[i]->path)));
    if (lack->modules > MT_COUNT(lack->worst))
        mt_buf_printf(list, " and %zu more", lack->modules - MT_COUNT(lack->worst));
    mt_source_count(self->source, MT_UNRESOLVED_ADDRESSES, lack->addresses,
                    "%s address%s no name in %s; %s", mt_label_count(lack->addresses).text,
                    lack->addresses == 1 ? " has" : "es have", mt_buf_c_str(list), remedy);
    return mt_buf_error(list);
}

static void warn_of_gaps(const struct mt_perf_symbols *self)
{
    static const char *const remedies[] = {
        [MT_WRITER_PERF] = ("Run 'perf script' on the machine that recorded it, and give mtrace "
                            "that text, or record with --call-graph fp"),
        [MT_WRITER_HIPERF] = "Record without --disable-unwind, or with -s fp",
        [MT_WRITER_SIMPLEPERF] = "Record without --no-unwind, or with --call-graph fp",
    };
    int64_t raw = self->gaps[MT_PERF_NOT_UNWOUND];
    int64_t absent = self->gaps[MT_PERF_NOT_IN_TABLE];
    mt_source_count(self->source, MT_UNRESOLVED_ADDRESSES, raw,
                    "the stacks of %s sample%s were never unwound, so their callers are missing "
                    "and only self weights are right. %s",
                    mt_label_count(raw).text, mt_plural(raw), remedies[self->writer]);
    mt_source_count(self->source, MT_UNRESOLVED_ADDRESSES, absent,
                    "the callers of %s sample%s are missing from the file's table of stacks; copy "
                    "the file again, or record without --dedup_stack",
                    mt_label_count(absent).text, mt_plural(absent));
}

struct mt_error *mt_perf_symbols_finish(struct mt_perf_symbols *symbols)
{
    warn_of_gaps(symbols);
    mt_perf_symbol_files_finish(&symbols->files);
    struct lack programs = {0}, kernel = {0}, jit = {0};
    for (size_t i = 1; i < symbols->modules.count; i++) {
        const struct module *module = &symbols->modules.items[i];
        if (module->unnamed)
            add_lack(module->kind == ANONYMOUS                                 ? &jit
                     : module->kind == KERNEL || module->kind == KERNEL_MODULE ? &kernel
                                                                               : &programs,
                     module);
    }
    MT_TRY(warn_of_lack(symbols, &programs,
                        "give the unstripped files of the recorded build with --symbols DIR"));
    MT_TRY(warn_of_lack(symbols, &kernel,
                        "copy /proc/kallsyms as root on the recorded machine, and give it with "
                        "--symbols"));
    MT_TRY(warn_of_lack(symbols, &jit,
                        "if a JIT compiler wrote that file into /tmp, give it with --symbols"));
    int64_t stray = symbols->modules.items[0].unnamed;
    mt_source_count(symbols->source, MT_UNRESOLVED_ADDRESSES, stray,
                    "%s address%s outside every recorded map; if call chains are broken, compile "
                    "with -fno-omit-frame-pointer",
                    mt_label_count(stray).text, stray == 1 ? " lies" : "es lie");
    return NULL;
}

void mt_perf_symbols_close(struct mt_perf_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->modules.count; i++) {
        struct module *module = &symbols->modules.items[i];
        mt_perf_symbol_table_deinit(&module->jit);
        mt_map_deinit(&module->known[0]);
        mt_map_deinit(&module->known[1]);
    }
    MT_VEC_FREE(&symbols->modules);
    MT_VEC_FREE(&symbols->runs);
    MT_VEC_FREE(&symbols->names);
    MT_VEC_FREE(&symbols->located.list);
    mt_perf_stored_deinit(&symbols->stored);
    mt_perf_symbol_files_deinit(&symbols->files);
    mt_perf_maps_deinit(&symbols->maps);
    mt_intern_deinit(&symbols->keys);
    mt_buf_deinit(&symbols->text);
    mt_buf_deinit(&symbols->linker_name);
    mt_buf_deinit(&symbols->demangled);
    free(symbols);
}
