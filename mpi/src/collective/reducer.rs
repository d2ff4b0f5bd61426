//! An operation applied to packed elements, which is all that the algorithms handle.

use std::cell::RefCell;

use crate::{Datatype, Kernel, Op, RecvBuffer, Result, Scratch, SendBuffer};

/// A user's operation gets scattered elements in batches of about so many packed bytes.
const BATCH_LEN: usize = 16 << 10;

/// An operation that has been checked against a datatype.
pub struct Reducer(Kind);

enum Kind {
    Predefined(Kernel),
    User(Box<UserReducer>),
}

struct UserReducer {
    op: Op,
    datatype: Datatype,
    /// Room for both operands as the user lays them out, unless that is how they are packed.
    unpacked: Option<RefCell<[Scratch; 2]>>,
}

impl Reducer {
    /// Prepares for operands like `data`. Nothing can fail afterwards, when others depend on it.
    #[inline(always)]
    pub fn new(op: &Op, data: &SendBuffer<'_>) -> Result<Self> {
        match op.kernel(data.datatype()) {
            Some(kernel) => Ok(Self(Kind::Predefined(kernel))),
            None => Ok(Self(Kind::User(UserReducer::new(
                op.clone(),
                data.datatype().clone(),
                data.count(),
            )?))),
        }
    }

    /// The same operation once more, for a collective that is a step of this one.
    pub(super) fn another(&self, data: &SendBuffer<'_>) -> Result<Self> {
        match &self.0 {
            Kind::Predefined(kernel) => Ok(Self(Kind::Predefined(*kernel))),
            Kind::User(user) => Self::new(&user.op, data),
        }
    }

    pub(super) fn is_commutative(&self) -> bool {
        match &self.0 {
            Kind::Predefined(_) => true,
            Kind::User(user) => user.op.is_commutative(),
        }
    }

    /// All that ranks can compare of the operation: a user's function has an address of its own in each.
    pub(super) fn name(&self) -> String {
        match &self.0 {
            Kind::Predefined(kernel) => format!("{:?}", kernel.op()),
            Kind::User(user) if user.op.is_commutative() => "a user's commutative operation".into(),
            Kind::User(_) => "a user's noncommutative operation".into(),
        }
    }

    /// The loop of a predefined operation.
    #[inline(always)]
    pub(super) fn kernel(&self) -> Option<Kernel> {
        match self.0 {
            Kind::Predefined(kernel) => Some(kernel),
            Kind::User(_) => None,
        }
    }

    /// Sets `result` to `left` OP `right`. Without `right`, it holds the right operand itself.
    #[inline]
    pub(super) fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]) {
        let len = result.len();
        assert!(left.len() == len && right.is_none_or(|right| right.len() == len));
        match &self.0 {
            Kind::Predefined(kernel) => {
                let out = result.as_mut_ptr();
                let right = right.map_or(out.cast_const(), <[u8]>::as_ptr);
                // SAFETY: all are `len` bytes of whole elements, and `result` is exclusive.
                unsafe { kernel.run(left.as_ptr(), right, out, len) }
            }
            Kind::User(user) => {
                let outcome = user.combine(left, right, result);
                outcome.expect("the operation and datatype were checked");
            }
        }
    }
}

impl UserReducer {
    #[inline(never)]
    fn new(op: Op, datatype: Datatype, count: usize) -> Result<Box<Self>> {
        op.check(&datatype)?;
        let is_packed = datatype.is_contiguous(2) && datatype.true_lower_bound() == 0;
        let batch = count.min(BATCH_LEN.div_ceil(datatype.size().max(1)));
        let room = || Scratch::new(batch, datatype.clone());
        let unpacked = match is_packed {
            true => None,
            false => Some(RefCell::new([room()?, room()?])),
        };
        Ok(Box::new(Self {
            op,
            datatype,
            unpacked,
        }))
    }

    #[inline(never)]
    fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]) -> Result<()> {
        if result.is_empty() {
            return Ok(());
        }
        if let Some(right) = right {
            result.copy_from_slice(right);
        }
        let Some(unpacked) = &self.unpacked else {
            let (left, result) = (SendBuffer::from_bytes(left), RecvBuffer::from_bytes(result));
            let count = result.len() / self.datatype.size();
            // SAFETY: for this datatype, `count` elements are exactly these bytes.
            let (left, mut result) = unsafe {
                let left = left.displaced(0, count, self.datatype.clone())?;
                (left, result.displaced(0, count, self.datatype.clone())?)
            };
            return self.op.apply(&left, &mut result);
        };
        let [input, inout] = &mut *unpacked.borrow_mut();
        let batch_len = input.as_send().len();
        for (left, result) in left.chunks(batch_len).zip(result.chunks_mut(batch_len)) {
            let count = result.len() / self.datatype.size();
            // SAFETY: no batch has more elements than the scratch memory.
            let (mut input, mut inout) = unsafe {
                let input = input.as_recv().elements(0, count)?;
                (input, inout.as_recv().elements(0, count)?)
            };
            input.unpack(0, left);
            inout.unpack(0, result);
            self.op.apply(&input.as_send(), &mut inout)?;
            inout.as_send().pack(0, result);
        }
        Ok(())
    }
}
