//! Datatypes in a file whose basic types have other sizes than in memory, MPI-5.0 section 14.5.

use super::predefined::{Format, Predefined};
use super::representation::{export, external_scalar_size, import};
use super::{Constructor, Datatype};
use crate::{Result, error};
use rustc_hash::FxHashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

/// Gives the size in the file of a named type that is not a pair.
pub(crate) type FileSizes<'a> = &'a dyn Fn(&Datatype) -> Result<usize>;

/// An amount of data in each of its three units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    /// Basic elements.
    pub items: usize,
    /// Packed bytes.
    pub native: usize,
    /// Bytes in the file.
    pub file: usize,
}

impl Amount {
    /// Adds `count` times `other`, unless the result needs more than 63 bits.
    fn plus(self, count: usize, other: Self) -> Option<Self> {
        let sum = |ours: usize, theirs: usize| {
            let sum = ours.checked_add(count.checked_mul(theirs)?)?;
            isize::try_from(sum).is_ok().then_some(sum)
        };
        Some(Self {
            items: sum(self.items, other.items)?,
            native: sum(self.native, other.native)?,
            file: sum(self.file, other.file)?,
        })
    }
}

/// The sequence of basic types in some data, with their sizes in a file.
#[derive(Debug)]
pub(crate) struct Signature {
    amount: Amount,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Basic(Datatype),
    Members(Vec<(usize, Arc<Signature>)>),
}

impl Signature {
    /// Of `count` elements of `datatype`.
    pub fn new(count: usize, datatype: &Datatype, sizes: FileSizes<'_>) -> Result<Self> {
        let element = Self::of(datatype, sizes, &mut FxHashMap::default())?;
        Self::of_members(vec![(count, element)])
    }

    fn of(
        datatype: &Datatype,
        sizes: FileSizes<'_>,
        known: &mut FxHashMap<usize, Arc<Self>>,
    ) -> Result<Arc<Self>> {
        if let Some(signature) = known.get(&datatype.identity()) {
            return Ok(Arc::clone(signature));
        }
        let signature = Arc::new(if datatype.is_basic() {
            Self {
                amount: Amount {
                    items: 1,
                    native: datatype.size(),
                    file: sizes(datatype)?,
                },
                content: Content::Basic(datatype.clone()),
            }
        } else {
            let mut members = Vec::new();
            let flow = datatype.for_each_member(|count, member| {
                match Self::of(member, sizes, known) {
                    Ok(member) => members.push((count, member)),
                    Err(error) => return ControlFlow::Break(error),
                }
                ControlFlow::Continue(())
            });
            flow.break_value().map_or(Self::of_members(members), Err)?
        });
        known.insert(datatype.identity(), Arc::clone(&signature));
        Ok(signature)
    }

    fn of_members(members: Vec<(usize, Arc<Self>)>) -> Result<Self> {
        let add =
            |sum: Amount, (count, member): &(usize, Arc<Self>)| sum.plus(*count, member.amount);
        let amount = members.iter().try_fold(Amount::default(), add);
        Ok(Self {
            amount: amount
                .ok_or_else(|| error!(Count, "the data's size in the file exceeds 63 bits"))?,
            content: Content::Members(members),
        })
    }

    pub fn amount(&self) -> Amount {
        self.amount
    }

    /// The most whole items from the start that take at most `limit` bytes in the file.
    pub fn prefix(&self, limit: usize) -> Amount {
        if limit >= self.amount.file {
            return self.amount;
        }
        let (mut taken, Content::Members(members)) = (Amount::default(), &self.content) else {
            return Amount::default();
        };
        let fits = "a part is smaller than the whole";
        for (count, member) in members {
            let whole = ((limit - taken.file) / member.amount.file).min(*count);
            taken = taken.plus(whole, member.amount).expect(fits);
            if whole < *count {
                return taken
                    .plus(1, member.prefix(limit - taken.file))
                    .expect(fits);
            }
        }
        taken
    }

    /// Visits each run of one basic type among `items`, with its length and one item's amount.
    pub fn for_each_run(
        &self,
        items: Range<usize>,
        visit: &mut dyn FnMut(&Datatype, usize, Amount) -> Result<()>,
    ) -> Result<()> {
        let Content::Members(members) = &self.content else {
            unreachable!("a basic type is visited by its parent");
        };
        let mut start = 0;
        for (count, member) in members {
            let each = member.amount.items;
            let end = start + count * each;
            let (from, to) = (items.start.max(start) - start, items.end.min(end) - start);
            match member.sole_basic() {
                _ if from >= to => {}
                Some((basic, amount)) => visit(basic, to - from, amount)?,
                None => (from / each..to.div_ceil(each)).try_for_each(|index| {
                    let first = index * each;
                    member.for_each_run(from.saturating_sub(first)..each.min(to - first), visit)
                })?,
            }
            if end >= items.end {
                break;
            }
            start = end;
        }
        Ok(())
    }

