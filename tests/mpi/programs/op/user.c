/* A user's operation that is not commutative, on a type with a gap and a negative extent. Both
 * handles are freed while a reduction that uses them is pending. */
#include "check.h"

/* The function x -> factor * x + term. */
struct linear {
    int factor, not_sent, term;
};

enum { COUNT = 4 };

static MPI_Datatype callers_handle;

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int size;
    CHECK(*type == callers_handle);
    CHECK_OK(MPI_Type_size(*type, &size));
    CHECK_EQ(size, 2 * sizeof(int));
    struct linear *first = in, *second = inout;
    for (int i = 0; i < *count; i++, first--, second--) {
        second->term += second->factor * first->term;
        second->factor *= first->factor;
    }
}

static void fill(struct linear *functions, int term)
{
    for (int i = 0; i < COUNT; i++)
        functions[i] = (struct linear){i + 2, -1, term};
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    MPI_Datatype fields, backwards, unrelated;
    MPI_Op op;
    int is_commutative;
    CHECK_OK(MPI_Type_vector(2, 1, 2, MPI_INT, &fields));
    CHECK_OK(MPI_Type_create_resized(fields, 0, -(MPI_Aint)sizeof(struct linear), &backwards));
    CHECK_OK(MPI_Type_commit(&backwards));
    callers_handle = backwards;
    CHECK_OK(MPI_Op_create(compose, 0, &op));
    CHECK_OK(MPI_Op_commutative(op, &is_commutative));
    CHECK_EQ(is_commutative, 0);
    CHECK_OK(MPI_Op_commutative(MPI_SUM, &is_commutative));
    CHECK_EQ(is_commutative, 1);

    struct linear in[COUNT], out[COUNT];
    fill(in, 1);
    fill(out, 10);
    CHECK_OK(MPI_Reduce_local(&in[COUNT - 1], &out[COUNT - 1], COUNT, backwards, op));
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(out[i].term, i + 2 + 10);

    MPI_Request request;
    fill(in, rank_in(MPI_COMM_WORLD) + 1);
    CHECK_OK(MPI_Iallreduce(&in[COUNT - 1], &out[COUNT - 1], COUNT, backwards, op, MPI_COMM_WORLD,
                            &request));
    CHECK_OK(MPI_Op_free(&op));
    CHECK_OK(MPI_Type_free(&backwards));
    CHECK_OK(MPI_Type_dup(fields, &unrelated));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int i = 0; i < COUNT; i++) {
        int term = 0;
        for (int rank = 0; rank < size_of(MPI_COMM_WORLD); rank++)
            term = (i + 2) * term + rank + 1;
        CHECK_EQ(out[i].term, term);
        CHECK_EQ(out[i].not_sent, -1);
    }
    CHECK_OK(MPI_Type_free(&fields));
    CHECK_OK(MPI_Type_free(&unrelated));
    return MPI_Finalize();
}
