/* What a job costs the machine: memory, and CPU time while it waits. */

#include "harness.h"

static double own_pss_mib(void)
{
    char line[256];
    long kib = -1;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file) && sscanf(line, "Pss: %ld", &kib) != 1)
        continue;
    if (kib < 0)
        fail("cannot read Pss from /proc/self/smaps_rollup");
    fclose(file);
    return kib / 1024.0;
}

/* MiB of proportional set size over all ranks, after a ring exchange and a barrier. */
static double memory(void)
{
    uint64_t *out = allocate(words), *in = allocate(words);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    fill(out, seed(0, rank, 0), true);
    MPI_Sendrecv(out, words, MPI_UINT64_T, next, 0, in, words, MPI_UINT64_T, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    check(in, seed(0, previous, 0), true);
    MPI_Barrier(WORLD);
    double own = own_pss_mib(), sum;
    PMPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return sum;
}

/* Percent of a CPU that rank 0 uses while it is blocked in a receive for a second. */
static double idle(void)
{
    uint64_t *message = allocate(words);
    PMPI_Barrier(WORLD);
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    if (rank == 0) {
        MPI_Recv(message, words, MPI_UINT64_T, 1, 0, WORLD, MPI_STATUS_IGNORE);
        check(message, seed(0, 1, 0), true);
    } else if (rank == 1) {
        sleep(1);
        fill(message, seed(0, 1, 0), true);
        MPI_Send(message, words, MPI_UINT64_T, 0, 0, WORLD);
    }
    return 100 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds(CLOCK_MONOTONIC) - wall);
}

int main(int argc, char **argv)
{
    return run_mode(argc, argv, (Mode[]){{"memory", memory}, {"idle", idle}, {NULL, NULL}});
}
