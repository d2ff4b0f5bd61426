//! The data set, in a file that rank 0 writes and every rank reads.
//!
//! All open it while it is still blank, and then its name is removed, so however the run ends,
//! nothing is left. Rank 0 keeps it open to the end, which also keeps it alive on NFS.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use muster_bench_kit::mpi::{self, Comm};
use muster_bench_kit::{Error, Rank, Result};
use muster_settings::text::reason;
use serde::{Deserialize, Serialize};

use crate::data::{Input, Source};
use crate::operation::{Pattern, ROOT};
use crate::plan::{Plan, used_parts};

/// The most values that are read or written at once.
const CHUNK: u64 = 1 << 17;

const MAX_NAMED_NODES: usize = 4;

/// The smallest and largest finite values that are used. A file that is misread shows here.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span(pub(crate) Option<(f64, f64)>);

impl Span {
    fn include(&mut self, values: &[f64]) {
        for &value in values.iter().filter(|it| it.is_finite()) {
            let (low, high) = self.0.unwrap_or((value, value));
            self.0 = Some((low.min(value), high.max(value)));
        }
    }
}

pub(crate) struct SharedFile {
    file: File,
    layout: Input,
    /// Only rank 0 knows it.
    pub(crate) span: Span,
}

pub(crate) fn chunks(part: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let starts = part.clone().step_by(CHUNK as usize);
    starts.map(|start| start..part.end.min(start + CHUNK))
}

impl SharedFile {
    /// It is collective.
    pub(crate) fn open(rank: &Rank, plan: &Plan, patterns: &[Pattern]) -> Result<Self> {
        let (world, path) = (rank.world(), Path::new(&plan.shared_file));
        let (parts, precision) = (used_parts(patterns), plan.source.precision());
        let length = parts.last().map_or(0, |it| it.end) * precision.bytes() as u64;
        let mut shared = Self {
            file: open_together(world, path, length)?,
            layout: Input::raw(path.into(), precision, patterns[0].values),
            span: Span::default(),
        };
        if world.rank() == ROOT {
            shared.write(rank, &plan.source, &parts)?;
        }
        world.barrier();
        Ok(shared)
    }

    /// What lies between the parts is left as holes.
    fn write(&mut self, rank: &Rank, source: &Source, parts: &[Range<u64>]) -> Result<()> {
        let failure = |cause| unwritable(self.layout.path.as_ref(), &cause);
        let (precision, chunks) = (
            source.precision(),
            Vec::from_iter(parts.iter().flat_map(chunks)),
        );
        for (done, chunk) in chunks.iter().enumerate() {
            rank.progress(done, chunks.len(), "writing the data set");
            let values = source.read(chunk.clone())?;
            self.span.include(&values);
            let offset = chunk.start * precision.bytes() as u64;
            (self.file.write_all_at(&precision.encode(&values), offset)).map_err(failure)?;
        }
        self.file.sync_data().map_err(failure)
    }

    pub(crate) fn read(&self, part: Range<u64>) -> Result<Vec<f64>> {
        self.layout.read_from(&self.file, part).map_err(|cause| {
            Error::Failure(format!(
                "{} cannot read the data set {}: {}\nhelp: try another --directory",
                mpi::processor_name(),
                self.layout.path.display(),
                reason(&cause)
            ))
        })
    }
}

/// Gives a blank file with no name. It has its length before others open it, because an NFS client
/// remembers the length, and reads nothing beyond it.
fn open_together(world: &Comm, path: &Path, length: u64) -> Result<File> {
    let create = || {
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        file.set_len(length).map(|()| file)
    };
    let created = (world.rank() == ROOT).then(create).transpose();
    let created = created.map_err(|cause| unwritable(path, &cause))?;
    world.barrier();
    let opened = created.map_or_else(|| File::open(path), Ok);
    let problem = opened.as_ref().err().map(reason);
    let outcomes = world.allgather_values(&(mpi::processor_name(), problem));
    if world.rank() == ROOT {
        fs::remove_file(path).map_err(|cause| unwritable(path, &cause))?;
    }
    // No rank ends the job before the name is gone.
    world.barrier();
    check_shared(path, &outcomes)?;
    Ok(opened.expect("every rank has opened it"))
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::Input(format!(
        "{} cannot write the data set in {}: {}\nhelp: give --directory one with room, which all \
         nodes share",
        mpi::processor_name(),
        directory_of(path),
        reason(cause)
    ))
}

/// `outcomes` has each rank's node, and why it could not open the file.
fn check_shared(path: &Path, outcomes: &[(String, Option<String>)]) -> Result<()> {
    let Some(cause) = outcomes.iter().find_map(|it| it.1.as_ref()) else {
        return Ok(());
    };
    let failed = outcomes.iter().filter(|it| it.1.is_some());
    let mut nodes = Vec::from_iter(failed.map(|it| it.0.clone()));
    nodes.sort_unstable();
    nodes.dedup();
    if nodes.len() > MAX_NAMED_NODES {
        let others = nodes.drain(MAX_NAMED_NODES - 1..).count();
        nodes.push(format!("{others} more nodes"));
    }
    Err(Error::Input(format!(
        "{} cannot open the data set that {} has made in {}: {cause}\n\
         note: every rank reads its expected values from that file, so that they meet no codec\n\
         help: give --directory one that all nodes share",
        nodes.join(", "),
        outcomes[ROOT].0,
        directory_of(path)
    )))
}

fn directory_of(path: &Path) -> std::path::Display<'_> {
    path.parent().unwrap_or(path).display()
}
