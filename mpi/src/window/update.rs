//! The accumulate functions at their target (MPI-5.0 section 12.3.4).
//!
//! A few aligned words are updated by atomic instructions. Anything else is updated in pieces, with
//! the loops of reductions, while the target's seat keeps every other updater out.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use muster_shm::window::Seats;

use super::place::{PIECE, Place, pieces};
use crate::datatype::predefined::{Family, Format};
use crate::{Datatype, Kernel, Op, RecvBuffer, Result, SendBuffer, error};

/// More elements than this are quicker under the lock.
const MOST_ATOMICS: usize = 2;

/// Pieces of up to this many bytes are staged on the stack.
const SHORT_STAGE: usize = 64;

/// The widest type that can be compared and swapped.
pub(super) type Comparand = [u8; 16];

#[derive(Clone, Copy)]
pub(super) enum Action {
    Read,
    Replace,
    /// The sum of integers, for which processors have an instruction.
    Add,
    Combine(Kernel),
    CompareAndSwap(Comparand),
}

/// What to do to each element.
pub(super) struct Update {
    pub action: Action,
    /// The code of the operation, or 0 for comparing and swapping.
    pub op: u8,
    /// A named type.
    pub element: Datatype,
    /// The packed size of an element.
    size: usize,
}

/// The origin's side of an update. Each buffer has the bytes that are updated.
pub(super) struct Operands<'a, 'b> {
    /// Absent only for [`Action::Read`].
    pub(crate) input: Option<&'a SendBuffer<'b>>,
    pub(crate) result: Option<&'a mut RecvBuffer<'b>>,
}

impl Update {
    /// Applies `op` to the elements of `datatype`.
    #[inline]
    pub fn new(op: &Op, datatype: &Datatype) -> Result<Self> {
        let Some(code) = op.code() else {
            return Err(error!(Op, "only predefined operations can accumulate"));
        };
        let Some((element, row)) = datatype.uniform().and_then(|it| Some((it, it.row()?))) else {
            return Err(mixed(datatype));
        };
        let is_integer = matches!(row.family, Family::CInteger | Family::FortranInteger);
        let action = match Some(code) {
            code if code == Op::NO_OP.code() => Action::Read,
            code if code == Op::REPLACE.code() => Action::Replace,
            code if code == Op::SUM.code() && is_integer => Action::Add,
            _ => Action::Combine(
                (op.kernel(element))
                    .ok_or_else(|| error!(Op, "{op:?} is not defined for {element:?}"))?,
            ),
        };
        Ok(Self {
            action,
            op: code as u8,
            element: element.clone(),
            size: row.size.into(),
        })
    }

    /// Replaces an element of `datatype` if its bytes are the first of `expected`.
    #[inline]
    pub fn compare_and_swap(datatype: &Datatype, expected: Comparand) -> Result<Self> {
        use Family::*;
        let element = datatype.uniform().filter(|_| datatype.is_predefined());
        match element.and_then(|it| Some((it, it.row()?))) {
            Some((element, row))
                if matches!(row.family, CInteger | FortranInteger | Logical | Byte) =>
            {
                Ok(Self {
                    action: Action::CompareAndSwap(expected),
                    op: 0,
                    element: element.clone(),
                    size: row.size.into(),
                })
            }
            _ => Err(error!(
                Type,
                "only integers, logicals and bytes can be compared and swapped, not {datatype:?}"
            )),
        }
    }

    /// Checks that one of the origin's types has the same elements, under whatever name.
    #[inline]
    pub fn check_type(&self, datatype: &Datatype) -> Result<()> {
        if *datatype == self.element {
            return Ok(());
        }
        self.check_other_type(datatype)
    }

    #[inline(never)]
    fn check_other_type(&self, datatype: &Datatype) -> Result<()> {
        let form = |named: &Datatype| {
            named.row().map(|row| match row.format {
                Format::Unsigned => (Format::Signed, row.size),
                format => (format, row.size),
            })
        };
        let theirs = datatype.uniform().ok_or_else(|| mixed(datatype))?;
        if form(theirs) != form(&self.element) {
            let ours = &self.element;
            return Err(error!(
                Type,
                "the origin's data is {theirs:?}, but the target's is {ours:?}"
            ));
        }
        Ok(())
    }

    /// The packed size of an element.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Updates the packed `bytes` of `place`, which is memory of the rank at `seat`.
    #[inline]
    pub fn apply(
        &self,
        (seats, seat): (&Seats, usize),
        place: &mut impl Place,
        bytes: Range<usize>,
        mut operands: Operands<'_, '_>,
    ) -> Result<()> {
        if let Some(start) = place.start()
            && self.size <= 8
            && self.size.is_power_of_two()
            && start.addr() & (self.size - 1) == 0
            && bytes.len() <= MOST_ATOMICS * self.size
        {
            // SAFETY: the place has these bytes, which are aligned elements of a size that suits.
            let update = || unsafe { self.apply_atomically(start, bytes.clone(), &mut operands) };
            if seats.atomically(seat, update).is_some() {
                return Ok(());
            }
        }
        self.apply_exclusively((seats, seat), place, bytes, operands)
    }

