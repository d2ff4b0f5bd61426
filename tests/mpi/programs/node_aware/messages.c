/* How many messages cross between nodes in each mode and form. The argument is the number of
 * nodes, which all have as many ranks. */
#include "modes.h"

enum form { BLOCKING, NONBLOCKING, ALLTOALL, ALLTOALLV, PERSISTENT, FORMS };
enum { ROUNDS = 5 };

static long long crossings(const char *mode, enum form form, const char *steps)
{
    int sent[MOST_RANKS], got[MOST_RANKS], ones[MOST_RANKS], places[MOST_RANKS];
    long long messages = 0, relayed = 0;
    MPI_Request request;
    MPI_Info info = hint(mode);
    /* The request's hint beats the communicator's. */
    MPI_Comm comm = complete_graph(form == PERSISTENT ? "off" : mode);
    for (int rank = 0; rank < MOST_RANKS; rank++)
        ones[rank] = 1, places[rank] = rank;
    if (form == PERSISTENT)
        CHECK_OK(MPI_Neighbor_alltoall_init(sent, 1, MPI_INT, got, 1, MPI_INT, comm, info, &request));
    for (int round = 0; round <= ROUNDS; round++) {
        if (round == 1)
            messages = counter("muster_network_messages"), relayed = counter(steps);
        fill(sent, round);
        if (form == BLOCKING)
            CHECK_OK(MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm));
        else if (form == ALLTOALL)
            CHECK_OK(MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm));
        else if (form == ALLTOALLV)
            CHECK_OK(MPI_Alltoallv(sent, ones, places, MPI_INT, got, ones, places, MPI_INT, comm));
        else if (form == NONBLOCKING)
            CHECK_OK(MPI_Ineighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm, &request));
        else
            CHECK_OK(MPI_Start(&request));
        if (form == NONBLOCKING || form == PERSISTENT)
            CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        check_parts(got, round);
    }
    messages = counter("muster_network_messages") - messages;
    CHECK_EQ(counter(steps) - relayed, strcmp(mode, "off") == 0 ? 0 : ROUNDS);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &messages, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD));
    if (form == PERSISTENT)
        CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Info_free(&info));
    return messages;
}

int main(int argc, char **argv)
{
    const char *two = "muster_two_step_exchanges", *three = "muster_three_step_exchanges";
    CHECK_OK(MPI_Init(&argc, &argv));
    int size = size_of(MPI_COMM_WORLD), nodes = atoi(argv[1]);
    for (enum form form = 0; form < FORMS; form++) {
        /* With no bundles, MPI_Alltoall still saves messages by relaying. */
        if (form != ALLTOALL)
            CHECK_EQ(crossings("off", form, three), ROUNDS * size * (size - size / nodes));
        CHECK_EQ(crossings("2step", form, two), ROUNDS * size * (nodes - 1));
        CHECK_EQ(crossings("3step", form, three), ROUNDS * nodes * (nodes - 1));
        CHECK_EQ(crossings("auto", form, three), ROUNDS * nodes * (nodes - 1));
    }
    return MPI_Finalize();
}
