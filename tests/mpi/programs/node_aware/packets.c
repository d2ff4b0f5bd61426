/* Prints how many TCP segments the kernel sends for a dense halo: in three steps, and directly.
 * It counts those of the whole network namespace. */
#include "modes.h"

enum { ROUNDS = 50 };

static long long segments_sent(void)
{
    char line[1024];
    long long count = -1;
    FILE *statistics = fopen("/proc/self/net/snmp", "r");
    CHECK(statistics);
    /* OutSegs is the eleventh figure. The line of headings does not match. */
    while (fgets(line, sizeof line, statistics))
        sscanf(line, "Tcp: %*d %*d %*d %*d %*d %*d %*d %*d %*d %*d %lld", &count);
    fclose(statistics);
    CHECK(count >= 0);
    return count;
}

static void measure(const char *mode)
{
    MPI_Comm comm = complete_graph(mode);
    exchange(comm, 0);
    CHECK_OK(MPI_Barrier(comm));
    long long before = segments_sent();
    CHECK_OK(MPI_Barrier(comm));
    for (int round = 0; round < ROUNDS; round++)
        exchange(comm, round);
    CHECK_OK(MPI_Barrier(comm));
    if (rank_in(comm) == 0)
        printf("%lld\n", (segments_sent() - before) / ROUNDS);
    CHECK_OK(MPI_Barrier(comm));
    CHECK_OK(MPI_Comm_free(&comm));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    measure("3step");
    measure("off");
    return MPI_Finalize();
}