    /// # Safety
    /// The `bytes` from `start` are valid, and are aligned elements of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    unsafe fn apply_atomically(
        &self,
        start: *mut u8,
        bytes: Range<usize>,
        operands: &mut Operands<'_, '_>,
    ) {
        macro_rules! each_word {
            ($atomic:ty, $word:ty) => {{
                const SIZE: usize = size_of::<$word>();
                let mut offset = bytes.start;
                while offset < bytes.end {
                    let mut input = [0; SIZE];
                    if let Some(buffer) = operands.input {
                        buffer.pack(offset, &mut input);
                    }
                    let value = <$word>::from_ne_bytes(input);
                    // SAFETY: by this function's contract.
                    let word = unsafe { <$atomic>::from_ptr(start.add(offset).cast()) };
                    let (Ok(old) | Err(old)) = match &self.action {
                        Action::Read => Ok(word.load(SeqCst)),
                        Action::Replace => Ok(word.swap(value, SeqCst)),
                        Action::Add => Ok(word.fetch_add(value, SeqCst)),
                        Action::Combine(kernel) => word.fetch_update(SeqCst, SeqCst, |old| {
                            let mut new = old.to_ne_bytes();
                            kernel.apply(&input, &mut new);
                            Some(<$word>::from_ne_bytes(new))
                        }),
                        Action::CompareAndSwap(expected) => {
                            let expected = <$word>::from_ne_bytes(expected.as_chunks().0[0]);
                            word.compare_exchange(expected, value, SeqCst, SeqCst)
                        }
                    };
                    if let Some(buffer) = &mut operands.result {
                        buffer.unpack(offset, &old.to_ne_bytes());
                    }
                    offset += SIZE;
                }
            }};
        }
        match self.size {
            8 => each_word!(AtomicU64, u64),
            4 => each_word!(AtomicU32, u32),
            2 => each_word!(AtomicU16, u16),
            _ => each_word!(AtomicU8, u8),
        }
    }

    #[inline(never)]
    fn apply_exclusively(
        &self,
        (seats, seat): (&Seats, usize),
        place: &mut dyn Place,
        bytes: Range<usize>,
        Operands { input, mut result }: Operands<'_, '_>,
    ) -> Result<()> {
        let action = match self.action {
            Action::Add => Action::Combine(Op::SUM.kernel(&self.element).expect("an integer")),
            other => other,
        };
        let needs_old = result.is_some() || !matches!(action, Action::Replace);
        let (mut input_stage, mut target_stage) = (Stage::default(), Stage::default());
        for piece in pieces(bytes, PIECE - PIECE % self.size) {
            let (offset, len) = (piece.start, piece.len());
            let input: &[u8] = match input.map(|buffer| (buffer, buffer.as_bytes())) {
                None => &[],
                Some((_, Some(bytes))) => &bytes[piece],
                Some((buffer, None)) => {
                    let stage = input_stage.room(len);
                    buffer.pack(offset, stage);
                    stage
                }
            };
            let start = place.start();
            let data = match start {
                // SAFETY: the place has these bytes. They are used only while other updaters are
                // kept out, and the program may not access them in any other way meanwhile.
                Some(start) => unsafe { std::slice::from_raw_parts_mut(start.add(offset), len) },
                None => target_stage.room(len),
            };
            seats.exclusively(seat, || {
                if start.is_none() && needs_old {
                    place.read(offset, data)?;
                }
                if let Some(buffer) = &mut result {
                    buffer.unpack(offset, data);
                }
                match &action {
                    Action::Read => return Ok(()),
                    Action::CompareAndSwap(expected) if *data != expected[..len] => return Ok(()),
                    Action::Combine(kernel) => kernel.apply(input, data),
                    _ => data.copy_from_slice(input),
                }
                start.map_or_else(|| place.write(offset, data), |_| Ok(()))
            })?;
        }
        Ok(())
    }
}

#[cold]
fn mixed(datatype: &Datatype) -> crate::Error {
    error!(
        Type,
        "{datatype:?} cannot accumulate, as it is made of more than one predefined type"
    )
}

/// Room for one piece, which is allocated only if it is long.
struct Stage([u8; SHORT_STAGE], Vec<u8>);

impl Default for Stage {
    fn default() -> Self {
        Self([0; SHORT_STAGE], Vec::new())
    }
}

impl Stage {
    fn room(&mut self, len: usize) -> &mut [u8] {
        if len <= SHORT_STAGE {
            return &mut self.0[..len];
        }
        self.1.resize(len, 0);
        &mut self.1
    }
}
