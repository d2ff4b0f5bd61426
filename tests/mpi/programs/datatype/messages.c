/* A matrix of padded records is sent transposed to the next rank, at sizes for every protocol. */
#include "check.h"
#include <stddef.h>

struct record {
    char letter;
    char not_sent[7];
    double number;
};

static MPI_Datatype record_type(void)
{
    MPI_Datatype type;
    CHECK_OK(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct record, number)},
                                    (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &type));
    CHECK_OK(MPI_Type_commit(&type));
    return type;
}

static void transpose(int n)
{
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    struct record *sent = malloc(n * n * sizeof *sent), *received = calloc(n * n, sizeof *received);
    for (int i = 0; i < n * n; i++)
        sent[i] = (struct record){'a' + i % 26, "secret", i + 0.5 * rank};

    MPI_Datatype record = record_type(), column, narrow;
    CHECK_OK(MPI_Type_vector(n, 1, n, record, &column));
    CHECK_OK(MPI_Type_create_resized(column, 0, sizeof *sent, &narrow));
    CHECK_OK(MPI_Type_commit(&narrow));
    MPI_Request requests[2];
    CHECK_OK(MPI_Isend(sent, n, narrow, next, 0, MPI_COMM_WORLD, &requests[0]));
    CHECK_OK(MPI_Irecv(received, n * n, record, previous, 0, MPI_COMM_WORLD, &requests[1]));
    CHECK_OK(MPI_Type_free(&record));
    CHECK_OK(MPI_Type_free(&column));
    CHECK_OK(MPI_Type_free(&narrow));
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));

    for (int i = 0; i < n * n; i++) {
        int source = i % n * n + i / n;
        CHECK_EQ(received[i].letter, 'a' + source % 26);
        CHECK_STR(received[i].not_sent, "");
        CHECK(received[i].number == source + 0.5 * previous);
    }
    free(sent);
    free(received);
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    for (int n = 1; n < 400; n = 2 * n + 1)
        transpose(n);
    return MPI_Finalize();
}
