//! Parts on their way, and the bundles in which they travel.
//!
//! In a bundle, letters follow each other. Each is its source, its destination and its place in the
//! source's list, of 4 bytes each, its length in 8, all little-endian, and then its packed data.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::super::packed::zeroed;
use crate::{Result, SendBuffer, error};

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

/// Adds the letters of a bundle to `letters`.
pub(super) fn open(bundle: Vec<u8>, letters: &mut Vec<Letter<'_>>) -> Result<()> {
    let (bundle, mut at) = (Rc::new(bundle), 0);
    while at < bundle.len() {
        let next = letter_at(&bundle, &mut at);
        letters.push(next.ok_or_else(|| error!(Intern, "a bundle ends within a letter"))?);
    }
    Ok(())
}

fn letter_at<'a>(bundle: &Rc<Vec<u8>>, at: &mut usize) -> Option<Letter<'a>> {
    let (numbers, rest) = bundle[*at..].split_first_chunk::<12>()?;
    let number = |index: usize| u32::from_le_bytes(numbers.as_chunks().0[index]) as usize;
    let (len, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u64::from_le_bytes(*len) as usize)?;
    let start = *at + HEADER_BYTES;
    *at = start + body.len();
    Some(Letter {
        source: number(0),
        destination: number(1),
        ordinal: number(2),
        body: Body::InBundle(Rc::clone(bundle), start..*at),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_bundles() {
        let letter = |data| Letter::new(1, 2, 3, SendBuffer::from_bytes(data));
        let sample = pack(&[letter(b"first"), letter(b""), letter(b"third")]).unwrap();
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let mut letters = Vec::new();
            open(bytes.into(), &mut letters).ok()?;
            assert_eq!(pack(&letters).unwrap(), bytes);
            Some(())
        });
    }
}
