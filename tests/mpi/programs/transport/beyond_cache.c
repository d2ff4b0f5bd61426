/* Data too large for any rank's share of a cache, at odd places, arrives exactly. */
#include "check.h"

enum { TOTAL = (24 << 20) + 77, PARTS = 6, PART = TOTAL / PARTS };

static unsigned char *out, *in;
static int rank, size;

static unsigned char value(int sender, size_t place)
{
    return place % 251 + sender;
}

static void check(size_t start, size_t length, int sender, size_t senders_start)
{
    for (size_t at = 0; at < length; at++)
        if (in[start + at] != value(sender, senders_start + at))
            FAIL("byte %zu is wrong", start + at);
    memset(in + start, 0, length);
}

int main(int argc, char **argv)
{
    CHECK_OK(MPI_Init(&argc, &argv));
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int left = (rank + size - 1) % size, right = (rank + 1) % size, block = TOTAL / size;
    MPI_Win window;
    CHECK_OK(MPI_Win_allocate(TOTAL + 3, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &in, &window));
    in += 3, out = malloc(TOTAL);
    for (size_t at = 0; at < TOTAL; at++)
        out[at] = value(rank, at);

    CHECK_OK(MPI_Win_fence(0, window));
    for (int at = 0; at < PARTS * PART; at += PART)
        CHECK_OK(MPI_Put(out + at, PART, MPI_BYTE, right, at + 3, PART, MPI_BYTE, window));
    CHECK_OK(MPI_Win_fence(0, window));
    check(0, PARTS * PART, left, 0);

    MPI_Request requests[PARTS];
    for (int part = 0; part < PARTS; part++)
        CHECK_OK(MPI_Irecv(in + part * PART, PART, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[part]));
    for (int part = 0; part < PARTS; part++)
        CHECK_OK(MPI_Send(out + part * PART, PART, MPI_BYTE, right, 0, MPI_COMM_WORLD));
    CHECK_OK(MPI_Waitall(PARTS, requests, MPI_STATUSES_IGNORE));
    check(0, PARTS * PART, left, 0);

    /* The first collectives of a communicator use messages. */
    for (int call = 0; call < 8; call++)
        CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_OK(MPI_Alltoall(out, block, MPI_BYTE, in, block, MPI_BYTE, MPI_COMM_WORLD));
    for (int peer = 0; peer < size; peer++)
        check(peer * block, block, peer, rank * block);
    CHECK_OK(MPI_Allgather(out, block, MPI_BYTE, in, block, MPI_BYTE, MPI_COMM_WORLD));
    for (int peer = 0; peer < size; peer++)
        check(peer * block, block, peer, 0);
    CHECK_OK(MPI_Bcast(rank == 1 ? out : in, TOTAL, MPI_BYTE, 1, MPI_COMM_WORLD));
    check(0, rank == 1 ? 0 : TOTAL, 1, 0);
    for (size_t at = 0; rank != 0 && at < TOTAL; at++)
        out[at] = 0;
    CHECK_OK(MPI_Allreduce(out, in, TOTAL, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD));
    check(0, TOTAL, 0, 0);

    CHECK_OK(MPI_Win_free(&window));
    return MPI_Finalize();
}
