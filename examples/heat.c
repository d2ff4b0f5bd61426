/* Heat spreads through a square plate whose edges are held at zero.
 *
 * The ranks form a two-dimensional grid. Each owns a tile of the plate, and before every step
 * swaps the tile's border with its four neighbours. The plate starts as a sine wave, for which
 * the result of any number of steps is known exactly, so the program checks its own answer.
 *
 *     mpicc examples/heat.c -o heat -lm && mpiexec -n 4 ./heat
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 256, STEPS = 500 }; /* POINTS by POINTS, inside the edges */
static const double DIFFUSION = 0.2; /* stable up to 0.25 */
static const double TOLERANCE = 1e-11;
static const double PI = 3.14159265358979323846;

/* One rank's part of the plate. It is stored with a halo, one point wide, all round. */
struct tile {
    MPI_Comm grid;
    int first_row, first_column, rows, columns;
    int up, down, left, right; /* neighbours, or MPI_PROC_NULL at an edge */
    MPI_Datatype row, column;
};

/* Rows and columns count from 0; -1 is the halo. */
static int at(const struct tile *tile, int row, int column)
{
    return (row + 1) * (tile->columns + 2) + column + 1;
}

static struct tile make_tile(int shape[2])
{
    struct tile tile;
    int ranks, rank, place[2], periodic[2] = {0, 0};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    if (shape[0] > POINTS) {
        fprintf(stderr, "heat: %d rows cannot be cut into %d parts\n", POINTS, shape[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 1, &tile.grid);
    MPI_Comm_rank(tile.grid, &rank);
    MPI_Cart_coords(tile.grid, rank, 2, place);
    MPI_Cart_shift(tile.grid, 0, 1, &tile.up, &tile.down);
    MPI_Cart_shift(tile.grid, 1, 1, &tile.left, &tile.right);

    tile.first_row = POINTS * place[0] / shape[0];
    tile.first_column = POINTS * place[1] / shape[1];
    tile.rows = POINTS * (place[0] + 1) / shape[0] - tile.first_row;
    tile.columns = POINTS * (place[1] + 1) / shape[1] - tile.first_column;

    MPI_Type_contiguous(tile.columns, MPI_DOUBLE, &tile.row);
    MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &tile.column);
    MPI_Type_commit(&tile.row);
    MPI_Type_commit(&tile.column);
    return tile;
}

static double *make_field(const struct tile *tile)
{
    double *field = calloc((size_t)(tile->rows + 2) * (tile->columns + 2), sizeof *field);
    if (!field) {
        perror("heat");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return field;
}

static void exchange_halo(const struct tile *t, double *heat)
{
    const struct {
        int neighbour, border, halo;
        MPI_Datatype type;
    } sides[4] = {
        {t->up, at(t, 0, 0), at(t, -1, 0), t->row},
        {t->down, at(t, t->rows - 1, 0), at(t, t->rows, 0), t->row},
        {t->left, at(t, 0, 0), at(t, 0, -1), t->column},
        {t->right, at(t, 0, t->columns - 1), at(t, 0, t->columns), t->column},
    };
    MPI_Request requests[8];
    for (int i = 0; i < 4; i++) {
        int peer = sides[i].neighbour;
        MPI_Irecv(heat + sides[i].halo, 1, sides[i].type, peer, 0, t->grid, &requests[i]);
        MPI_Isend(heat + sides[i].border, 1, sides[i].type, peer, 0, t->grid, &requests[4 + i]);
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void diffuse(const struct tile *t, const double *heat, double *next)
{
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < t->columns; j++) {
            double around = heat[at(t, i - 1, j)] + heat[at(t, i + 1, j)] +
                            heat[at(t, i, j - 1)] + heat[at(t, i, j + 1)];
            next[at(t, i, j)] = (1 - 4 * DIFFUSION) * heat[at(t, i, j)] + DIFFUSION * around;
        }
}

/* Each step only scales the starting wave. */
static double exact(const struct tile *t, int row, int column, int steps)
{
    double angle = PI / (POINTS + 1);
    double decay = 1 - 4 * DIFFUSION * (1 - cos(angle));
    return pow(decay, steps) * sin(angle * (t->first_row + row + 1)) *
           sin(angle * (t->first_column + column + 1));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int shape[2] = {0, 0};
    struct tile tile = make_tile(shape);
    double *heat = make_field(&tile), *next = make_field(&tile);
    for (int i = 0; i < tile.rows; i++)
        for (int j = 0; j < tile.columns; j++)
            heat[at(&tile, i, j)] = exact(&tile, i, j, 0);

    double start = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
        exchange_halo(&tile, heat);
        diffuse(&tile, heat, next);
        double *old = heat;
        heat = next;
        next = old;
    }
    double seconds = MPI_Wtime() - start;

    int right = 0, rank;
    for (int i = 0; i < tile.rows; i++)
        for (int j = 0; j < tile.columns; j++)
            right += fabs(heat[at(&tile, i, j)] - exact(&tile, i, j, STEPS)) < TOLERANCE;
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, tile.grid);
    MPI_Comm_rank(tile.grid, &rank);
    if (rank == 0) {
        printf("%d steps on %d x %d ranks in %.0f ms\n", STEPS, shape[0], shape[1], 1e3 * seconds);
        printf("%d of %d points match the exact solution\n", right, POINTS * POINTS);
    }

    free(heat);
    free(next);
    MPI_Type_free(&tile.row);
    MPI_Type_free(&tile.column);
    MPI_Comm_free(&tile.grid);
    MPI_Finalize();
    return right == POINTS * POINTS ? EXIT_SUCCESS : EXIT_FAILURE;
}
