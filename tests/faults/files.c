/* A round in a file of its own: each rank writes `count` words in one of four ways, and then all
 * read the whole. The file's name is one that the campaign knows for the program's own. */
#include "traffic.h"

typedef enum { INDEPENDENT, INTERLEAVED, ORDERED, SHARED, WAYS } Way;

static void write_part(MPI_File file, Round *round, Way way, const unsigned *own, int count)
{
    const MPI_Datatype type = MPI_UNSIGNED;
    MPI_Offset start = (MPI_Offset)round->rank * sizeof *own;
    MPI_Request request;
    MPI_Datatype column;
    if (way == INDEPENDENT) {
        MPI_File_iwrite_at(file, start * count, own, count, type, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (way == INTERLEAVED) {
        MPI_Type_create_resized(type, 0, round->size * sizeof *own, &column);
        MPI_Type_commit(&column);
        MPI_File_set_view(file, start, type, column, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, own, count, type, MPI_STATUS_IGNORE);
        MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
        MPI_Type_free(&column);
    } else if (way == ORDERED) {
        MPI_File_write_ordered(file, own, count, type, MPI_STATUS_IGNORE);
    } else {
        MPI_File_write_shared(file, own, count, type, MPI_STATUS_IGNORE);
    }
}

/* The parts are there once each, in any order. */
static void check_shared(const unsigned *got, uint64_t key, int size, int count)
{
    uint64_t seen = 0;
    for (int place = 0; place < size; place++, got += count) {
        int writer = 0;
        while (writer < size && (seen >> writer & 1 || got[0] != word(key, writer, 0)))
            writer++;
        EXPECT(writer < size, "part %d of the file is nobody's", place);
        seen |= 1ull << writer;
        EXPECT_WORDS("shared write", got, count, word(key, writer, at));
    }
}

void access_file(Round *round)
{
    uint64_t key = draw(round), name = mix(key + rank_in(MPI_COMM_WORLD));
    int count = 1 + draw_size(round, 13), size = round->size, total = count * size;
    Way way = below(round, WAYS);
    char path[64];
    MPI_Bcast(&name, 1, MPI_UINT64_T, 0, round->comm);
    snprintf(path, sizeof path, "%llx.traffic", (unsigned long long)name);

    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(round->comm, path, mode, MPI_INFO_NULL, &file);
    MPI_File_set_atomicity(file, below(round, 2));
    unsigned *own = words_of(key, round->rank, count), *got = allocate(total, sizeof *got);
    write_part(file, round, way, own, count);
    MPI_File_sync(file);
    MPI_Barrier(round->comm);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, 0, got, total, MPI_UNSIGNED, MPI_STATUS_IGNORE);
    if (way == SHARED)
        check_shared(got, key, size, count);
    else if (way == INTERLEAVED)
        EXPECT_WORDS("collective write", got, total, word(key, at % size, at / size));
    else
        EXPECT_WORDS("write", got, total, word(key, at / count, at % count));
    MPI_File_close(&file);
    free(own);
    free(got);
}
