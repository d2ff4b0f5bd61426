//! A number that stands for a type signature, MPI-5.0 section 3.3.1, however the type was built.
//!
//! The basic types are the digits of a number, which is taken modulo a prime. So two sequences are
//! joined in one step, and one is repeated by doubling.

use std::ops::ControlFlow;

use super::Datatype;
use super::predefined::{Family, Format};

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x0123_4567_89ab_cdef;

#[derive(Clone, Copy)]
struct Sequence {
    value: u64,
    /// `BASE` to the power of its length.
    shift: u64,
}

impl Sequence {
    const EMPTY: Self = Self { value: 0, shift: 1 };

    fn then(self, next: Self) -> Self {
        let shifted =
            |it: u64| (u128::from(it) * u128::from(next.shift) % u128::from(PRIME)) as u64;
        Self {
            value: (shifted(self.value) + next.value) % PRIME,
            shift: shifted(self.shift),
        }
    }

    fn repeated(self, count: usize) -> Self {
        if count == 0 {
            return Self::EMPTY;
        }
        let pairs = self.then(self).repeated(count / 2);
        match count % 2 {
            0 => pairs,
            _ => pairs.then(self),
        }
    }
}

impl Datatype {
    /// Equal for equal signatures of `count` elements. Basic types with one representation, such as
    /// `MPI_INT` and `MPI_INT32_T`, count as the same. There is none for no data, nor for data that
    /// has `MPI_PACKED` or `MPI_BYTE` in it, which may stand for anything.
    pub(crate) fn fingerprint(&self, count: usize) -> Option<u64> {
        if count == 0 || self.size() == 0 {
            return None;
        }
        Some(self.sequence()?.repeated(count).value)
    }

    fn sequence(&self) -> Option<Sequence> {
        if *self == Self::PACKED || *self == Self::BYTE {
            return None;
        }
        let kind = match self.row().map(|row| (row.format, row.family)) {
            None | Some((Format::Pair(..), _)) => return self.sequence_of_members(),
            Some((format, family)) => {
                let format = match format {
                    Format::Signed => 0,
                    Format::Unsigned => 1,
                    Format::Ieee => 2,
                    _ => 3,
                };
                2 * format + u64::from(family == Family::Complex)
            }
        };
        Some(Sequence {
            value: self.size() as u64 * 8 + kind,
            shift: BASE,
        })
    }

    fn sequence_of_members(&self) -> Option<Sequence> {
        let mut whole = Sequence::EMPTY;
        let walk = self.for_each_member(|count, member| match member.sequence() {
            Some(sequence) => {
                whole = whole.then(sequence.repeated(count));
                ControlFlow::Continue(())
            }
            None => ControlFlow::Break(()),
        });
        walk.is_continue().then_some(whole)
    }
}
