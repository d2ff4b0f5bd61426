/* An auditor for the loader that makes MPI wrong: a persistent neighbourhood collective always sends
 * the same zeros. Unlike a preloaded shim, it also catches what dlsym finds. */

#define _GNU_SOURCE
#include <link.h>
#include <string.h>

typedef int Init(const void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                 void *);

static Init *real;
static char zeros[1 << 20];

static int stale(const void *out, void *out_counts, void *out_offsets, void *out_type, void *in,
                 void *counts, void *offsets, void *type, void *comm, void *info, void *request)
{
    (void)out;
    return real(zeros, out_counts, out_offsets, out_type, in, counts, offsets, type, comm, info,
                request);
}

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *map, Lmid_t list, uintptr_t *cookie)
{
    return LA_FLG_BINDFROM | LA_FLG_BINDTO;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                       unsigned *flags, const char *name)
{
    if (strcmp(name, "MPI_Neighbor_alltoallv_init") != 0)
        return symbol->st_value;
    real = (Init *)symbol->st_value;
    return (uintptr_t)stale;
}
