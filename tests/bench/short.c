/* An auditor for the loader that makes MPI wrong: the call that $SHORT_CALL names moves 24 elements
 * where it should move 25. */

#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* Each of the calls has at most eight arguments, all passed as integers are. */
typedef int Call(long, long, long, long, long, long, long, long);

static Call *real;

static long cut(long argument) { return (int)argument == 25 ? 24 : argument; }

static int shortened(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return real(a, cut(b), cut(c), d, cut(e), f, g, h);
}

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *map, Lmid_t list, uintptr_t *cookie)
{
    return LA_FLG_BINDFROM | LA_FLG_BINDTO;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                       unsigned *flags, const char *name)
{
    const char *chosen = getenv("SHORT_CALL");
    if (!chosen || strcmp(name, chosen) != 0)
        return symbol->st_value;
    real = (Call *)symbol->st_value;
    return (uintptr_t)shortened;
}
