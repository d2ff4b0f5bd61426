//! The product of two distributed matrices.
//!
//! A rank needs the right matrix's row for each ghost of the left one. The plan learns how long those
//! rows are. Each product then sends their columns and values, and adds up each row in a hash table.

use std::ops::Range;

use crate::csr::{Entry, decode};
use crate::halo::Halo;
use crate::partition::Partition;
use crate::{Channel, Csr, Edge, MAX_ENTRIES, Matrix, Pattern, Side, Team, Unplanned};

/// Every entry that a rank receives is multiplied, so this also keeps its words within an `int`.
const MAX_MULTIPLICATIONS: usize = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooDense {
    #[error("it would take {0} multiplications, and the limit is {MAX_MULTIPLICATIONS}")]
    Multiplications(usize),
    #[error("it would pass the limit of {MAX_ENTRIES} entries")]
    Entries,
}

impl Matrix {
    /// The product with a matrix whose rows are dealt as this one's columns.
    pub fn times(&self, team: &impl Team, right: &Self) -> Result<Self, TooDense> {
        let product = Spgemm::plan(team, self, right)?;
        let mut channel = Unplanned::new(team, product.pattern());
        Ok(Self {
            rows: self.rows.clone(),
            columns: right.columns.clone(),
            local: product.multiply(&right.local, &mut channel),
        })
    }
}

pub struct Spgemm<'a> {
    left: &'a Csr,
    /// For each entry of the left matrix, the slot of its column.
    slots: Vec<u32>,
    sent_rows: Vec<usize>,
    /// Where each ghost's row lies among the received words.
    ghost_rows: Vec<Range<usize>>,
    /// The most multiplications of a row.
    widest: usize,
    pattern: Pattern,
}

impl<'a> Spgemm<'a> {
    /// Collective.
    pub fn plan(team: &impl Team, left: &'a Matrix, right: &Matrix) -> Result<Self, TooDense> {
        assert_eq!(left.columns, right.rows);
        let halo = Halo::of(team, left);
        // The entries of the whole right matrix are numbered, which gives each word an index.
        let entries = Partition::of_counts(team, right.local.entries());
        let first = entries.range(team.rank()).start;
        let spans = (0..right.local.height()).map(|row| right.local.span(row));
        let spans = spans.map(|span| ((first + span.start) as u64) << 32 | span.len() as u64);
        let spans = halo.spread(team, &spans.collect::<Vec<_>>());
        let length = |slot: usize| spans[slot] as u32 as usize;
        let words = |slot: usize| {
            let start = 2 * (spans[slot] >> 32);
            start..start + 2 * length(slot) as u64
        };

        let columns = left.local.columns().iter();
        let slots: Vec<u32> = columns.map(|&column| halo.slot(column) as u32).collect();
        let rows = (0..left.local.height()).map(|row| &slots[left.local.span(row)]);
        let work = rows.map(|row| row.iter().map(|&slot| length(slot as usize)).sum::<usize>());
        let total = team.sum(work.clone().sum());
        if total > MAX_MULTIPLICATIONS {
            return Err(TooDense::Multiplications(total));
        }

        let ghosts = halo.owned()..spans.len();
        let ghost_rows = ghosts.clone().scan(0, |end, slot| {
            let start = *end;
            *end += 2 * length(slot);
            Some(start..*end)
        });
        let plan = Self {
            left: &left.local,
            widest: work.max().unwrap_or(0),
            ghost_rows: ghost_rows.collect(),
            sent_rows: halo.sent_slots().collect(),
            pattern: Pattern {
                sent: widen(&halo.pattern.sent.edges, halo.sent_slots().map(words)),
                received: widen(&halo.pattern.received.edges, ghosts.map(words)),
            },
            slots,
        };
        // There are no more entries than multiplications, so only a large product need be counted.
        if total > MAX_ENTRIES && team.sum(plan.count(team, &right.local)) > MAX_ENTRIES {
            return Err(TooDense::Entries);
        }
        Ok(plan)
    }

    /// Collective: the entries of this rank's rows, which are not kept.
    fn count(&self, team: &impl Team, right: &Csr) -> usize {
        let (mut entries, mut channel) = (0, Unplanned::new(team, &self.pattern));
        self.add_up(right, &mut channel, |sums| {
            sums.take().for_each(|_| entries += 1)
        });
        entries
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Collective: gives this rank's rows. The rows of `right` are as long as they were in the plan.
    pub fn multiply(&self, right: &Csr, channel: &mut dyn Channel) -> Csr {
        let mut product = Csr::new(right.width());
        self.add_up(right, channel, |sums| product.push_row(sums.take()));
        product
    }

    /// Hands each row's sums to `empty`.
    fn add_up(&self, right: &Csr, channel: &mut dyn Channel, mut empty: impl FnMut(&mut Sums)) {
        let sent = self.sent_rows.iter().flat_map(|&row| right.row(row));
        for (words, (column, value)) in channel.outgoing().as_chunks_mut().0.iter_mut().zip(sent) {
            *words = [column.into(), value.to_bits()];
        }
        channel.start();
        let received = channel.wait();
        let mut sums = Sums::with_room(self.widest.min(right.width()));
        for row in 0..self.left.height() {
            let span = self.left.span(row);
            for (&slot, &factor) in (self.slots[span.clone()].iter()).zip(&self.left.values()[span])
            {
                let add = |(column, value): Entry| sums.add(column, factor * value);
                match (slot as usize).checked_sub(right.height()) {
                    None => right.row(slot as usize).for_each(add),
                    Some(ghost) => decode(&received[self.ghost_rows[ghost].clone()]).for_each(add),
                }
            }
            empty(&mut sums);
        }
    }
}

/// Replaces each word of a halo's edges with the words of a row.
fn widen(edges: &[Edge], mut rows: impl Iterator<Item = Range<u64>>) -> Side {
    let mut side = Side::default();
    for &Edge { rank, words } in edges {
        let before = side.indices.len();
        side.indices.extend(rows.by_ref().take(words).flatten());
        let words = side.indices.len() - before;
        side.edges
            .extend((words > 0).then_some(Edge { rank, words }));
    }
    side
}

/// The sums of one row, by column: a hash table with linear probing.
struct Sums {
    table: Vec<Entry>,
    /// The columns that are in the table, and where.
    used: Vec<(u32, u32)>,
}

impl Sums {
    const VACANT: Entry = (u32::MAX, 0.0);

    fn with_room(columns: usize) -> Self {
        Self {
            table: vec![Self::VACANT; (2 * columns).next_power_of_two()],
            used: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, column: u32, term: f64) {
        let mask = self.table.len() - 1;
        let mut place =
            (u64::from(column).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while self.table[place].0 != column {
            if self.table[place].0 == Self::VACANT.0 {
                self.table[place].0 = column;
                self.used.push((column, place as u32));
                break;
            }
            place = (place + 1) & mask;
        }
        self.table[place].1 += term;
    }

    /// Gives the row, and is then empty.
    fn take(&mut self) -> impl Iterator<Item = Entry> {
        self.used.sort_unstable();
        let places = self.used.drain(..).map(|(_, place)| place as usize);
        places.map(|place| std::mem::replace(&mut self.table[place], Self::VACANT))
    }
}
