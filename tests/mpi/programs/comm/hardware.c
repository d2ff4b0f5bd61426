/* Splits by hardware follow the ranks' bindings, which this program sets itself. */
#define _GNU_SOURCE
#include "hints.h"
#include <sched.h>

#define KEY "mpi_hw_resource_type"

/* The size of this rank's part, or 0. */
static int split(MPI_Comm comm, int type, const char *resource)
{
    MPI_Info info;
    MPI_Comm part;
    int size = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, KEY, resource);
    CHECK_OK(MPI_Comm_split_type(comm, type, 0, info, &part));
    MPI_Info_free(&info);
    if (part != MPI_COMM_NULL)
        size = size_of(part), MPI_Comm_free(&part);
    return size;
}

/* Each resource that is said to confine this rank gives it a communicator, and no other does. */
static void check_resource_info(const char *on_one_thread)
{
    MPI_Info info;
    int keys;
    char key[MPI_MAX_INFO_KEY];
    CHECK_OK(MPI_Get_hw_resource_info(&info));
    CHECK_STR(value_or_absent(info, "hwloc://PU"), on_one_thread);
    MPI_Info_get_nkeys(info, &keys);
    for (int n = 0; n < keys; n++) {
        MPI_Info_get_nthkey(info, n, key);
        CHECK_EQ(split(MPI_COMM_SELF, MPI_COMM_TYPE_HW_GUIDED, key), strcmp(value_or_absent(info, key), "true") == 0);
    }
    MPI_Info_free(&info);
}

int main(void)
{
    cpu_set_t allowed, own;
    int cpus[2], found = 0;
    MPI_Comm node, part;
    MPI_Info info;
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    CHECK_EQ(size_of(node), 4);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;

    /* Of a node's ranks, 0 and 1 share a CPU, 2 has another, and 3 has both. */
    int me = rank_in(node), sharers = found == 1 ? 4 : (int[]){2, 2, 1, 0}[me];
    CPU_ZERO(&own);
    if (me != 2)
        CPU_SET(cpus[0], &own);
    if (me >= 2)
        CPU_SET(cpus[found - 1], &own);
    CHECK_EQ(sched_setaffinity(0, sizeof own, &own), 0);
    check_resource_info(sharers ? "true" : "false");
    CHECK_EQ(split(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), sharers);
    CHECK_EQ(split(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, "hwthread"), sharers);
    CHECK_EQ(split(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, "hwloc://Machine"), 4);
    CHECK_EQ(split(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, "hwloc://Teapot"), 0);
    CHECK_EQ(split(node, me == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_HW_GUIDED, "PU"), me == 0 ? 0 : sharers - (sharers > 1));

    MPI_Info_create(&info);
    if (size_of(MPI_COMM_WORLD) > 4) {
        CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part));
        CHECK_EQ(size_of(part), 4);
        CHECK_STR(value_or_absent(info, KEY), "mpi_shared_memory");
    }
    CHECK_OK(MPI_Comm_split_type(node, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part));
    CHECK_EQ(part == MPI_COMM_NULL ? 0 : size_of(part), sharers % 4);
    if (part != MPI_COMM_NULL) {
        CHECK_EQ(split(part, MPI_COMM_TYPE_HW_GUIDED, value_or_absent(info, KEY)), sharers);
        CHECK_EQ(split(part, MPI_COMM_TYPE_HW_UNGUIDED, "ignored"), 0);
    }
    MPI_Info_free(&info);
    return MPI_Finalize();
}
