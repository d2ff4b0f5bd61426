/* Keeps the target's references to MPI inside the target.
 *
 * An MPI calls its own MPI_ and PMPI_ functions, and names its own predefined objects, through the
 * loader, which finds the adapter's first. So each relocation that names a symbol of MPI is done
 * again, in the target, in what it depends on, and in the plug-ins that it loads later.
 *
 * RTLD_DEEPBIND would miss the plug-ins, and part the target from the program's `environ` and
 * `malloc`. A namespace of its own would give it a second C library. */

#include "adapter.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
enum { ADDRESS = R_X86_64_64, DATUM = R_X86_64_GLOB_DAT, CALL = R_X86_64_JUMP_SLOT };
#else
enum { ADDRESS = R_AARCH64_ABS64, DATUM = R_AARCH64_GLOB_DAT, CALL = R_AARCH64_JUMP_SLOT };
#endif

static void *target_library;
static void *open_plug_in(const char *path, int flags);

/* For calls that load nothing. UCX puts a hook in place of the adapter's `dlopen`, and opens its own
 * file again while it holds the lock that the hook would wait for. */
static void *(*unhooked_dlopen)(const char *path, int flags);

/* The loader relocates the addresses in a dynamic section on some systems only. */
static word dynamic_entry(const struct link_map *object, ElfW(Sxword) tag, bool is_address)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        word value = entry->d_un.d_val;
        if (entry->d_tag == tag)
            return is_address && value < object->l_addr ? object->l_addr + value : value;
    }
    return 0;
}

/* Gives this protection to the pages that the loader has made read-only after relocating them. */
static void protect(const struct link_map *object, int protection)
{
    Dl_info found;
    if (!dladdr(object->l_ld, &found))
        return;
    const ElfW(Ehdr) *file = found.dli_fbase;
    const ElfW(Phdr) *segment = (const void *)((word)file + file->e_phoff);
    word page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < file->e_phnum; i++, segment++) {
        word start = object->l_addr + segment->p_vaddr, end = (start + segment->p_memsz) & -page;
        if (segment->p_type == PT_GNU_RELRO &&
            mprotect((void *)(start & -page), end - (start & -page), protection))
            give_up("the adapter cannot bind %s to itself: %m", object->l_name);
    }
}

static void *own_definition(const char *name)
{
    if (!strcmp(name, "dlopen"))
        return open_plug_in;
    return strstr(name, "MPI") || strstr(name, "mpi") ? dlsym(target_library, name) : NULL;
}

static void rebind_object(const struct link_map *object)
{
    static const int tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const ElfW(Sym) *symbols = (void *)dynamic_entry(object, DT_SYMTAB, true);
    const char *names = (void *)dynamic_entry(object, DT_STRTAB, true);
    bool is_writable = false;
    for (int table = 0; table < 2; table++) {
        const ElfW(Rela) *entry = (void *)dynamic_entry(object, tables[table][0], true);
        size_t count = dynamic_entry(object, tables[table][1], false) / sizeof *entry;
        for (; count--; entry++) {
            word type = ELF64_R_TYPE(entry->r_info), *place = (word *)(object->l_addr + entry->r_offset);
            if (type != ADDRESS && type != DATUM && type != CALL)
                continue;
            void *own = own_definition(names + symbols[ELF64_R_SYM(entry->r_info)].st_name);
            if (!own || *place == (word)own + entry->r_addend)
                continue;
            if (!is_writable)
                protect(object, PROT_READ | PROT_WRITE);
            is_writable = true;
            *place = (word)own + entry->r_addend;
        }
    }
    if (is_writable)
        protect(object, PROT_READ);
}

/* Puts the adapter in the global scope, so that a target that follows it there stays behind it. */
static void publish_adapter(void)
{
    Dl_info self;
    if (dladdr(&target_library, &self))
        unhooked_dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

static void *open_and_rebind(const char *path, int flags)
{
    if (flags & RTLD_GLOBAL)
        publish_adapter();
    void *known = unhooked_dlopen(path, flags | RTLD_NOLOAD), *library = known ?: dlopen(path, flags);
    struct link_map *object;
    if (!target_library)
        target_library = library;
    /* What this call has loaded is at the end of the loader's list. */
    if (library && !known && !dlinfo(library, RTLD_DI_LINKMAP, &object)) {
        for (; object; object = object->l_next)
            rebind_object(object);
        dlerror();
    }
    return library;
}

/* A name without a directory is looked for on the caller's run path. The tail call keeps the target
 * as that caller. Plug-ins are opened by their paths. */
static void *open_plug_in(const char *path, int flags)
{
    if (path && path[0] != '$' && strchr(path, '/'))
        return open_and_rebind(path, flags);
    return dlopen(path, flags);
}

/* A plug-in that asks for the shared soname gets the adapter, so it must find the target globally. */
void *open_target(const char *path)
{
    unhooked_dlopen = dlopen;
    return open_and_rebind(path, RTLD_LAZY | (TARGET_SHARES_SONAME ? RTLD_GLOBAL : RTLD_LOCAL));
}
