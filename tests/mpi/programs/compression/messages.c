/* Compressed messages from rank 0 to rank 1, in every mode and with every codec. With an argument,
 * the program extends compression to the node, as a tool would. */
#include "fields.h"

/* So many doubles make three frames. */
#define COUNT 20011
#define FRAME_HEADER 32

static double out[2 * COUNT], in[2 * COUNT];
static MPI_Comm comm;
static int rank;
static double bound;

static void check_status(MPI_Status *status, MPI_Datatype type, int tag, int expected)
{
    int count;
    CHECK_OK(MPI_Get_count(status, type, &count));
    CHECK_EQ(count, expected);
    CHECK_EQ(status->MPI_SOURCE, 0);
    CHECK_EQ(status->MPI_TAG, tag);
}

enum { STANDARD, SYNCHRONOUS, BUFFERED, READY, NONBLOCKING, PERSISTENT, MODES };

static void send_in_mode(int mode)
{
    MPI_Request request;
    if (mode == READY)
        CHECK_OK(MPI_Barrier(comm));
    if (mode == NONBLOCKING) {
        CHECK_OK(MPI_Isend(out, COUNT, MPI_DOUBLE, 1, mode, comm, &request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else if (mode == PERSISTENT) {
        CHECK_OK(MPI_Send_init(out, COUNT, MPI_DOUBLE, 1, mode, comm, &request));
        CHECK_OK(MPI_Start(&request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Request_free(&request));
    } else {
        __typeof__(MPI_Send) *calls[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
        CHECK_OK(calls[mode](out, COUNT, MPI_DOUBLE, 1, mode, comm));
        CHECK_OK(MPI_Buffer_flush());
    }
}

/* Each mode meets another way to receive. */
static void receive_in_mode(int mode)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    if (mode == STANDARD) {
        CHECK_OK(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status));
        check_status(&status, MPI_DOUBLE, mode, COUNT);
    }
    if (mode == SYNCHRONOUS) {
        CHECK_OK(MPI_Mprobe(0, mode, comm, &message, &status));
        check_status(&status, MPI_DOUBLE, mode, COUNT);
        CHECK_OK(MPI_Mrecv(in, COUNT, MPI_DOUBLE, &message, &status));
    } else if (mode == READY) {
        CHECK_OK(MPI_Recv_init(in, COUNT, MPI_DOUBLE, 0, mode, comm, &request));
        CHECK_OK(MPI_Start(&request));
        CHECK_OK(MPI_Barrier(comm));
        CHECK_OK(MPI_Wait(&request, &status));
        CHECK_OK(MPI_Request_free(&request));
    } else {
        CHECK_OK(MPI_Recv(in, 2 * COUNT, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status));
    }
    check_status(&status, MPI_DOUBLE, mode, COUNT);
}

static void all_modes(void)
{
    for (int mode = 0; mode < MODES; mode++) {
        if (rank == 0) {
            fill(out, 8, COUNT, smooth, mode);
            send_in_mode(mode);
            CHECK_EQ(newly_compressed(), 8 * COUNT);
            CHECK_FIELD(out, 8, COUNT, smooth, mode, 0);
        } else {
            receive_in_mode(mode);
            CHECK_FIELD(in, 8, COUNT, smooth, mode, bound);
        }
    }
    fill(in, 8, COUNT, smooth, rank);
    CHECK_OK(MPI_Sendrecv_replace(in, COUNT, MPI_DOUBLE, !rank, 0, !rank, 0, comm, MPI_STATUS_IGNORE));
    CHECK_EQ(newly_compressed(), 8 * COUNT);
    CHECK_FIELD(in, 8, COUNT, smooth, !rank, bound);
}

/* Sends `out` to `in`, and gives the bytes that were compressed. */
static long long pass(int count, MPI_Datatype type, int room, MPI_Datatype room_type)
{
    memset(in, 0, sizeof in);
    if (rank == 0)
        CHECK_OK(MPI_Send(out, count, type, 1, 0, comm));
    else
        CHECK_OK(MPI_Recv(in, room, room_type, 0, 0, comm, MPI_STATUS_IGNORE));
    long long compressed = newly_compressed();
    CHECK_OK(MPI_Bcast(&compressed, 1, MPI_LONG_LONG, 0, comm));
    return compressed;
}

static void numbers_of_every_name(const Codec *codec)
{
    MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_DATATYPE_NULL};
    CHECK_OK(MPI_Type_create_f90_real(15, MPI_UNDEFINED, &types[4]));
    for (int index = 0, size; index < LENGTH(types); index++) {
        CHECK_OK(MPI_Type_size(types[index], &size));
        fill(out, size, COUNT, awkward, index);
        CHECK_EQ(pass(COUNT, types[index], COUNT, types[index]), size * COUNT);
        /* With no promise, only NaN and the infinities must stay what they are. */
        if (rank == 1)
            CHECK_FIELD(in, size, COUNT, awkward, index, codec->promises ? bound : 1e38);
    }
}

/* The numbers are so large that each of their bits counts. */
static void noise_goes_as_it_is(void)
{
    unsigned long long bits = 1;
    for (int index = 0; index < COUNT; index++) {
        bits ^= bits << 13, bits ^= bits >> 7, bits ^= bits << 17;
        out[index] = ldexp((double)(long long)bits, (int)(bits % 900));
    }
    long long before = meter("muster_compression_output_bytes");
    CHECK_EQ(pass(COUNT, MPI_DOUBLE, COUNT, MPI_DOUBLE), 8 * COUNT);
    if (rank == 0)
        CHECK_EQ(meter("muster_compression_output_bytes") - before, 8 * COUNT + 3 * FRAME_HEADER);
    else
        CHECK(memcmp(in, out, 8 * COUNT) == 0);
}

static double spread(int seed, int index)
{
    return index % 2 ? 0 : smooth(seed, index / 2);
}

static void gaps_on_either_side(void)
{
    MPI_Datatype every_other;
    CHECK_OK(MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &every_other));
    CHECK_OK(MPI_Type_commit(&every_other));
    fill(out, 8, 2 * COUNT, spread, 1);
    CHECK_EQ(pass(1, every_other, COUNT, MPI_DOUBLE), 8 * COUNT);
    if (rank == 1)
        CHECK_FIELD(in, 8, COUNT, smooth, 1, bound);
    fill(out, 8, COUNT, smooth, 2);
    CHECK_EQ(pass(COUNT, MPI_DOUBLE, 1, every_other), 8 * COUNT);
    if (rank == 1)
        CHECK_FIELD(in, 8, 2 * COUNT, spread, 2, at_ % 2 ? 0 : bound);
    CHECK_OK(MPI_Type_free(&every_other));
}

static void all_else_is_exact(void)
{
    MPI_Datatype mixed, members[] = {MPI_DOUBLE, MPI_INT64_T};
    CHECK_OK(MPI_Type_create_struct(2, (int[]){COUNT - 1, 1}, (MPI_Aint[]){0, 8 * (COUNT - 1)}, members, &mixed));
    CHECK_OK(MPI_Type_commit(&mixed));
    struct { int count; MPI_Datatype type; int room; MPI_Datatype room_type; } cases[] = {
        {COUNT, MPI_INT64_T, COUNT, MPI_INT64_T},
        {8 * COUNT, MPI_BYTE, 8 * COUNT, MPI_BYTE},
        {1, mixed, 1, mixed},
        {8 * COUNT, MPI_PACKED, COUNT, MPI_DOUBLE},
        {COUNT, MPI_DOUBLE, 8 * COUNT, MPI_PACKED},
    };
    fill(out, 8, COUNT, smooth, 3);
    for (int index = 0; index < LENGTH(cases); index++) {
        long long compressed = pass(cases[index].count, cases[index].type, cases[index].room, cases[index].room_type);
        CHECK_EQ(compressed, bound > 0 ? 0 : 8 * COUNT);
        CHECK(rank == 0 || memcmp(in, out, 8 * COUNT) == 0);
    }
    CHECK_EQ(pass(8192, MPI_DOUBLE, 8192, MPI_DOUBLE), 0);
    CHECK_EQ(pass(8193, MPI_DOUBLE, 8193, MPI_DOUBLE), 8 * 8193);
    CHECK_OK(MPI_Sendrecv(out, COUNT, MPI_DOUBLE, rank, 0, in, COUNT, MPI_DOUBLE, rank, 0, comm, MPI_STATUS_IGNORE));
    CHECK(memcmp(in, out, 8 * COUNT) == 0);
    CHECK_OK(MPI_Type_free(&mixed));
}

static void truncation(void)
{
    const int rooms[] = {0, 5, 8184, 9000};
    fill(out, 8, COUNT, smooth, 4);
    for (int index = 0; index < LENGTH(rooms); index++) {
        if (rank == 0) {
            CHECK_OK(MPI_Send(out, COUNT, MPI_DOUBLE, 1, 0, comm));
            continue;
        }
        in[rooms[index]] = 77;
        CHECK_CLASS(MPI_Recv(in, rooms[index], MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
        CHECK_FIELD(in, 8, rooms[index], smooth, 4, bound);
        CHECK(in[rooms[index]] == 77);
    }
    newly_compressed();
}

static void cancellation(void)
{
    MPI_Request request;
    MPI_Status status;
    int flag;
    /* No later message has these tags. */
    if (rank == 0)
        CHECK_OK(MPI_Isend(out, COUNT, MPI_DOUBLE, 1, 11, comm, &request));
    else
        CHECK_OK(MPI_Irecv(in, COUNT, MPI_DOUBLE, 0, 12, comm, &request));
    CHECK_OK(MPI_Barrier(comm));
    CHECK_OK(MPI_Cancel(&request));
    CHECK_OK(MPI_Wait(&request, &status));
    CHECK_OK(MPI_Test_cancelled(&status, &flag));
    CHECK(flag);
    CHECK_OK(MPI_Barrier(comm));
    CHECK_OK(MPI_Iprobe(MPI_ANY_SOURCE, 11, comm, &flag, MPI_STATUS_IGNORE));
    CHECK(!flag);
}

/* One receive has been posted, and another matched, when their communicator is freed. */
static void outliving_the_communicator(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    fill(out, 8, COUNT, smooth, 5);
    if (rank == 0) {
        CHECK_OK(MPI_Isend(out, COUNT, MPI_DOUBLE, 1, 1, comm, &requests[0]));
        CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
        CHECK_OK(MPI_Isend(out, COUNT, MPI_DOUBLE, 1, 2, comm, &requests[1]));
        CHECK_OK(MPI_Comm_free(&comm));
    } else {
        CHECK_OK(MPI_Mprobe(0, 1, comm, &message, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Irecv(in, COUNT, MPI_DOUBLE, 0, 2, comm, &requests[0]));
        CHECK_OK(MPI_Comm_free(&comm));
        CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
        CHECK_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Mrecv(in + COUNT, COUNT, MPI_DOUBLE, &message, MPI_STATUS_IGNORE));
        CHECK_FIELD(in, 8, COUNT, smooth, 5, bound);
        CHECK(memcmp(in, in + COUNT, 8 * COUNT) == 0);
    }
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK_EQ(newly_compressed(), rank == 0 ? 16 * COUNT : 0);
}

static int extend_to_the_node(void)
{
    int index, unused;
    MPI_T_cvar_handle handle;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &unused));
    CHECK_OK(MPI_T_cvar_get_index("MUSTER_COMPRESS_ON_NODE", &index));
    CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &unused));
    return MPI_T_cvar_write(handle, "on");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        CHECK_OK(extend_to_the_node());
    CHECK_OK(MPI_Init(&argc, &argv));
    CHECK_EQ(extend_to_the_node(), MPI_T_ERR_CVAR_SET_NOT_NOW);
    CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    rank = rank_in(MPI_COMM_WORLD);
    newly_compressed();
    for (int index = 0; index < LENGTH(CODECS); index++) {
        comm = world_with(CODECS[index].name);
        bound = CODECS[index].bound;
        all_modes();
        numbers_of_every_name(&CODECS[index]);
        if (CODECS[index].promises)
            noise_goes_as_it_is();
        gaps_on_either_side();
        all_else_is_exact();
        truncation();
        cancellation();
        outliving_the_communicator();
    }
    CHECK_OK(MPI_Finalize());
}
