//! The ways in which an input is damaged.

use std::ops::Range;

use fastrand::Rng;

/// Signs of the usual grammars, and what editors and word processors put in.
const MARKS: &[&str] = &[
    " ",
    "\t",
    "\n",
    "\r",
    "\0",
    "\\",
    "\"",
    "'",
    "=",
    ",",
    ":",
    ";",
    "-",
    "+",
    ".",
    "#",
    "%",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "é",
    "İ",
    "\u{a0}",
    "\u{feff}",
    "\u{2013}",
    "\u{1f600}",
];

/// At and past the ends of the integer types, and what is almost a number.
const NUMERALS: &[&str] = &[
    "",
    "0",
    "1",
    "-1",
    "007",
    "256",
    "2147483647",
    "2147483648",
    "-2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "99999999999999999999",
    "0.5",
    "1e308",
    "1e-320",
    "inf",
    "NaN",
];

/// Changes `input` in one way. `other` is a second input, and `words` are the grammar's.
pub(crate) fn mutate(rng: &mut Rng, input: &mut Vec<u8>, other: &[u8], words: &[Vec<u8>]) {
    let part = part_of(rng, input);
    let (here, byte) = (part.start..part.start, part.start..part.start + 1);
    let (place, new) = match rng.u8(..12) {
        0 if !part.is_empty() => (byte, vec![input[part.start] ^ (1 << rng.u8(..8))]),
        1 if !part.is_empty() => (byte, vec![rng.u8(..)]),
        2 => (part, Vec::new()),
        3 => (part.start..input.len(), Vec::new()),
        4 => (here, input[part].repeat(1 << rng.u8(..7))),
        5 => (part, other[part_of(rng, other)].into()),
        6 => (input.len()..input.len(), other.into()),
        7 => integer(rng, input, part.start),
        8 => {
            let numeral = NUMERALS[rng.usize(..NUMERALS.len())];
            (run(input, part.start, u8::is_ascii_digit), numeral.into())
        }
        choice @ (9 | 10) if !words.is_empty() => {
            let word = words[rng.usize(..words.len())].clone();
            match choice {
                9 => (here, word),
                _ => (run(input, part.start, u8::is_ascii_alphanumeric), word),
            }
        }
        _ => (here, MARKS[rng.usize(..MARKS.len())].into()),
    };
    input.splice(place, new);
}

/// Mostly a short one.
fn part_of(rng: &mut Rng, input: &[u8]) -> Range<usize> {
    let (start, longest) = (rng.usize(..=input.len()), 1 << rng.u8(..7));
    start..input.len().min(start + rng.usize(1..=longest))
}

/// The first run of such bytes that reaches past `from`.
fn run(input: &[u8], from: usize, belongs: fn(&u8) -> bool) -> Range<usize> {
    let inside = from + input[from..].iter().take_while(|it| !belongs(it)).count();
    let before = input[..inside].iter().rev().take_while(|it| belongs(it));
    let after = input[inside..].iter().take_while(|it| belongs(it));
    inside - before.count()..inside + after.count()
}

/// Overwrites a little-endian integer with an extreme one, or with its neighbour.
fn integer(rng: &mut Rng, input: &[u8], at: usize) -> (Range<usize>, Vec<u8>) {
    let width = 1 << rng.u8(..4);
    let start = if rng.bool() { at - at % width } else { at };
    let place = start..input.len().min(start + width);
    let mut old = [0; 8];
    old[..place.len()].copy_from_slice(&input[place.clone()]);
    let (old, top) = (u64::from_le_bytes(old), 1 << (8 * width - 1));
    let (above, below) = (old.wrapping_add(1), old.wrapping_sub(1));
    let values = [0, 1, u64::MAX, top, top - 1, above, below];
    let new = values[rng.usize(..values.len())].to_le_bytes()[..place.len()].into();
    (place, new)
}
