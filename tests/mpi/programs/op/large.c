/* The callbacks note what they are given and read nothing, so the buffers need no real memory. */
#include "check.h"
#include <limits.h>
#include <sys/mman.h>

static const MPI_Count total = 2LL * INT_MAX + 5;
static char *memory;
static MPI_Count seen;
static int calls;

static void with_large_count(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(in == memory + seen && inout == memory + total + seen && *type == MPI_CHAR);
    seen += *count;
    calls++;
}

static void with_int_count(void *in, void *inout, int *count, MPI_Datatype *type)
{
    with_large_count(in, inout, &(MPI_Count){*count}, type);
}

static void reduce(MPI_Op op, int expected_calls)
{
    seen = calls = 0;
    CHECK_OK(MPI_Reduce_local_c(memory, memory + total, total, MPI_CHAR, op));
    CHECK_EQ(seen, total);
    CHECK_EQ(calls, expected_calls);
    CHECK_OK(MPI_Op_free(&op));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    memory = mmap(NULL, 2 * total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    MPI_Op op;
    CHECK_OK(MPI_Op_create(with_int_count, 1, &op));
    reduce(op, 3);
    CHECK_OK(MPI_Op_create_c(with_large_count, 1, &op));
    reduce(op, 1);
    return MPI_Finalize();
}
