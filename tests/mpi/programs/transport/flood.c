/* Rank 1 floods rank 0, which makes progress but receives nothing for a while.
 *
 * Arguments: the length of a message, their number, the seconds of that while, and the MiB by which
 * rank 0 may grow. Then every message must come, in order. */
#include "check.h"

enum { FLOOD, END };

/* The peak that getrusage gives starts at that of the launcher, which shared this process's memory. */
static long peak_mebibytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kibibytes = -1;
    CHECK(status);
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &kibibytes);
    fclose(status);
    CHECK(kibibytes > 0);
    return kibibytes >> 10;
}

static void flood(int words, long count, double seconds, long most_mebibytes)
{
    long *message = calloc(words, sizeof *message), before = peak_mebibytes();
    if (rank_in(MPI_COMM_WORLD) == 1) {
        for (long number = 0; number < count; number++) {
            message[0] = message[words - 1] = number;
            CHECK_OK(MPI_Send(message, words, MPI_LONG, 0, FLOOD, MPI_COMM_WORLD));
        }
        CHECK_OK(MPI_Send(NULL, 0, MPI_LONG, 0, END, MPI_COMM_WORLD));
        return;
    }
    MPI_Request end;
    int has_ended = 0;
    CHECK_OK(MPI_Irecv(NULL, 0, MPI_LONG, 1, END, MPI_COMM_WORLD, &end));
    for (double stop = MPI_Wtime() + seconds; !has_ended && MPI_Wtime() < stop;)
        CHECK_OK(MPI_Test(&end, &has_ended, MPI_STATUS_IGNORE));
    for (long number = 0; number < count; number++) {
        CHECK_OK(MPI_Recv(message, words, MPI_LONG, 1, FLOOD, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        CHECK(message[0] == number && message[words - 1] == number);
    }
    CHECK_OK(MPI_Wait(&end, MPI_STATUS_IGNORE));
    if (peak_mebibytes() - before > most_mebibytes)
        FAIL("the receiver has grown by %ld MiB", peak_mebibytes() - before);
}

/* A program that needs no buffering goes on, though its receiver wants the last message first. */
static void receive_in_reverse(void)
{
    enum { COUNT = 400, WORDS = 2048 };
    static long messages[COUNT][WORDS];
    static MPI_Request requests[COUNT];
    int rank = rank_in(MPI_COMM_WORLD);
    for (int tag = 0; rank == 1 && tag < COUNT; tag++) {
        messages[tag][WORDS - 1] = tag;
        CHECK_OK(MPI_Isend(messages[tag], WORDS, MPI_LONG, 0, tag, MPI_COMM_WORLD, &requests[tag]));
    }
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int tag = COUNT - 1; rank == 0 && tag >= 0; tag--) {
        CHECK_OK(MPI_Recv(messages[0], WORDS, MPI_LONG, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        CHECK_EQ(messages[0][WORDS - 1], tag);
    }
    if (rank == 1)
        CHECK_OK(MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE));
}

int main(int argc, char **argv)
{
    CHECK_OK(MPI_Init(&argc, &argv));
    flood(atoi(argv[1]) / sizeof(long), atol(argv[2]), atof(argv[3]), atol(argv[4]));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    receive_in_reverse();
    return MPI_Finalize();
}
