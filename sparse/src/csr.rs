//! A matrix of one process, in compressed sparse rows.

use std::ops::Range;

/// The column and the value of an entry.
pub type Entry = (u32, f64);

/// The columns of each row ascend, and none is repeated.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    width: usize,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Csr {
    /// A matrix with no rows yet.
    pub(crate) fn new(width: usize) -> Self {
        Self {
            width,
            starts: vec![0],
            columns: Vec::new(),
            values: Vec::new(),
        }
    }

    pub(crate) fn from_rows<Row: IntoIterator<Item = Entry>>(
        width: usize,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let mut matrix = Self::new(width);
        rows.into_iter().for_each(|row| matrix.push_row(row));
        matrix
    }

    /// Takes rows, columns and values in any order. Those of one place are added, in the given order.
    pub fn from_triplets(height: usize, width: usize, mut triplets: Vec<(u32, u32, f64)>) -> Self {
        triplets.sort_by_key(|&(row, column, _)| (row, column));
        triplets.dedup_by(|next, kept| {
            let is_repeat = (next.0, next.1) == (kept.0, kept.1);
            if is_repeat {
                kept.2 += next.2;
            }
            is_repeat
        });
        let mut rest = &triplets[..];
        let rows = (0..height).map(|row| {
            let length = rest.iter().take_while(|it| it.0 as usize == row).count();
            let entries = rest.split_off(..length).expect("they were counted");
            entries.iter().map(|&(_, column, value)| (column, value))
        });
        Self::from_rows(width, rows)
    }

    pub(crate) fn push_row(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let start = self.columns.len();
        for (column, value) in entries {
            self.columns.push(column);
            self.values.push(value);
        }
        debug_assert!(self.columns[start..].is_sorted_by(|left, right| left < right));
        self.starts.push(self.columns.len());
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn entries(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Entry> + Clone + use<'_> {
        let span = self.span(row);
        let columns = self.columns[span.clone()].iter().copied();
        columns.zip(self.values[span].iter().copied())
    }

    pub fn rows(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = Entry> + Clone> {
        (0..self.height()).map(|row| self.row(row))
    }

    /// Where a row lies among all entries.
    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    pub(crate) fn columns(&self) -> &[u32] {
        &self.columns
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    /// The same entries, with each value changed.
    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        let mut changed = self.clone();
        changed.values.iter_mut().for_each(|it| *it = change(*it));
        changed
    }

    /// Each row's length, and then its columns and values in turn.
    pub fn to_words(&self, rows: Range<usize>) -> Vec<u64> {
        let mut words = Vec::new();
        for row in rows.map(|row| self.row(row)) {
            words.push(row.len() as u64);
            words.extend(row.flat_map(|(column, value)| [column.into(), value.to_bits()]));
        }
        words
    }

    /// The inverse of [`Self::to_words`].
    pub(crate) fn from_words(width: usize, mut words: &[u64]) -> Self {
        let mut matrix = Self::new(width);
        while let Some(&length) = words.split_off_first() {
            let row = words.split_off(..2 * length as usize);
            matrix.push_row(decode(row.expect("a row is as long as it says")));
        }
        matrix
    }
}

/// Reads entries that travel as two words each.
pub(crate) fn decode(words: &[u64]) -> impl Iterator<Item = Entry> {
    let pairs = words.as_chunks().0.iter();
    pairs.map(|&[column, value]| (column as u32, f64::from_bits(value)))
}
