/* Every constructor of an intracommunicator, and what it refuses. */
#include "communicators.h"

static int me, size;

static void check_and_free(MPI_Comm comm, int first, int step)
{
    int members[size];
    check_members(comm, me, sequence(members, first, step, size), members);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK(comm == MPI_COMM_NULL);
}

static void duplicates(void)
{
    MPI_Comm first, second;
    MPI_Request request;
    CHECK_OK(MPI_Comm_idup(MPI_COMM_WORLD, &first, &request));
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &second));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(comparison(first, first), MPI_IDENT);
    CHECK_EQ(comparison(first, second), MPI_CONGRUENT);
    check_and_free(second, 0, 1);
    check_and_free(first, 0, 1);
}

static void splits(void)
{
    MPI_Comm comm;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, me % 3, 0, &comm));
    CHECK_EQ(comparison(comm, MPI_COMM_WORLD), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
    check_and_free(comm, me % 3, 3);
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -me, MPI_INFO_NULL, &comm));
    CHECK_EQ(comparison(comm, MPI_COMM_WORLD), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    check_and_free(comm, size - 1, -1);
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, me % 2 ? MPI_UNDEFINED : 5, 0, &comm));
    if (me % 2)
        CHECK(comm == MPI_COMM_NULL);
    else
        check_and_free(comm, 0, 2);

    MPI_Info info;
    MPI_Info_create(&info);
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &comm));
    CHECK(comm == MPI_COMM_NULL);
    MPI_Info_set(info, "mpi_pset_name", "mpi://SELF");
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &comm));
    check_and_free(comm, me, size);
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comm));
    check_and_free(comm, 0, 1);
    MPI_Info_free(&info);
}

static void subgroups(void)
{
    MPI_Group world, parity;
    MPI_Comm comm, again;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{me % 2, size - 1, 2}}, &parity);
    CHECK_OK(MPI_Comm_create(MPI_COMM_WORLD, parity, &comm));
    check_and_free(comm, me % 2, 2);
    CHECK_OK(MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &comm));
    CHECK(comm == MPI_COMM_NULL);
    if (me % 2 == 0) {
        CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, parity, 0, &comm));
        CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, parity, 0, &again));
        check_and_free(again, 0, 2);
        check_and_free(comm, 0, 2);
    }
    CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_WORLD, parity, -1, &comm), MPI_ERR_TAG);
    if (size > 1)
        CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
    MPI_Group_free(&parity);
    MPI_Group_free(&world);
}

static void names_and_hints(void)
{
    char name[2 * MPI_MAX_OBJECT_NAME] = {0};
    int length;
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    CHECK_OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
    MPI_Info_free(&info);
    CHECK_OK(MPI_Comm_get_info(comm, &info));
    CHECK_STR(value_of(info, "mpi_assert_no_any_tag"), "true");
    CHECK_STR(value_of(info, "mpi_assert_no_any_source"), "false");
    MPI_Info_free(&info);

    CHECK_OK(MPI_Comm_get_name(MPI_COMM_WORLD, name, &length));
    CHECK_STR(name, "MPI_COMM_WORLD");
    CHECK_OK(MPI_Comm_get_name(MPI_COMM_NULL, name, &length));
    CHECK_STR(name, "MPI_COMM_NULL");
    CHECK_OK(MPI_Comm_get_name(comm, name, &length));
    CHECK_STR(name, "");
    CHECK_OK(MPI_Comm_set_name(comm, " caf\xe9  "));
    CHECK_OK(MPI_Comm_get_name(comm, name, &length));
    CHECK_STR(name, " caf\xe9");
    memset(name, 'x', sizeof name - 1);
    CHECK_OK(MPI_Comm_set_name(comm, name));
    CHECK_OK(MPI_Comm_get_name(comm, name, &length));
    CHECK_EQ(length, MPI_MAX_OBJECT_NAME - 1);
    check_and_free(comm, 0, 1);
}

static void bad_arguments(void)
{
    MPI_Comm comm = MPI_COMM_WORLD, stale;
    int number;
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_dup(MPI_COMM_NULL, &comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_dup(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_NULL, &comm), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_split_type(MPI_COMM_WORLD, 77, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &number), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, me == 0 ? -5 : MPI_UNDEFINED, 0, &comm),
                me == 0 ? MPI_ERR_ARG : MPI_SUCCESS);
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    stale = comm;
    check_and_free(comm, 0, 1);
    CHECK_CLASS(MPI_Comm_size(stale, &number), MPI_ERR_COMM);
}

int main(void)
{
    MPI_Request wildcard;
    int arrived, unused;
    init_returning_errors();
    me = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    MPI_Irecv(&unused, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);

    duplicates();
    splits();
    subgroups();
    names_and_hints();
    bad_arguments();

    /* No constructor's message has reached the program. */
    MPI_Test(&wildcard, &arrived, MPI_STATUS_IGNORE);
    CHECK(!arrived);
    MPI_Cancel(&wildcard);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