    fn sole_basic(&self) -> Option<(&Datatype, Amount)> {
        match &self.content {
            Content::Basic(basic) => Some((basic, self.amount)),
            Content::Members(members) if let [(_, only)] = &members[..] => only.sole_basic(),
            Content::Members(_) => None,
        }
    }
}

impl Datatype {
    fn is_basic(&self) -> bool {
        self.row().is_some_and(|row| row.members().is_none())
    }

    /// What the same constructor calls would make of basic types that have the file's sizes and
    /// no alignment. So displacements in elements are scaled, and those in bytes are not.
    pub(crate) fn in_file(&self, sizes: FileSizes<'_>) -> Result<Self> {
        self.rebuilt(sizes, &mut FxHashMap::default())
    }

    fn rebuilt(&self, sizes: FileSizes<'_>, known: &mut FxHashMap<usize, Self>) -> Result<Self> {
        if let Some(rebuilt) = known.get(&self.identity()) {
            return Ok(rebuilt.clone());
        }
        let constructor = match self.constructor() {
            Some((constructor, _)) if !constructor.is_fortran_kind() => {
                let mut constructor = constructor.clone();
                for old in constructor.old_types_mut() {
                    *old = old.rebuilt(sizes, known)?;
                }
                constructor
            }
            _ => Constructor::Contiguous {
                count: Signature::new(1, self, sizes)?.amount.file,
                old: Self::BYTE,
            },
        };
        let rebuilt = Self::new(constructor)?;
        known.insert(self.identity(), rebuilt.clone());
        Ok(rebuilt)
    }

    fn basic_row(&self) -> &'static Predefined {
        self.row().expect("only basic types are converted")
    }

    /// The size of a basic type in `external32`.
    pub(crate) fn external32_size(&self) -> usize {
        self.basic_row().external_size.into()
    }

    /// Converts packed values of a basic type, and spoils them.
    pub(crate) fn to_external32(&self, native: &mut [u8], external: &mut [u8]) -> Result<()> {
        let row = self.basic_row();
        if reorder(row, native, external) {
            return Ok(());
        }
        let numbers = native.chunks_exact_mut(row.scalar_size());
        (numbers.zip(external.chunks_exact_mut(external_scalar_size(row))))
            .try_for_each(|(number, external)| export(row, number, external))
    }

    /// The inverse of [`to_external32`](Self::to_external32).
    pub(crate) fn of_external32(&self, external: &[u8], native: &mut [u8]) {
        let row = self.basic_row();
        if !reorder(row, external, native) {
            let numbers = native.chunks_exact_mut(row.scalar_size());
            (numbers.zip(external.chunks_exact(external_scalar_size(row))))
                .for_each(|(number, external)| import(row, external, number));
        }
    }
}

/// The quick way for the usual types, whose two forms differ only in the order of their bytes.
fn reorder(row: &Predefined, from: &[u8], to: &mut [u8]) -> bool {
    macro_rules! each {
        ($word:ty) => {
            for (from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
                *to = <$word>::from_ne_bytes(*from).to_be_bytes();
            }
        };
    }
    match row.scalar_size() {
        _ if row.size != row.external_size || row.format == Format::LongDouble => return false,
        1 => to.copy_from_slice(from),
        2 => each!(u16),
        4 => each!(u32),
        8 => each!(u64),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_external32() {
        let basics = Vec::from_iter(crate::datatype::predefined::all().filter(Datatype::is_basic));
        fuzz::Fuzzer::new([[0; 32], [0x3f; 32], [0xff; 32]])
            .slowness(4)
            .bytes(|bytes| {
                for basic in &basics {
                    let read = |external: &[u8]| {
                        let mut native = vec![0; basic.size()];
                        basic.of_external32(external, &mut native);
                        native
                    };
                    let mut external = bytes.get(..basic.external32_size())?.to_vec();
                    let native = read(&external);
                    basic
                        .to_external32(&mut native.clone(), &mut external)
                        .unwrap();
                    assert_eq!(read(&external), native, "{basic:?}");
                }
                Some(())
            });
    }
}
