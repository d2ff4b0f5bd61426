/* Thousands of live communicators keep their messages apart, and freed ones leave nothing. */
#include "communicators.h"
#include <malloc.h>

enum { LIVE = 5000, CYCLES = 100000 };

static void cycle(int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm comm;
        MPI_Group group;
        if (i % 100 == 0) {
            CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm));
            CHECK_OK(MPI_Barrier(comm));
        } else {
            CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
        }
        CHECK_OK(MPI_Comm_group(comm, &group));
        CHECK_OK(MPI_Group_free(&group));
        CHECK_OK(MPI_Comm_free(&comm));
    }
}

static long heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(void)
{
    static MPI_Comm live[LIVE];
    static MPI_Request sends[LIVE];
    static int numbers[LIVE];
    init_returning_errors();
    cycle(1000);
    long before = heap_in_use();
    cycle(CYCLES);
    CHECK(heap_in_use() - before < 32 * 1024);

    int next = (rank_in(MPI_COMM_WORLD) + 1) % size_of(MPI_COMM_WORLD), got;
    for (int i = 0; i < LIVE; i++) {
        numbers[i] = i;
        CHECK_OK(MPI_Comm_dup(i ? live[i / 2] : MPI_COMM_WORLD, &live[i]));
        CHECK_OK(MPI_Isend(&numbers[i], 1, MPI_INT, next, 0, live[i], &sends[i]));
    }
    for (int i = LIVE - 1; i >= 0; i--) {
        CHECK_OK(MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, live[i], MPI_STATUS_IGNORE));
        CHECK_EQ(got, i);
        CHECK_OK(MPI_Comm_free(&live[i]));
    }
    CHECK_OK(MPI_Waitall(LIVE, sends, MPI_STATUSES_IGNORE));
    return MPI_Finalize();
}
