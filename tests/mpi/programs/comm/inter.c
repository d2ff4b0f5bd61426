/* Intercommunicators between the even and the odd ranks of 7. */
#include "communicators.h"

static const int sides[2][4] = {{0, 2, 4, 6}, {1, 3, 5}}, sizes[2] = {4, 3};
static int me, side;

static void merges(MPI_Comm inter)
{
    MPI_Comm merged;
    CHECK_OK(MPI_Intercomm_merge(inter, side == 0 ? 42 : 0, &merged));
    check_members(merged, me, 7, (int[]){1, 3, 5, 0, 2, 4, 6});
    MPI_Comm_free(&merged);
    CHECK_OK(MPI_Intercomm_merge(inter, 1, &merged));
    check_members(merged, me, 7, (int[]){0, 2, 4, 6, 1, 3, 5});
    MPI_Comm_free(&merged);
}

static void children(MPI_Comm inter)
{
    MPI_Comm child;
    MPI_Group local, first;
    CHECK_OK(MPI_Comm_dup(inter, &child));
    CHECK_EQ(comparison(child, inter), MPI_CONGRUENT);
    check_remote(child, me, sizes[1 - side], sides[1 - side]);
    MPI_Comm_free(&child);

    /* Rank 6's colour is on its own side only. */
    CHECK_OK(MPI_Comm_split(inter, me < 4 ? 0 : me / 2, -me, &child));
    if (me < 4)
        check_remote(child, me, 2, (int[]){3 - side, 1 - side});
    else if (me < 6)
        check_remote(child, me, 1, (int[]){9 - me});
    CHECK_EQ(child == MPI_COMM_NULL, me == 6);

    MPI_Comm_group(inter, &local);
    MPI_Group_incl(local, 2, (int[]){2, 0}, &first);
    CHECK_OK(MPI_Comm_create(inter, first, &child));
    if (me / 2 % 2 == 0)
        check_remote(child, me, 2, (int[]){5 - side, 1 - side});
    else
        CHECK(child == MPI_COMM_NULL);
    CHECK_OK(MPI_Comm_create(inter, side ? MPI_GROUP_EMPTY : first, &child));
    CHECK(child == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Comm_create_group(inter, first, 0, &child), MPI_ERR_COMM);
}

int main(void)
{
    MPI_Comm local, inter;
    MPI_Group remote;
    int rank;
    init_returning_errors();
    me = rank_in(MPI_COMM_WORLD);
    side = me % 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &local);

    /* Only the leaders can see these mistakes, and everyone hears of them. */
    CHECK_CLASS(MPI_Intercomm_create(local, 0, MPI_COMM_NULL, 0, 0, &inter), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, 7, 0, &inter), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, 2 + side, 0, &inter), MPI_ERR_RANK);

    MPI_Comm bridge = me / 2 == 1 ? MPI_COMM_WORLD : MPI_COMM_NULL;
    CHECK_OK(MPI_Intercomm_create(local, 1, bridge, 3 - side, 5, &inter));
    check_remote(inter, me, sizes[1 - side], sides[1 - side]);
    CHECK_EQ(rank_in(inter), me / 2);
    CHECK_EQ(size_of(inter), sizes[side]);
    CHECK_EQ(comparison(inter, local), MPI_UNEQUAL);
    CHECK_OK(MPI_Comm_remote_group(inter, &remote));
    CHECK_OK(MPI_Group_rank(remote, &rank));
    CHECK_EQ(rank, MPI_UNDEFINED);
    merges(inter);
    children(inter);
    return MPI_Finalize();
}
