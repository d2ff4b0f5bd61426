//! Handles of reduction operations.

use muster::Op;

use crate::c::{MPI_Op, kind};
use crate::handle::{Objects, Table};

impl Objects for kind::Op {
    type Object = Op;

    const ALWAYS_THREAD_SAFE: bool = false;

    #[inline]
    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Op> = Table::new();
        &TABLE
    }

    #[inline]
    fn predefined(handle: MPI_Op) -> Option<Op> {
        Op::from_code(handle.bits())
    }

    fn predefined_handle(op: &Op) -> Option<MPI_Op> {
        op.code().map(MPI_Op::from_bits)
    }
}
