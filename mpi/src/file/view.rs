//! File views (MPI-5.0 section 14.3).
//!
//! A view is a sequence of bytes, in the file's representation. A *position* counts those, and an
//! *offset* counts the bytes of the file.

use std::ops::{ControlFlow, Range};

use super::Datarep;
use crate::datatype::runs::{Course, Run, Tiling};
use crate::{Datatype, Error, Result, error};

pub(super) const LARGEST_OFFSET: u64 = i64::MAX as u64;

/// The bytes of a file that one rank sees.
pub struct View {
    displacement: u64,
    etype: Datatype,
    filetype: Datatype,
    datarep: Datarep,
    /// The bytes of an etype in the file; never 0.
    unit: u64,
    /// Absent if the view shows nothing.
    tiling: Option<Tiling>,
}

impl View {
    /// The view of a file that has just been opened.
    pub(super) fn of_bytes() -> Self {
        Self::new(0, Datatype::BYTE, Datatype::BYTE, Datarep::Native, true).expect("it is valid")
    }

    pub(super) fn new(
        displacement: u64,
        etype: Datatype,
        filetype: Datatype,
        datarep: Datarep,
        is_written: bool,
    ) -> Result<Self> {
        let check = |datatype, role| checked_tiling(datatype, role, &datarep, is_written);
        let unit = check(&etype, "etype")?.map_or(0, |tiling| tiling.size());
        let tiling = check(&filetype, "filetype")?;
        let size = tiling.as_ref().map_or(0, Tiling::size);
        if !size.is_multiple_of(unit) {
            return Err(error!(
                Type,
                "a filetype of {size} bytes cannot be made of an etype of {unit}"
            ));
        }
        Ok(Self {
            displacement,
            etype,
            filetype,
            datarep,
            unit: unit.max(1),
            tiling,
        })
    }

    /// The offset at which the first copy of the filetype lies.
    pub fn displacement(&self) -> i64 {
        self.displacement as i64
    }

    /// The unit of file pointers and explicit offsets.
    pub fn etype(&self) -> &Datatype {
        &self.etype
    }

    /// The type that tiles the file.
    pub fn filetype(&self) -> &Datatype {
        &self.filetype
    }

    /// The form of the data in the file.
    pub fn datarep(&self) -> &Datarep {
        &self.datarep
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tiling.is_none()
    }

    pub(super) fn has_holes(&self) -> bool {
        self.tiling.as_ref().is_some_and(|it| !it.is_dense())
    }

    /// How many etypes `len` bytes are.
    pub(super) fn etypes_in(&self, len: usize) -> Result<u64> {
        let (len, unit) = (len as u64, self.unit);
        if !len.is_multiple_of(unit) {
            return Err(error!(
                Type,
                "{len} bytes are not a whole number of the view's etype, which has {unit}"
            ));
        }
        Ok(len / unit)
    }

    /// The `len` bytes from the etype number `first` on.
    pub(super) fn select(&self, first: u64, len: usize) -> Result<Selection<'_>> {
        let start = first.checked_mul(self.unit);
        let selection = start.map(|start| self.selection(start, len));
        selection
            .filter(Selection::fits)
            .ok_or_else(|| beyond_reach(first))
    }

    /// A part of what [`select`](Self::select) has allowed.
    pub(super) fn selection(&self, start: u64, len: usize) -> Selection<'_> {
        Selection {
            view: self,
            start,
            len,
        }
    }

    /// The offset of the etype number `index`.
    pub(super) fn offset_of(&self, index: u64) -> Result<u64> {
        if self.is_empty() {
            return Ok(self.displacement);
        }
        Ok(self.select(index, 1)?.offset_at(0))
    }

    /// The number of the first etype that starts after the last byte of a file of `size` bytes.
    pub(super) fn end(&self, size: u64) -> u64 {
        let Some(tiling) = &self.tiling else {
            return 0;
        };
        let tiles = size.checked_div(tiling.extent() as u64).unwrap_or(0) + 1;
        let most = tiles.saturating_mul(tiling.size() / self.unit);
        partition_point(most, |index| {
            self.offset_of(index).is_ok_and(|at| at < size)
        })
    }
}

#[cold]
fn beyond_reach(etype: u64) -> Error {
    error!(
        Arg,
        "an access at offset {etype} of the view would reach beyond byte {LARGEST_OFFSET} of the file"
    )
}

