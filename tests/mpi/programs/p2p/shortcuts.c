/* Short messages on a route that is in use, where calls take their shortcuts, behave as all others. */
#include "check.h"

enum { LONGEST = 48, GUARD = 0xee };

static void every_length(MPI_Comm comm, int peer)
{
    unsigned char out[LONGEST], in[LONGEST + 1][LONGEST + 1];
    MPI_Request requests[2 * (LONGEST + 1)];
    MPI_Status statuses[LENGTH(requests)];
    memset(in, GUARD, sizeof in);
    for (int at = 0; at < LONGEST; at++)
        out[at] = at + 1;
    for (int length = 0; length <= LONGEST; length++)
        CHECK_OK(MPI_Irecv(in[length], LONGEST, MPI_BYTE, peer, length, comm, &requests[length]));
    CHECK_OK(MPI_Barrier(comm));
    for (int length = 0; length <= LONGEST; length++)
        CHECK_OK(MPI_Isend(out, length, MPI_BYTE, peer, length, comm, &requests[LONGEST + 1 + length]));
    CHECK_OK(MPI_Waitall(LENGTH(requests), requests, statuses));
    for (int length = 0, count; length <= LONGEST; length++) {
        CHECK_OK(MPI_Get_count(&statuses[length], MPI_BYTE, &count));
        CHECK(count == length && statuses[length].MPI_SOURCE == peer && statuses[length].MPI_TAG == length);
        CHECK(memcmp(in[length], out, length) == 0 && in[length][length] == GUARD);
    }
    for (int index = 0; index < LENGTH(requests); index++)
        CHECK(requests[index] == MPI_REQUEST_NULL);
}

/* An older wildcard comes first, a freed request still receives, and a failure has its status. */
static void unusual_receives(MPI_Comm comm, int peer)
{
    int in[6] = {0};
    MPI_Request requests[5], freed;
    MPI_Status statuses[5];
    CHECK_OK(MPI_Irecv(&in[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]));
    CHECK_OK(MPI_Irecv(&in[1], 1, MPI_INT, peer, 0, comm, &freed));
    CHECK_OK(MPI_Request_free(&freed));
    for (int index = 1; index < 5; index++)
        CHECK_OK(MPI_Irecv(&in[index + 1], index != 3, MPI_INT, peer, 0, comm, &requests[index]));
    CHECK_OK(MPI_Barrier(comm));
    for (int value = 1; value <= 6; value++)
        CHECK_OK(MPI_Send(&value, 1, MPI_INT, peer, 0, comm));
    CHECK_OK(MPI_Barrier(comm));
    CHECK_CLASS(MPI_Waitall(5, requests, statuses), MPI_ERR_IN_STATUS);
    for (int index = 0; index < 5; index++)
        CHECK_CLASS(statuses[index].MPI_ERROR, index == 3 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK(memcmp(in, (int[]){1, 2, 3, 4, 0, 6}, sizeof in) == 0);
}

static void bad_arguments(MPI_Comm comm, int peer)
{
    int word = 0;
    MPI_Request request;
    CHECK_CLASS(MPI_Send(&word, -1, MPI_INT, peer, 0, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, peer, 0, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(&word, 1, MPI_DATATYPE_NULL, peer, 0, comm), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Isend(&word, 1, MPI_INT, peer, MPI_ANY_TAG, comm, &request), MPI_ERR_TAG);
    CHECK(MPI_Isend(&word, 1, MPI_INT, peer, 0, comm, NULL) != MPI_SUCCESS);
    CHECK_CLASS(MPI_Irecv(&word, -1, MPI_INT, peer, 0, comm, &request), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Irecv(&word, 1, MPI_INT, size_of(comm), 0, comm, &request), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Irecv(&word, 1, MPI_INT, peer, -7, comm, &request), MPI_ERR_TAG);
}

int main(int argc, char **argv)
{
    CHECK_OK(MPI_Init(&argc, &argv));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]));
    int peer = size_of(MPI_COMM_WORLD) - 1 - rank_in(MPI_COMM_WORLD);
    for (int round = 0; round < 20; round++) {
        every_length(comms[round % 2], peer);
        unusual_receives(comms[round % 2], peer);
        bad_arguments(comms[round % 2], peer);
    }
    MPI_Comm freed = comms[1];
    CHECK_OK(MPI_Comm_free(&comms[1]));
    CHECK_CLASS(MPI_Send(&peer, 1, MPI_INT, peer, 0, freed), MPI_ERR_COMM);
    return MPI_Finalize();
}
