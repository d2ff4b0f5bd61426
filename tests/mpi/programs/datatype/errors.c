/* Bad arguments to the datatype, packing and operation calls give their class and change nothing. */
#include "check.h"

#define INTS(...) ((int[]){__VA_ARGS__})

static void constructors(void)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_contiguous(1, (MPI_Datatype)MPI_COMM_WORLD, &type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_contiguous_c(1LL << 62, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_indexed(-1, INTS(1), INTS(0), MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_indexed(1, INTS(1), NULL, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_struct(1, INTS(1), (MPI_Aint[]){0}, &type, &type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_match_size(0, 4, &type), MPI_ERR_ARG);

#define SUBARRAY(dimensions, start, order)                                                     \
    MPI_Type_create_subarray(dimensions, INTS(4), INTS(2), INTS(start), order, MPI_INT, &type)
    CHECK_CLASS(SUBARRAY(0, 0, MPI_ORDER_C), MPI_ERR_ARG);
    CHECK_CLASS(SUBARRAY(1, 3, MPI_ORDER_C), MPI_ERR_ARG);
    CHECK_CLASS(SUBARRAY(1, 0, -1), MPI_ERR_ARG);

#define DARRAY(rank, way, length, processes)                                                   \
    MPI_Type_create_darray(2, rank, 1, INTS(9), INTS(way), INTS(length), INTS(processes),      \
                           MPI_ORDER_C, MPI_INT, &type)
    CHECK_CLASS(DARRAY(2, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_RANK);
    CHECK_CLASS(DARRAY(0, MPI_DISTRIBUTE_BLOCK, 4, 2), MPI_ERR_ARG);
    CHECK_CLASS(DARRAY(0, MPI_DISTRIBUTE_CYCLIC, 0, 2), MPI_ERR_ARG);
    CHECK_CLASS(DARRAY(0, MPI_DISTRIBUTE_CYCLIC, 1, 0), MPI_ERR_ARG);
    CHECK_CLASS(DARRAY(0, -1, 1, 2), MPI_ERR_ARG);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void handles(void)
{
    MPI_Datatype type = MPI_DATATYPE_NULL, old;
    int integers[3];
    CHECK_CLASS(MPI_Type_commit(&type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
    type = MPI_INT;
    CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_get_contents(type, 3, 0, 1, integers, NULL, &old), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_set_name(type, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Get_count(MPI_STATUS_IGNORE, type, integers), MPI_ERR_ARG);
    CHECK_OK(MPI_Type_create_f90_integer(4, &type));
    CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_OK(MPI_Type_vector(2, 1, 2, MPI_INT, &type));
    CHECK_CLASS(MPI_Type_get_contents(type, 2, 0, 1, integers, NULL, &old), MPI_ERR_ARG);
    CHECK_OK(MPI_Type_free(&type));
}

static void packing(void)
{
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Datatype uncommitted;
    MPI_Aint size;
    int data[2] = {1, 2}, position = 1;
    char packed[8] = "";
    CHECK_OK(MPI_Type_contiguous(1, MPI_INT, &uncommitted));
    CHECK_CLASS(MPI_Pack(data, 1, uncommitted, packed, 8, &position, self), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, self), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Pack(NULL, 1, MPI_INT, packed, 8, &position, self), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Pack(data, 1, MPI_INT, NULL, 8, &position, self), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Pack(data, 0, MPI_INT, packed, 0, &position, self), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pack(data, 1, MPI_INT, packed, 8, &position, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Pack_size(1, MPI_INT, MPI_COMM_NULL, &position), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, self), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Unpack(packed, 8, &position, data, 1, MPI_INT, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Pack_external_size("xdr", 1, MPI_INT, &size), MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK(position == 1 && packed[1] == 0 && data[0] == 1);
    position = 0;
    CHECK_OK(MPI_Pack(NULL, 0, MPI_INT, NULL, 0, &position, self));
    CHECK_OK(MPI_Type_free(&uncommitted));
}

static void operations(void)
{
    double in[2] = {0}, inout[2] = {0};
    MPI_Datatype derived;
    MPI_Op op = MPI_SUM;
    CHECK_OK(MPI_Type_contiguous(2, MPI_DOUBLE, &derived));
    CHECK_OK(MPI_Type_commit(&derived));
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, derived, MPI_SUM), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(in, inout, 0, MPI_DOUBLE, MPI_MAXLOC), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_REPLACE), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_OP_NULL), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(MPI_IN_PLACE, inout, 1, MPI_DOUBLE, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce_local(inout, inout, 1, MPI_DOUBLE, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Op_create(NULL, 1, &op), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK(op == MPI_SUM);
    CHECK_OK(MPI_Type_free(&derived));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    constructors();
    handles();
    packing();
    operations();
    return MPI_Finalize();
}
