//! Where output is to go, what stands before each line, and the `%r` patterns of both.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::job::JobPlan;
use crate::node::{Channel, Stream};
use crate::sys::clock::append_local_time;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Piece {
    Text(Vec<u8>),
    Rank,
    Host,
    Node,
    Job,
}

/// Text with places for a rank's number and host.
#[derive(Debug, Clone)]
pub(crate) struct Pattern(Vec<Piece>);

impl Pattern {
    /// Reads Hydra's syntax.
    pub fn parse(text: &OsStr) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text.as_bytes();
        while let Some(at) = memchr::memchr(b'%', rest) {
            pieces.push(Piece::Text(rest[..at].into()));
            pieces.push(match rest.get(at + 1) {
                Some(b'r') => Piece::Rank,
                Some(b'h') => Piece::Host,
                Some(b'p') => Piece::Node,
                Some(b'g') => Piece::Job,
                Some(b'%') => Piece::Text(b"%".into()),
                _ => return Err(format!("in {text:?}, % must start %r, %h, %g, %p or %%")),
            });
            rest = &rest[at + 2..];
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }

    /// The rank between two texts that are taken as they are.
    pub fn around_rank(before: impl Into<Vec<u8>>, after: &str) -> Self {
        let (before, after) = (Piece::Text(before.into()), Piece::Text(after.into()));
        Self(vec![before, Piece::Rank, after])
    }

    /// How many different texts it gives.
    pub(crate) fn variants(&self, job: &JobPlan) -> u64 {
        let variants = self.0.iter().map(|piece| match piece {
            Piece::Text(_) | Piece::Job => 1,
            Piece::Host | Piece::Node => job.hosts.len() as u64,
            Piece::Rank => job.size().into(),
        });
        variants.max().unwrap_or(1)
    }

    pub(crate) fn path(&self, job: &JobPlan, rank: u32) -> PathBuf {
        OsString::from_vec(self.expand(job, rank)).into()
    }

    fn expand(&self, job: &JobPlan, rank: u32) -> Vec<u8> {
        let mut text = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(bytes) => text.extend(bytes),
                Piece::Job => text.extend(job.number().to_string().bytes()),
                Piece::Rank => text.extend(rank.to_string().bytes()),
                Piece::Host => text.extend(job.host_of(rank).bytes()),
                Piece::Node => text.extend(job.node_of[rank as usize].to_string().bytes()),
            }
        }
        text
    }
}

/// The labels that were asked for. Each flag keeps the format that it has in its own MPI.
#[derive(Debug, Default)]
pub(crate) struct Labels {
    /// Hydra's.
    pub pattern: Option<Pattern>,
    /// Open MPI's `[1,RANK]<stdout>: `, in which spawned jobs count on from 2.
    pub tag: bool,
    pub timestamp: bool,
}

impl Labels {
    pub(crate) fn of(&self, job: &JobPlan, stream: Stream) -> Label {
        let mut text = Vec::new();
        if self.tag {
            text.extend(format!("[{},{}]", job.number() + 1, stream.rank).bytes());
        }
        if self.tag || self.timestamp {
            text.extend(match stream.channel {
                Channel::Stdout => b"<stdout>: ",
                Channel::Stderr => b"<stderr>: ",
            });
        }
        if let Some(pattern) = &self.pattern {
            text.extend(pattern.expand(job, stream.rank));
        }
        Label {
            text,
            has_time: self.timestamp,
        }
    }
}

/// The label of one stream.
#[derive(Debug, Default)]
pub(crate) struct Label {
    pub text: Vec<u8>,
    pub has_time: bool,
}

impl Label {
    /// Appends `bytes` to `output`, with the label before every line that starts in them.
    pub fn apply(&self, bytes: &[u8], starts_a_line: bool, output: &mut Vec<u8>) {
        if self.text.is_empty() {
            return output.extend_from_slice(bytes);
        }
        let mut label = Vec::new();
        if self.has_time {
            label.push(b'[');
            append_local_time(&mut label);
            label.push(b']');
        }
        label.extend(&self.text);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes)
            .map(|at| at + 1)
            .chain([bytes.len()])
        {
            if start < end && (start > 0 || starts_a_line) {
                output.extend_from_slice(&label);
            }
            output.extend_from_slice(&bytes[start..end]);
            start = end;
        }
    }
}

/// The files of one channel.
#[derive(Debug, Clone)]
pub(crate) struct Files {
    pub pattern: Pattern,
    /// The output also goes to the launcher's own stream.
    pub is_copy: bool,
}

/// Where output goes, and how it looks.
#[derive(Debug, Default)]
pub(crate) struct Destinations {
    pub labels: Labels,
    pub stdout_files: Option<Files>,
    pub stderr_files: Option<Files>,
}

impl Destinations {
    /// How many files it takes.
    pub fn files(&self, job: &JobPlan) -> u64 {
        let files = self.stdout_files.iter().chain(&self.stderr_files);
        files.map(|files| files.pattern.variants(job)).sum()
    }
}
