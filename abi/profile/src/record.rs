//! Reads the record that `c/record.h` lays out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::FUNCTIONS;

const WORD: usize = size_of::<u64>();
const TEXT_BYTES: usize = 512;
const HEAD_WORDS: usize = 8;
const TRACKED_THREADS: usize = 128;
const ACTIVITY_WORDS: usize = 8;
const TOTALS_WORDS: usize = 5;
const CELL_WORDS: usize = 2;
const LAYERS: [Layer; 4] = [Layer::Messages, Layer::Blocks, Layer::Puts, Layer::Gets];

/// A multiple of every page size, since each rank maps its record alone.
const ALIGNMENT: usize = 64 << 10;

/// Where a rank's record is in the file that holds those of its node.
pub struct Place {
    job_size: u32,
    pub offset: u64,
    pub length: usize,
}

impl Place {
    /// That of the node's rank with this index.
    pub fn new(job_size: u32, index: usize) -> Self {
        let words = HEAD_WORDS
            + TRACKED_THREADS * ACTIVITY_WORDS
            + FUNCTIONS.len() * TOTALS_WORDS
            + job_size as usize * LAYERS.len() * CELL_WORDS;
        let length = words * WORD + 2 * TEXT_BYTES;
        Self {
            job_size,
            offset: (index * length.next_multiple_of(ALIGNMENT)) as u64,
            length,
        }
    }

    /// The value of [`VARIABLE`](crate::VARIABLE). The path has no spaces, and at most 63 bytes.
    pub fn in_file(&self, path: &str) -> String {
        format!("{}:{}:{}:{path}", self.job_size, self.offset, self.length)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Coverage {
    /// The rank never started, or its node was lost.
    #[default]
    Missing,
    NoLibrary,
    /// Some or all bytes are missing.
    CallsOnly,
    Complete,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Layer {
    Messages,
    Blocks,
    Puts,
    Gets,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Library {
    pub path: String,
    pub version: String,
}

/// Calls, nanoseconds, those of the longest call, bytes sent and bytes received.
pub(crate) type Totals = [u64; TOTALS_WORDS];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Flow {
    pub layer: Layer,
    pub peer: u32,
    pub transfers: u64,
    pub bytes: u64,
}

/// What one rank has done.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Measurements {
    pub(crate) coverage: Coverage,
    pub(crate) nanoseconds: u64,
    pub(crate) library: Library,
    pub(crate) threads: u64,
    pub(crate) outside_bytes: u64,
    /// Each function that it has called, by its index.
    pub(crate) functions: Vec<(usize, Totals)>,
    /// The calls that never returned, and how long each had lasted.
    pub(crate) unfinished: Vec<(usize, u64)>,
    pub(crate) flows: Vec<Flow>,
}

impl Measurements {
    /// `record` is a whole [`Place`], and may hold anything. `life` is that of the rank, in
    /// nanoseconds of `CLOCK_MONOTONIC`.
    pub fn read(record: &[u8], life: Range<u64>) -> Self {
        let mut reader = Reader(record);
        let [coverage, threads, outside_bytes, ..] = reader.words::<HEAD_WORDS>();
        let (path, version) = (reader.line(), reader.line());
        let unfinished: Vec<_> = (0..TRACKED_THREADS)
            .filter_map(|_| {
                let [function_plus_one, since, ..] = reader.words::<ACTIVITY_WORDS>();
                let function = (function_plus_one as usize).checked_sub(1)?;
                let lasted = life.end.saturating_sub(since.max(life.start));
                (function < FUNCTIONS.len()).then_some((function, lasted))
            })
            .collect();

        let mut functions: Vec<(usize, Totals)> =
            (0..FUNCTIONS.len()).map(|i| (i, reader.words())).collect();
        for &(function, lasted) in &unfinished {
            let [_, nanoseconds, longest, ..] = &mut functions[function].1;
            *nanoseconds = nanoseconds.saturating_add(lasted);
            *longest = lasted.max(*longest);
        }
        functions.retain(|&(_, [calls, ..])| calls > 0);

        Self {
            coverage: match coverage {
                0 => Coverage::NoLibrary,
                2 => Coverage::Complete,
                _ => Coverage::CallsOnly,
            },
            nanoseconds: life.end.saturating_sub(life.start),
            library: Library { path, version },
            threads,
            outside_bytes,
            functions,
            unfinished,
            flows: reader.flows(),
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (head, rest) = self.0.split_first_chunk().expect("the record is whole");
        self.0 = rest;
        *head
    }

    fn words<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| u64::from_ne_bytes(self.take()))
    }

    /// The first line of a text, with single spaces between its words.
    fn line(&mut self) -> String {
        let text = self.take::<TEXT_BYTES>();
        let line = text.split(|byte| b"\0\n".contains(byte)).next();
        let line = String::from_utf8_lossy(line.unwrap_or_default());
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn flows(mut self) -> Vec<Flow> {
        let ranks = self.0.len() / (LAYERS.len() * CELL_WORDS * WORD);
        let cells = (0..ranks as u32).flat_map(|peer| LAYERS.map(|layer| (peer, layer)));
        let flows = cells.map(|(peer, layer)| {
            let [transfers, bytes] = self.words();
            Flow {
                layer,
                peer,
                transfers,
                bytes,
            }
        });
        flows.filter(|flow| flow.transfers > 0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Profile, Seat};

    #[test]
    fn a_record_that_the_program_has_overwritten_still_makes_a_page() {
        let seat = |_| Seat {
            host: 0,
            program: 0,
        };
        for byte in [0, 1, 0xff] {
            let mut profile = Profile::new(vec![], vec![], (0..2).map(seat), String::new());
            for rank in 0..2 {
                let record = vec![byte; Place::new(2, 0).length];
                profile.add(rank, Measurements::read(&record, 5..9));
            }
            assert_eq!(profile.page().contains("\"MPI_Send\""), byte != 0);
        }
    }

    #[test]
    fn fuzz_records() {
        let length = Place::new(1, 0).length;
        let sample =
            Vec::from_iter((0..length as u64 / 8).flat_map(|word| (word % 23 / 20).to_ne_bytes()));
        let fuzzer = fuzz::Fuzzer::new([sample]).words(["</script>"]);
        fuzzer.slowness(30).bytes(|bytes| {
            let mut record = bytes.to_vec();
            record.resize(length, 0xff);
            let mut profile =
                Profile::new(vec![], vec![], [Seat::default()].into_iter(), String::new());
            let scripts = |profile: &Profile| profile.page().matches("</script").count();
            let usual = scripts(&profile);
            profile.add(0, Measurements::read(&record, 5..9));
            assert_eq!(scripts(&profile), usual);
            Some(())
        });
    }
}
