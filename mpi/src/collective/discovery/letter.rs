//! Parts on their way, and the bundles in which they travel.
//!
//! In a bundle, letters follow each other. Each is its source, its destination and its place in the
//! source's list, of 4 bytes each, its length in 8, all little-endian, and then its packed data.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::super::packed::zeroed;
use crate::{Result, SendBuffer};

const HEADER_BYTES: usize = 20;

/// One part that a rank sends to another.
pub struct Letter<'a> {
    source: usize,
    pub(super) destination: usize,
    ordinal: usize,
    body: Body<'a>,
}

enum Body<'a> {
    /// It has not left the program's buffer.
    Unsent(SendBuffer<'a>),
    InBundle(Rc<Vec<u8>>, Range<usize>),
}

impl<'a> Letter<'a> {
    pub(super) fn new(
        source: usize,
        destination: usize,
        ordinal: usize,
        data: SendBuffer<'a>,
    ) -> Self {
        Self {
            source,
            destination,
            ordinal,
            body: Body::Unsent(data),
        }
    }

    /// The rank that sent it.
    pub fn source(&self) -> usize {
        self.source
    }

    /// What was sent.
    pub fn data(&self) -> SendBuffer<'_> {
        match &self.body {
            Body::Unsent(data) => data.clone(),
            Body::InBundle(bundle, range) => SendBuffer::from_bytes(&bundle[range.clone()]),
        }
    }

    pub(super) fn order(&self) -> (usize, usize) {
        (self.source, self.ordinal)
    }
}

/// A bundle, and the rank that it is for.
pub(super) type Bundle = (usize, Vec<u8>);

/// Leaves in `letters` those whose next `hop` is `here`, and makes a bundle for each other hop.
pub(super) fn bundle_up(
    letters: &mut Vec<Letter<'_>>,
    here: usize,
    hop: impl Fn(&Letter<'_>) -> usize,
) -> Result<Vec<Bundle>> {
    let mut piles = BTreeMap::<_, Vec<_>>::new();
    for letter in letters.drain(..) {
        piles.entry(hop(&letter)).or_default().push(letter);
    }
    *letters = piles.remove(&here).unwrap_or_default();
    let bundles = piles.into_iter().map(|(to, pile)| Ok((to, pack(&pile)?)));
    bundles.collect()
}

fn pack(letters: &[Letter<'_>]) -> Result<Vec<u8>> {
    let lens = letters.iter().map(|it| HEADER_BYTES + it.data().len());
    let mut bundle = zeroed(lens.fold(0, usize::saturating_add))?;
    let mut rest = &mut bundle[..];
    for letter in letters {
        let data = letter.data();
        let (header, body);
        (header, rest) = rest.split_at_mut(HEADER_BYTES);
        (body, rest) = rest.split_at_mut(data.len());
        let numbers = [letter.source, letter.destination, letter.ordinal];
        header[..12].copy_from_slice(numbers.map(|it| (it as u32).to_le_bytes()).as_flattened());
        header[12..].copy_from_slice(&(data.len() as u64).to_le_bytes());
        data.pack(0, body);
    }
    Ok(bundle)
}

/// The letters of a bundle.
pub(super) fn open<'a>(bundle: Vec<u8>) -> impl Iterator<Item = Letter<'a>> {
    let (bundle, mut at) = (Rc::new(bundle), 0);
    std::iter::from_fn(move || {
        let (numbers, rest) = bundle[at..].split_first_chunk::<12>()?;
        let number = |index: usize| u32::from_le_bytes(numbers.as_chunks().0[index]) as usize;
        let start = at + HEADER_BYTES;
        at = start + u64::from_le_bytes(*rest.first_chunk()?) as usize;
        Some(Letter {
            source: number(0),
            destination: number(1),
            ordinal: number(2),
            body: Body::InBundle(Rc::clone(&bundle), start..at),
        })
    })
}
