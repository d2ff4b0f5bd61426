//! User-defined operations and local reduction (MPI-5.0 sections 6.9.5 to 6.9.7).

use std::ffi::c_void;

use muster::{Op, RecvBuffer, Result, SendBuffer, error};

use crate::args::Out;
use crate::c::{MPI_Datatype, MPI_Op, MPI_User_function, MPI_User_function_c};

/// A program's function, whose count has the type `Count`.
type Callback<Count> =
    unsafe extern "C" fn(*mut c_void, *mut c_void, *mut Count, *mut MPI_Datatype);

pub(crate) fn op_create(user_fn: MPI_User_function, commute: bool, op: Out<MPI_Op>) -> Result<()> {
    op.create(user_op(user_fn, commute, i32::MAX))
}

pub(crate) fn op_create_c(
    user_fn: MPI_User_function_c,
    commute: bool,
    op: Out<MPI_Op>,
) -> Result<()> {
    op.create(user_op(user_fn, commute, i64::MAX))
}

/// An operation that calls `callback` on at most `most` elements at a time.
fn user_op<Count>(callback: Callback<Count>, is_commutative: bool, most: Count) -> Op
where
    Count: Copy + Into<i64> + TryFrom<usize> + Send + Sync + 'static,
{
    Op::new(is_commutative, move |input, inout| {
        let (total, extent) = (input.count(), input.datatype().extent());
        let call = |handle: MPI_Datatype| {
            for first in (0..total).step_by(most.into() as usize) {
                let offset = (first as isize).wrapping_mul(extent);
                let input = input.origin().wrapping_offset(offset).cast_mut();
                let inout = inout.origin().wrapping_offset(offset);
                // The callback gets copies, which it may overwrite.
                let (mut count, mut handle) =
                    (Count::try_from(total - first).unwrap_or(most), handle);
                // SAFETY: the program gave this function for buffers like these, of `count` elements.
                unsafe { callback(input.cast(), inout.cast(), &mut count, &mut handle) };
            }
        };
        MPI_Datatype::lend(input.datatype(), call)
            .expect("a datatype keeps its place in the table");
    })
}

pub(crate) fn op_free(op: Out<MPI_Op>) -> Result<()> {
    op.free()
}

pub(crate) fn op_commutative(op: &Op, commute: Out<i32>) -> Result<()> {
    commute.set(op.is_commutative());
    Ok(())
}

pub(crate) fn reduce_local(inbuf: SendBuffer, mut inoutbuf: RecvBuffer, op: &Op) -> Result<()> {
    if !inbuf.is_empty() && inbuf.origin() == inoutbuf.origin() {
        return Err(error!(
            Buffer,
            "`inbuf` and `inoutbuf` are the same; give two buffers"
        ));
    }
    op.apply(&inbuf, &mut inoutbuf)
}
