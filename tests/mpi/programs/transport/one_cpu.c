/* On one CPU, a waiting rank must hand the CPU over by itself, not wait to be preempted. */
#include "transport.h"

enum { ROUNDS = 2000 };

static long given_way;

/* Takes the place of the C library's function, for MPI too. */
int sched_yield(void)
{
    given_way++;
    return syscall(SYS_sched_yield);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int size = size_of(MPI_COMM_WORLD), one = 1, sum;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        CHECK_EQ(sum, size);
    }
    long total;
    MPI_Allreduce(&given_way, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK(total >= ROUNDS);
    return MPI_Finalize();
}
