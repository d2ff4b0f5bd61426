//! Reduction operations, MPI-5.0 sections 6.9.2 to 6.9.7.
//!
//! A predefined operation and a datatype select a [`Kernel`], which works on packed bytes: `select`
//! says which pairs are allowed, `scalar` what they compute, and `kernel` has the loops. Numbers
//! that Rust has no type for are left to C (`wide`). A user's operation is a closure, and works on
//! buffers as the user lays them out.

mod kernel;
mod scalar;
mod select;
#[cfg(test)]
mod tests;
mod wide;

pub(crate) use kernel::Kernel;

use crate::datatype::Constructor;
use crate::{Datatype, RecvBuffer, Result, SendBuffer, error};
use std::fmt;
use std::sync::Arc;

/// Scattered operands are packed and reduced in pieces of at most this size.
const STAGE_BYTES: usize = 4096;

/// A way to combine two values of a datatype.
#[derive(Clone)]
pub struct Op(Kind);

#[derive(Clone)]
enum Kind {
    Predefined(Operator),
    User(Arc<UserOp>),
}

type UserFunction = dyn Fn(&SendBuffer<'_>, &mut RecvBuffer<'_>) + Send + Sync;

struct UserOp {
    function: Box<UserFunction>,
    is_commutative: bool,
}

macro_rules! operators {
    ($($constant:ident, $variant:ident = $code:literal;)*) => {
        /// Numbered as in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Operator {
            $($variant = $code,)*
        }

        impl Op {
            $(
                #[doc = concat!("`MPI_", stringify!($constant), "`.")]
                pub const $constant: Op = Op(Kind::Predefined(Operator::$variant));
            )*

            /// The predefined operation whose handle has this value in the standard ABI.
            #[inline]
            pub fn from_code(code: usize) -> Option<Self> {
                match code {
                    $($code => Some(Self::$constant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Debug for Op {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(match self.0 {
                    $(Kind::Predefined(Operator::$variant) => concat!("MPI_", stringify!($constant)),)*
                    Kind::User(_) => "a user's operation",
                })
            }
        }
    };
}

operators! {
    SUM, Sum = 0x21;
    MIN, Min = 0x22;
    MAX, Max = 0x23;
    PROD, Prod = 0x24;
    BAND, BitAnd = 0x28;
    BOR, BitOr = 0x29;
    BXOR, BitXor = 0x2a;
    LAND, And = 0x30;
    LOR, Or = 0x31;
    LXOR, Xor = 0x32;
    MINLOC, MinLoc = 0x38;
    MAXLOC, MaxLoc = 0x39;
    REPLACE, Replace = 0x3c;
    NO_OP, NoOp = 0x3d;
}

impl Op {
    /// A user's operation. `function(input, inout)` must set `inout` to `input OP inout`, and be
    /// associative. Its buffers have the same datatype and count, and are never empty.
    pub fn new(
        is_commutative: bool,
        function: impl Fn(&SendBuffer<'_>, &mut RecvBuffer<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self(Kind::User(Arc::new(UserOp {
            function: Box::new(function),
            is_commutative,
        })))
    }

    /// The value of this operation's handle in the standard ABI, if it is predefined.
    #[inline]
    pub fn code(&self) -> Option<usize> {
        match self.0 {
            Kind::Predefined(operator) => Some(operator as usize),
            Kind::User(_) => None,
        }
    }

    /// Whether the operands may change places.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match &self.0 {
            Kind::Predefined(operator) => !matches!(operator, Operator::Replace | Operator::NoOp),
            Kind::User(user) => user.is_commutative,
        }
    }

    /// Checks that a reduction may use this operation on `datatype`.
    #[inline]
    pub(crate) fn check(&self, datatype: &Datatype) -> Result<()> {
        if self.code().is_none() || self.kernel(datatype).is_some() {
            return Ok(());
        }
        Err(self.refusal(datatype))
    }

    #[cold]
    fn refusal(&self, datatype: &Datatype) -> crate::Error {
        if self.is_commutative() {
            error!(
                Op,
                "{self:?} is not defined for {datatype:?}; use another type, or MPI_Op_create"
            )
        } else {
            error!(
                Op,
                "{self:?} is only for one-sided accumulation, not for reductions"
            )
        }
    }

    /// The loop for this operation on `datatype`, if it is predefined and defined for that type.
    #[inline]
    pub(crate) fn kernel(&self, datatype: &Datatype) -> Option<Kernel> {
        let Kind::Predefined(operator) = self.0 else {
            return None;
        };
        select::kernel(
            operator,
            datatype.row().or_else(|| named_original(datatype)?.row())?,
        )
    }

    /// Sets `inout` to `input OP inout`, element by element.
    pub fn apply(&self, input: &SendBuffer<'_>, inout: &mut RecvBuffer<'_>) -> Result<()> {
        if input.datatype() != inout.datatype() || input.count() != inout.count() {
            return Err(error!(
                Arg,
                "the operands of a reduction differ in datatype or count"
            ));
        }
        if let Kind::User(user) = &self.0 {
            if input.count() > 0 {
                (user.function)(input, inout);
            }
            return Ok(());
        }
        let kernel = self
            .kernel(input.datatype())
            .ok_or_else(|| self.refusal(input.datatype()))?;
        match (input.contiguous(), inout.contiguous()) {
            // SAFETY: both buffers are `len` bytes of whole elements, and `inout` is exclusive.
            (Some(left), Some(right)) => unsafe { kernel.run(left, right, right, input.len()) },
            _ => apply_in_stages(kernel, input, inout),
        }
        Ok(())
    }
}

/// The named type of which `datatype` is another name: a Fortran kind's, or a duplicate's.
fn named_original(mut datatype: &Datatype) -> Option<&Datatype> {
    while let Some((Constructor::Dup { old }, _)) = datatype.constructor() {
        datatype = old;
    }
    datatype.uniform().filter(|_| datatype.is_predefined())
}

#[inline(never)]
fn apply_in_stages(kernel: Kernel, input: &SendBuffer<'_>, inout: &mut RecvBuffer<'_>) {
    let (mut left, mut right) = ([0; STAGE_BYTES], [0; STAGE_BYTES]);
    let step = STAGE_BYTES - STAGE_BYTES % kernel.element_size();
    for offset in (0..input.len()).step_by(step) {
        let len = step.min(input.len() - offset);
        let (left, right) = (&mut left[..len], &mut right[..len]);
        input.pack(offset, left);
        inout.as_send().pack(offset, right);
        kernel.apply(left, right);
        inout.unpack(offset, right);
    }
}
