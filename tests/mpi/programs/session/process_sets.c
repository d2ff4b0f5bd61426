/* Each rank prints the process sets that it is in, with their members, and uses each of them.
 * Arguments name further sets to print. */
#include "sessions.h"

static MPI_Group print_set(MPI_Session session, const char *name)
{
    MPI_Group set, world = group_of(session, 0, NULL);
    MPI_Info info;
    int size, member;
    CHECK_OK(MPI_Group_from_session_pset(session, name, &set));
    CHECK_OK(MPI_Group_size(set, &size));
    CHECK_OK(MPI_Session_get_pset_info(session, name, &info));
    CHECK_EQ(atoi(value_of(info, "mpi_size")), size);
    printf(" %s=", name);
    for (int rank = 0; rank < size; rank++) {
        CHECK_OK(MPI_Group_translate_ranks(set, 1, &rank, world, &member));
        printf("%d", member);
    }
    return set;
}

/* A split by the set gives its members the set, and the others nothing. */
static void check_split(MPI_Session session, MPI_Comm world, const char *name)
{
    MPI_Group set, part;
    MPI_Comm comm;
    MPI_Info info;
    int rank, similarity;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_pset_name", name);
    CHECK_OK(MPI_Comm_split_type(world, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &comm));
    CHECK_OK(MPI_Group_from_session_pset(session, name, &set));
    CHECK_OK(MPI_Group_rank(set, &rank));
    CHECK_EQ(comm == MPI_COMM_NULL, rank == MPI_UNDEFINED);
    if (comm != MPI_COMM_NULL) {
        CHECK_OK(MPI_Comm_group(comm, &part));
        CHECK_OK(MPI_Group_compare(part, set, &similarity));
        CHECK_EQ(similarity, MPI_IDENT);
    }
}

int main(int argc, char **argv)
{
    MPI_Session session = new_session();
    MPI_Comm comm;
    int count;
    CHECK_OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    for (int index = 0; index < count; index++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = sizeof name;
        CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &length, name));
        MPI_Group set = print_set(session, name);
        CHECK_OK(MPI_Comm_create_from_group(set, name, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
        check_everyone(comm);
    }
    for (int index = 1; index < argc; index++)
        print_set(session, argv[index]);
    printf("\n");

    comm = comm_of(session, 0, NULL, "splits");
    check_split(session, comm, "muster://node");
    check_split(session, comm, "muster://node-roots");
    CHECK_OK(MPI_Session_finalize(&session));
    return 0;
}