/// The class of a bad course is that of other MPIs, which programs test for.
fn checked_tiling(
    datatype: &Datatype,
    role: &str,
    datarep: &Datarep,
    is_written: bool,
) -> Result<Option<Tiling>> {
    if !datatype.is_committed() {
        return Err(error!(
            Type,
            "the {role} is not committed; call MPI_Type_commit first"
        ));
    }
    let Some(tiling) = Tiling::of(&datarep.in_file(datatype)?) else {
        return Ok(None);
    };
    let problem = match tiling.course() {
        Course::Falling => "has displacements that decrease; sort them",
        _ if tiling.data().start < 0 => "has a negative displacement",
        _ if tiling.extent() < 0 => "has a negative extent",
        Course::Overlapping if is_written => "overlaps itself, which only MPI_MODE_RDONLY allows",
        _ => return Ok(Some(tiling)),
    };
    Err(error!(Io, "the {role} {problem}"))
}

/// The first number below `limit` for which `is_before` is false, or else `limit`.
fn partition_point(limit: u64, is_before: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, limit);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// The bytes of a view that one access touches. It is empty if the view is.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    view: &'a View,
    /// The position of the first byte.
    pub start: u64,
    pub len: usize,
}

impl Selection<'_> {
    fn tiling(&self) -> &Tiling {
        self.view.tiling.as_ref().expect("the selection has data")
    }

    fn tiles(&self) -> [u64; 2] {
        [self.start, self.start + self.len as u64 - 1].map(|at| at / self.tiling().size())
    }

    /// From the start of the data of the first tile to the end of that of the last.
    fn outline(&self) -> Range<i128> {
        let (tiling, origin) = (self.tiling(), i128::from(self.view.displacement));
        let [first, last] = (self.tiles()).map(|it| origin + it as i128 * tiling.extent() as i128);
        first + tiling.data().start..last + tiling.data().end
    }

    fn fits(&self) -> bool {
        self.len == 0
            || self.start.saturating_add(self.len as u64) <= LARGEST_OFFSET
                && self.outline().end <= LARGEST_OFFSET.into()
    }

    /// Whether every byte lies after the one before. Only then can offsets be searched.
    pub fn is_rising(&self) -> bool {
        self.len == 0
            || self.tiling().endless_course() == Course::Rising
            || self.tiling().course() == Course::Rising && matches!(self.tiles(), [a, b] if a == b)
    }

    /// Offsets between which all of it lies; the closest such, if it is rising.
    pub fn span(&self) -> Range<u64> {
        if self.len == 0 {
            0..0
        } else if self.is_rising() {
            self.offset_at(0)..self.offset_at(self.len - 1) + 1
        } else {
            self.outline().start as u64..self.outline().end as u64
        }
    }

    /// About how many separate pieces of the file it has.
    pub fn pieces(&self) -> u64 {
        if self.len == 0 || self.span().end - self.span().start == self.len as u64 {
            return self.len.min(1) as u64;
        }
        let in_tiles = self.len as u128 * u128::from(self.tiling().pieces());
        in_tiles.div_ceil(self.tiling().size().into()) as u64
    }

    /// Some of its bytes, counted from its first.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        (self.view).selection(self.start + bytes.start as u64, bytes.len())
    }

    pub fn offset_at(&self, byte: usize) -> u64 {
        let mut offset = 0;
        self.part(byte..byte + 1)
            .for_each_run(|run| offset = run.start);
        offset
    }

    /// How many of its bytes lie before `offset`. It must be rising.
    pub fn bytes_before(&self, offset: u64) -> usize {
        let span = self.span();
        if offset >= span.end {
            return self.len;
        }
        let most = offset.saturating_sub(span.start).min(self.len as u64);
        partition_point(most, |byte| self.offset_at(byte as usize) < offset) as usize
    }

    pub fn for_each_run(&self, mut visit: impl FnMut(Run)) {
        self.walk(|run| {
            visit(run);
            ControlFlow::Continue(())
        });
    }

    pub fn walk(&self, mut visit: impl FnMut(Run) -> ControlFlow<()>) {
        if self.len > 0 {
            (self.tiling()).walk(self.view.displacement, self.start, self.len, &mut visit);
        }
    }

    /// Visits the offset of each piece and its place among the selected bytes, until `visit` gives
    /// something.
    pub fn find_in_pieces<T>(
        &self,
        mut visit: impl FnMut(u64, Range<usize>) -> Option<T>,
    ) -> Option<T> {
        let (mut found, mut done) = (None, 0);
        self.walk(|run| {
            found = run.starts().find_map(|offset| {
                done += run.len;
                visit(offset, done - run.len..done)
            });
            match found {
                Some(_) => ControlFlow::Break(()),
                None => ControlFlow::Continue(()),
            }
        });
        found
    }
}
