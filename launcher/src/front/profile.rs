//! The file of `--profile`.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use muster_abi_profile::{Measurements, Profile, Seat};
use muster_settings::text::diagnosis;

use super::result_file;
use crate::job::{JobPlan, ProgramPlan};
use crate::refusal::{Refusal, status};
use crate::sys::clock::append_local_time;

pub(super) struct ProfilePage<'a> {
    path: &'a Path,
    file: File,
    /// Not a pipe or a device, so it can be written more than once.
    is_regular: bool,
    profile: Profile,
}

impl<'a> ProfilePage<'a> {
    /// Writes a page without results at once. So a bad path does not cost a whole run, and if
    /// `mpiexec` is killed, an earlier job's page does not pass for this one's.
    pub fn create(path: &'a Path, job: &JobPlan) -> Result<Self, Refusal> {
        let create = || -> io::Result<Self> {
            let file = result_file::create(path)?;
            let mut page = Self {
                path,
                is_regular: file.metadata()?.is_file(),
                file,
                profile: empty_profile(job),
            };
            if page.is_regular {
                page.write()?;
            }
            Ok(page)
        };
        create().map_err(|error| {
            let (path, why) = (path.display(), diagnosis(&error));
            Refusal::usage(format!("--profile: cannot write {path}: {why}"))
        })
    }

    pub fn handle_exit(&mut self, rank: u32, wait_status: i32) {
        (self.profile).set_status_of(rank, status::of_exit(wait_status));
    }

    pub fn add(&mut self, rank: u32, measurements: Measurements) {
        self.profile.add(rank, measurements);
    }

    /// A page that cannot be written fails a job that had not failed.
    pub fn finish(mut self, status: u8) -> Result<(), Refusal> {
        self.profile.status = Some(status);
        self.write().map_err(|error| Refusal {
            status: status.max(status::FAILED),
            ..Refusal::system(&format!("cannot write {}", self.path.display()), &error)
        })
    }

    fn write(&mut self) -> io::Result<()> {
        let page = self.profile.page();
        if self.is_regular {
            self.file.set_len(0)?;
            self.file.rewind()?;
        }
        self.file.write_all(page.as_bytes())
    }
}

fn empty_profile(job: &JobPlan) -> Profile {
    let words = |program: &ProgramPlan| {
        let words = program.command.iter();
        words.map(|word| word.to_string_lossy().into()).collect()
    };
    let seats = job.node_of.iter().zip(&job.app_nums);
    let mut started = Vec::new();
    append_local_time(&mut started);
    Profile::new(
        job.programs.iter().map(words).collect(),
        job.hosts.iter().map(|host| host.name.clone()).collect(),
        seats.map(|(&host, &program)| Seat { host, program }),
        String::from_utf8_lossy(&started).into(),
    )
}
