//! The file in which each rank says how far it has come. It outlasts the ranks and their launcher.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::plan::Phase;

/// As in `tests/faults/traffic.c`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Unborn,
    Starting,
    InTraffic,
    Ending,
    /// It has printed its line, and has only to exit.
    Done,
    GotWrongData,
}

/// For each rank, its stage and how many rounds it has begun.
#[derive(Debug)]
pub struct Progress(Vec<(Stage, u8)>);

pub struct Ledger {
    file: File,
    ranks: usize,
}

impl Ledger {
    pub fn create(path: &Path, ranks: usize) -> io::Result<Self> {
        std::fs::write(path, [0, 0].repeat(ranks))?;
        let file = File::open(path)?;
        Ok(Self { file, ranks })
    }

    pub fn read(&self) -> Progress {
        use Stage::*;
        const STAGES: [Stage; 6] = [Unborn, Starting, InTraffic, Ending, Done, GotWrongData];
        let mut entries = vec![[0; 2]; self.ranks];
        let read = self.file.read_exact_at(entries.as_flattened_mut(), 0);
        read.expect("the ledger keeps its length");
        let entry = |[stage, round]: [u8; 2]| (STAGES[usize::from(stage)], round);
        Progress(entries.into_iter().map(entry).collect())
    }
}

impl Progress {
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.0.iter().map(|&(stage, _)| stage)
    }

    pub fn have_all_begun(&self, round: u8) -> bool {
        self.0.iter().all(|&(_, begun)| begun >= round)
    }

    /// Start-up lasts until the last rank has left `MPI_Init`, and traffic until the first has
    /// ended its rounds.
    pub fn phase(&self) -> Phase {
        if self.stages().any(|stage| stage < Stage::InTraffic) {
            Phase::StartUp
        } else if self.stages().all(|stage| stage == Stage::InTraffic) {
            Phase::Traffic
        } else {
            Phase::Shutdown
        }
    }
}
