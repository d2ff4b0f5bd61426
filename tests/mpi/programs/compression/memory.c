/* Between two nodes no frame is sent twice, so none may be kept. */
#include "fields.h"
#include <sys/resource.h>

#define COUNT (4 << 20)

static unsigned long long data[COUNT];

static long peak_bytes(void)
{
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss * 1024;
}

static void spread(int count, MPI_Comm comm)
{
    CHECK_OK(MPI_Bcast(data, count, MPI_UINT64_T, 0, comm));
    CHECK_OK(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, count / 2, MPI_UINT64_T, comm));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    MPI_Comm comm = world_with("lz4");
    /* Noise, which does not shrink. */
    unsigned long long state = 1;
    for (int index = 0; index < COUNT; index++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        data[index] = state;
    }
    spread(COUNT / 16, comm);
    long before = peak_bytes();
    newly_compressed();
    spread(COUNT, comm);
    CHECK(newly_compressed() >= (long)sizeof data / 2);
    if (peak_bytes() - before > (long)sizeof data / 4)
        FAIL("%zu bytes of data took %ld more", sizeof data, peak_bytes() - before);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Finalize());
}
