//! Runs a reader on mutations of valid samples.
//!
//! With no instrumentation to show which branches ran, the number of allocations stands in for the
//! path taken: an input with a new number is kept, and mutated further.

use std::collections::HashSet;
use std::env;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;

use crate::meter::{Cost, measure};
use crate::mutation::mutate;
use crate::watchdog::watch;

const SEED_VARIABLE: &str = "MUSTER_TEST_SEED";
const CASES_VARIABLE: &str = "MUSTER_TEST_CASES";
const USUAL_CASES: u64 = 3000;
const MOST_KEPT: usize = 4096;

/// A reader gives `None` to refuse its input. It asserts whatever must hold for one that it accepts.
pub struct Fuzzer {
    samples: Vec<Vec<u8>>,
    words: Vec<Vec<u8>>,
    slowness: u64,
    allowed_mib: usize,
}

impl Fuzzer {
    /// The reader must accept every sample.
    pub fn new(samples: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self {
            samples: samples.into_iter().map(|it| it.as_ref().into()).collect(),
            words: Vec::new(),
            slowness: 1,
            allowed_mib: 4,
        }
    }

    /// Adds words of the grammar that the samples lack.
    pub fn words(mut self, words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let words = words.into_iter().map(|it| it.as_ref().into());
        self.words.extend(words);
        self
    }

    /// Gives a slow reader so many times fewer cases.
    pub fn slowness(self, slowness: u64) -> Self {
        Self { slowness, ..self }
    }

    /// For a format whose limits let a short input stand for more than 4 MiB.
    pub fn allow_mib(self, allowed_mib: usize) -> Self {
        Self {
            allowed_mib,
            ..self
        }
    }

    #[track_caller]
    pub fn text(self, mut read: impl FnMut(&str) -> Option<()>) {
        self.bytes(|bytes| read(&String::from_utf8_lossy(bytes)));
    }

    #[track_caller]
    pub fn file(self, mut read: impl FnMut(&Path) -> Option<()>) {
        let file = tempfile::NamedTempFile::new().expect("the temporary directory is writable");
        self.bytes(|bytes| {
            file.as_file().write_all_at(bytes, 0).unwrap();
            file.as_file().set_len(bytes.len() as u64).unwrap();
            read(file.path())
        });
    }

    #[track_caller]
    pub fn bytes(self, mut read: impl FnMut(&[u8]) -> Option<()>) {
        let (mut longest, mut dearest) = (0, 0);
        for sample in &self.samples {
            let (is_accepted, cost) = self.try_case(sample, &mut read);
            assert!(is_accepted, "the sample {} is refused", shown(sample));
            (longest, dearest) = (longest.max(sample.len()), dearest.max(cost.bytes));
        }
        let rng = &mut Rng::with_seed(number_in(SEED_VARIABLE).unwrap_or(1));
        let cases = number_in(CASES_VARIABLE).unwrap_or(USUAL_CASES);
        let (mut kept, mut paths) = (self.samples.clone(), HashSet::new());
        for _ in 0..cases.div_ceil(self.slowness) {
            // Most inputs that are kept are refused early, so the samples keep half of the turns.
            let [first, second] = [(); 2].map(|()| match rng.bool() {
                true => rng.usize(..self.samples.len()),
                false => rng.usize(..kept.len()),
            });
            let mut input = kept[first].clone();
            for _ in 0..1 << rng.u8(..5).saturating_sub(2) {
                mutate(rng, &mut input, &kept[second], &self.words);
            }
            input.truncate(2 * longest + 1024);
            let (is_accepted, cost) = self.try_case(&input, &mut read);
            let is_cheap = cost.bytes <= 2 * dearest + (16 << 10);
            if is_cheap && kept.len() < MOST_KEPT && paths.insert((is_accepted, cost.allocations)) {
                kept.push(input);
            }
        }
    }

    #[track_caller]
    fn try_case(&self, input: &[u8], read: &mut impl FnMut(&[u8]) -> Option<()>) -> (bool, Cost) {
        let attempt = || catch_unwind(AssertUnwindSafe(|| read(input)));
        let (outcome, cost) = watch(input, || measure(attempt));
        let Ok(accepted) = outcome else {
            panic!("the reader panics on {}", shown(input));
        };
        let (peak, fits) = (cost.peak, cost.peak <= self.allowed_mib << 20);
        assert!(fits, "the reader holds {peak} bytes for {}", shown(input));
        (accepted.is_some(), cost)
    }
}

fn shown(input: &[u8]) -> String {
    format!("b\"{}\"", input.escape_ascii())
}

fn number_in(variable: &str) -> Option<u64> {
    let number = env::var(variable).ok()?.parse();
    Some(number.unwrap_or_else(|_| panic!("{variable} is not a whole number")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "the reader panics on")]
    fn an_overflow_is_found() {
        Fuzzer::new(["n=7"]).text(|text| {
            let number: u32 = text.strip_prefix("n=")?.parse().ok()?;
            number.checked_add(1).expect("it overflows");
            Some(())
        });
    }

    #[test]
    #[should_panic(expected = "the reader holds")]
    fn a_length_that_is_believed_is_found() {
        Fuzzer::new([[0, 0]]).bytes(|bytes| {
            let pages = u16::from_le_bytes(*bytes.first_chunk()?);
            std::hint::black_box(Vec::<[u8; 4096]>::with_capacity(pages.into()));
            Some(())
        });
    }

    #[test]
    #[should_panic(expected = "is refused")]
    fn a_reader_that_is_never_reached_does_not_pass() {
        Fuzzer::new(["a"]).text(|_| None);
    }
}
