/* What the setting applies to. It runs with MUSTER_COMPRESS=sz:accuracy=0.5 on the nodes a:2,b, and
 * takes the name of a file to make. */
#include "fields.h"
#include "hints.h"

#define SETTING "sz:accuracy=0.5"
#define COUNT (4 * LONG)

static double out[COUNT], in[COUNT];
static int rank;

/* Whether a message from rank 0 loses anything. */
static int is_lossy(MPI_Comm comm, int to)
{
    if (rank == 0)
        CHECK_OK(MPI_Send(out, COUNT, MPI_DOUBLE, to, 0, comm));
    if (rank == to)
        CHECK_OK(MPI_Recv(in, COUNT, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE));
    int differs = memcmp(in, out, sizeof in) != 0;
    CHECK_OK(MPI_Bcast(&differs, 1, MPI_INT, to, comm));
    return differs;
}

static void the_key_beats_the_variable(MPI_Info bad)
{
    MPI_Comm comm = world_with("off"), child;
    CHECK_HINT(MPI_Comm_get_info, MPI_COMM_WORLD, "muster_compress", SETTING);
    CHECK(is_lossy(MPI_COMM_WORLD, 2) && !is_lossy(MPI_COMM_WORLD, 1));
    CHECK_HINT(MPI_Comm_get_info, comm, "muster_compress", "off");
    CHECK(!is_lossy(comm, 2));

    CHECK_CLASS(MPI_Comm_set_info(comm, bad), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Comm_dup_with_info(comm, bad, &child), MPI_ERR_INFO_VALUE);
    CHECK(child == MPI_COMM_NULL);
    CHECK_HINT(MPI_Comm_get_info, comm, "muster_compress", "off");

    CHECK_OK(MPI_Comm_dup(comm, &child));
    CHECK_HINT(MPI_Comm_get_info, child, "muster_compress", SETTING);
    CHECK_OK(MPI_Comm_free(&child));

    /* A collective keeps the setting under which it was prepared. */
    MPI_Request request;
    CHECK_OK(MPI_Allreduce_init(out, in, COUNT, MPI_DOUBLE, MPI_MAX, comm, MPI_INFO_NULL, &request));
    CHECK_OK(set_codec(comm, "zfp:rate=8"));
    CHECK_HINT(MPI_Comm_get_info, comm, "muster_compress", "zfp:rate=8");
    CHECK_OK(MPI_Start(&request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(memcmp(in, out, sizeof in) == 0);
    CHECK_OK(MPI_Request_free(&request));
    CHECK(is_lossy(comm, 2));
    CHECK_OK(MPI_Comm_free(&comm));
}

/* Ranks 0 and 2 exchange doubles, and rank 1 has integers with the same bits. */
static void each_part_goes_by_its_own_type(void)
{
    int counts[] = {LONG, LONG, LONG}, places[] = {0, 8 * LONG, 16 * LONG};
    MPI_Datatype types[3];
    for (int peer = 0; peer < 3; peer++)
        types[peer] = rank == 1 || peer == 1 ? MPI_INT64_T : MPI_DOUBLE;
    CHECK_OK(MPI_Alltoallw(out, counts, places, types, in, counts, places, types, MPI_COMM_WORLD));
    for (int peer = 0; peer < 3; peer++) {
        int differs = memcmp(in + peer * LONG, out + rank * LONG, 8 * LONG) != 0;
        CHECK_EQ(differs, abs(peer - rank) == 2);
        for (int index = 0; index < LONG; index++)
            CHECK(is_near(in[peer * LONG + index], out[rank * LONG + index], 0.5));
    }
}

static void neighbours(void)
{
    MPI_Comm ring;
    CHECK_OK(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring));
    CHECK_OK(MPI_Neighbor_allgather(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, ring));
    CHECK(memcmp(in, out, 8 * LONG) == 0 && memcmp(in + LONG, out, 8 * LONG) == 0);
    CHECK_OK(MPI_Comm_free(&ring));
}

static void one_sided(MPI_Info lossy)
{
    MPI_Win window;
    memset(in, 0, sizeof in);
    CHECK_OK(MPI_Win_create(in, sizeof in, 8, lossy, MPI_COMM_WORLD, &window));
    CHECK_OK(MPI_Win_fence(0, window));
    CHECK_OK(MPI_Put(out, COUNT, MPI_DOUBLE, (rank + 1) % 3, 0, COUNT, MPI_DOUBLE, window));
    CHECK_OK(MPI_Win_fence(0, window));
    CHECK_OK(MPI_Win_free(&window));
    CHECK(memcmp(in, out, sizeof in) == 0);
}

static void partitioned(void)
{
    MPI_Request request;
    if (rank == 1)
        return;
    memset(in, 0, sizeof in);
    if (rank == 0)
        CHECK_OK(MPI_Psend_init(out, 1, COUNT, MPI_DOUBLE, 2, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
    else
        CHECK_OK(MPI_Precv_init(in, 1, COUNT, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
    CHECK_OK(MPI_Start(&request));
    if (rank == 0)
        CHECK_OK(MPI_Pready(0, request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Request_free(&request));
    CHECK(rank == 0 || memcmp(in, out, sizeof in) == 0);
}

static void collective_io(const char *name, MPI_Info lossy)
{
    MPI_File file;
    MPI_Datatype every_third;
    CHECK_OK(MPI_Type_create_resized(MPI_DOUBLE, 0, 24, &every_third));
    CHECK_OK(MPI_Type_commit(&every_third));
    CHECK_OK(MPI_Info_set(lossy, "romio_cb_write", "enable"));
    CHECK_OK(MPI_Info_set(lossy, "romio_cb_read", "enable"));
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, lossy, &file));
    CHECK_OK(MPI_File_set_view(file, 8 * rank, MPI_DOUBLE, every_third, "native", lossy));
    CHECK_OK(MPI_File_write_at_all(file, 0, out, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE));
    memset(in, 0, sizeof in);
    CHECK_OK(MPI_File_read_at_all(file, 0, in, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_close(&file));
    CHECK(memcmp(in, out, sizeof in) == 0);
    CHECK_OK(MPI_Type_free(&every_third));
}

int main(int argc, char **argv)
{
    MPI_Info info;
    CHECK(argc == 2);
    CHECK_OK(MPI_Init(NULL, NULL));
    rank = rank_in(MPI_COMM_WORLD);
    fill(out, 8, COUNT, smooth, 0);
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, "muster_compress", "sz:accuracy=-1"));
    the_key_beats_the_variable(info);
    each_part_goes_by_its_own_type();

    CHECK_OK(MPI_Info_set(info, "muster_compress", "zfp:rate=4"));
    newly_compressed();
    neighbours();
    one_sided(info);
    partitioned();
    collective_io(argv[1], info);
    CHECK_EQ(newly_compressed(), 0);
    CHECK_OK(MPI_Info_free(&info));
    CHECK_OK(MPI_Finalize());
}
