/* The group calls, on 4 ranks. */
#include "communicators.h"

static MPI_Group world;

static void check_group(MPI_Group group, int size, const int *members)
{
    int count, rank, expected = MPI_UNDEFINED, in_world[4];
    CHECK_OK(MPI_Group_size(group, &count));
    CHECK_EQ(count, size);
    CHECK_OK(MPI_Group_translate_ranks(group, size, (int[]){0, 1, 2, 3}, world, in_world));
    for (int i = 0; i < size; i++) {
        CHECK_EQ(in_world[i], members[i]);
        if (members[i] == rank_in(MPI_COMM_WORLD))
            expected = i;
    }
    CHECK_OK(MPI_Group_rank(group, &rank));
    CHECK_EQ(rank, expected);
}

int main(void)
{
    MPI_Group odd, low, result;
    int answer, ranks[3];
    init_returning_errors();
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    CHECK_OK(MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &odd));
    check_group(odd, 2, (int[]){3, 1});
    CHECK_OK(MPI_Group_excl(world, 1, (int[]){3}, &low));
    CHECK_OK(MPI_Group_union(odd, low, &result));
    check_group(result, 4, (int[]){3, 1, 0, 2});
    CHECK_OK(MPI_Group_compare(result, world, &answer));
    CHECK_EQ(answer, MPI_SIMILAR);
    CHECK_OK(MPI_Group_union(MPI_GROUP_EMPTY, odd, &result));
    check_group(result, 2, (int[]){3, 1});
    CHECK_OK(MPI_Group_intersection(low, odd, &result));
    check_group(result, 1, (int[]){1});
    CHECK_OK(MPI_Group_difference(low, odd, &result));
    check_group(result, 2, (int[]){0, 2});
    CHECK_OK(MPI_Group_translate_ranks(world, 3, (int[]){1, 2, MPI_PROC_NULL}, odd, ranks));
    CHECK(ranks[0] == 1 && ranks[1] == MPI_UNDEFINED && ranks[2] == MPI_PROC_NULL);

    CHECK_OK(MPI_Group_range_excl(world, 1, (int[][3]){{0, 3, 1}}, &result));
    CHECK(result == MPI_GROUP_EMPTY);
    check_group(result, 0, NULL);
    CHECK_OK(MPI_Group_free(&result));
    CHECK(result == MPI_GROUP_NULL);

    CHECK_CLASS(MPI_Group_free(&result), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Group_size((MPI_Group)MPI_COMM_WORLD, &answer), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Group_incl(world, 2, (int[]){1, 1}, &result), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 1, (int[]){4}, &result), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, ranks, &result), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_incl(world, 1, NULL, &result), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 0}}, &result), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_translate_ranks(odd, 1, (int[]){2}, world, ranks), MPI_ERR_RANK);
    return MPI_Finalize();
}
