//! The file of `--report`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use muster_settings::text::diagnosis;
use serde::Serialize;
use serde_json::value::RawValue;

use super::result_file;
use crate::job::JobPlan;
use crate::node::Event;
use crate::refusal::{Refusal, status};

/// Raised when a field changes its meaning or goes.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Contents<'a> {
    version: u32,
    status: u8,
    ranks: &'a [Rank<'a>],
    agents: &'a [Agent<'a>],
}

#[derive(Serialize)]
struct Rank<'a> {
    rank: u32,
    node: &'a str,
    program: u32,
    status: Option<u8>,
    library: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Agent<'a> {
    node: Option<&'a str>,
    parent: Option<u32>,
    pmi: Option<BTreeMap<String, u64>>,
}

pub(super) struct Report<'a> {
    path: &'a Path,
    file: File,
    ranks: Vec<Rank<'a>>,
    agents: Vec<Agent<'a>>,
}

impl<'a> Report<'a> {
    /// Makes the file at once, so that a bad path does not cost a whole run.
    pub fn create(path: &'a Path, job: &'a JobPlan) -> Result<Self, Refusal> {
        let file = result_file::create(path).map_err(|error| {
            let (path, why) = (path.display(), diagnosis(&error));
            Refusal::usage(format!("--report: cannot create {path}: {why}"))
        })?;
        let rank = |rank| Rank {
            rank,
            node: job.host_of(rank),
            program: job.app_nums[rank as usize],
            status: None,
            library: None,
        };
        let agent = |agent| Agent {
            node: job.host_of_agent(agent).map(|host| &*host.name),
            parent: job.tree().parent(agent),
            pmi: None,
        };
        Ok(Self {
            path,
            file,
            ranks: (0..job.size()).map(rank).collect(),
            agents: (0..job.tree().agents()).map(agent).collect(),
        })
    }

    pub fn handle_event(&mut self, agent: u32, event: &Event) {
        match event {
            &Event::Exited { rank, status, .. } => {
                self.ranks[rank as usize].status = status::of_exit(status);
            }
            Event::Record { rank, json } => {
                self.ranks[*rank as usize].library = serde_json::from_str(json).ok();
            }
            Event::Traffic(counts) => {
                self.agents[agent as usize].pmi = Some(counts.iter().cloned().collect());
            }
            _ => {}
        }
    }

    /// A file that cannot be written fails a job that had not failed.
    pub fn write(self, status: u8) -> Result<(), Refusal> {
        let contents = Contents {
            version: VERSION,
            status,
            ranks: &self.ranks,
            agents: &self.agents,
        };
        let write = || -> io::Result<()> {
            let mut file = BufWriter::new(&self.file);
            serde_json::to_writer_pretty(&mut file, &contents)?;
            file.write_all(b"\n")?;
            file.flush()
        };
        write().map_err(|error| Refusal {
            status: status.max(status::FAILED),
            ..Refusal::system(&format!("cannot write {}", self.path.display()), &error)
        })
    }
}
