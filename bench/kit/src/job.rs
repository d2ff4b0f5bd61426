//! Starts a benchmark's ranks, and listens to them.

use std::io::{self, BufRead, BufReader, PipeReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use clap::ArgMatches;
use muster_settings::text::reason;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::message::{self, Message};
use crate::placement::Placement;
use crate::progress::Progress;
use crate::{Benchmark, Error, RANK_FLAG, Result, Setup};

/// Linux takes 128 KiB in one argument.
const MAX_PLAN_BYTES: usize = 60_000;

/// The exit status with which `mpiexec` refuses what it was given.
const REFUSED: Option<i32> = Some(2);

pub struct Job {
    name: String,
    commands: PathBuf,
    placement: Placement,
}

impl Job {
    pub(crate) fn new(
        benchmark: &Benchmark,
        options: &ArgMatches,
        commands: &Path,
    ) -> Result<Self> {
        Ok(Self {
            name: benchmark.name(),
            commands: commands.into(),
            placement: Placement::of(benchmark, options)?,
        })
    }

    /// How many ranks will run, unless only `mpiexec` can tell.
    pub fn ranks(&self) -> Option<usize> {
        self.placement.ranks
    }

    /// Whether all its nodes are simulated on this machine.
    pub fn is_simulated(&self) -> bool {
        self.placement.is_simulated
    }

    /// Gives `plan` to every rank, and returns the answer of rank 0.
    pub fn run<Answer: DeserializeOwned>(&self, plan: &impl Serialize) -> Result<(Answer, Setup)> {
        let plan = message::encode(plan)?;
        if plan.len() > MAX_PLAN_BYTES {
            return Err(Error::Input(format!(
                "the options take more than {MAX_PLAN_BYTES} bytes\nhelp: split the run"
            )));
        }
        let broken = |cause| Error::Failure(format!("cannot run mpiexec: {}", reason(&cause)));
        let (mut mpiexec, output) = self.start(&plan).map_err(broken)?;
        let heard = listen(output, &mpiexec);
        let status = mpiexec.wait().map_err(broken)?;
        let answer = heard?;
        if status.code() == REFUSED {
            return Err(Error::Input("mpiexec has refused the job".into()));
        }
        if !status.success() {
            return Err(Error::Failure(format!("the job has failed ({status})")));
        }
        if answer.is_empty() {
            return Err(Error::Failure(
                "the job gave no result\nhelp: give mpiexec no flag that diverts its output".into(),
            ));
        }
        let (answer, mut setup): (Answer, Setup) = message::decode(&answer)?;
        setup.is_simulated = self.is_simulated();
        Ok((answer, setup))
    }

    fn start(&self, plan: &[u8]) -> io::Result<(Child, PipeReader)> {
        let (reader, writer) = io::pipe()?;
        let mut mpiexec = Command::new(self.commands.join("mpiexec"));
        mpiexec.args(&self.placement.flags);
        mpiexec.arg(self.commands.join("muster"));
        mpiexec.args([RANK_FLAG, &self.name, &message::to_hex(plan)]);
        mpiexec.stdin(Stdio::null());
        mpiexec.stdout(writer.try_clone()?).stderr(writer);
        // SAFETY: the closure makes one system call, which touches no memory.
        unsafe {
            mpiexec.pre_exec(|| {
                // However the front ends, the job ends with it.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
                Ok(())
            })
        };
        Ok((mpiexec.spawn()?, reader))
    }
}

/// Gives the answer's bytes. After a rank's failure, what the ending job says is of no interest.
fn listen(output: PipeReader, mpiexec: &Child) -> Result<Vec<u8>> {
    let (mut progress, mut answer) = (Progress::new(), Vec::new());
    let mut lines = BufReader::new(output)
        .split(b'\n')
        .map_while(io::Result::ok);
    while let Some(line) = lines.next() {
        let line = String::from_utf8_lossy(&line);
        match Message::read(&line) {
            None => progress.interject(&line),
            Some(Message::Progress { done, total, step }) => progress.show(done, total, &step),
            Some(Message::Piece(piece)) => answer.extend(piece),
            Some(Message::Failure(error)) => {
                // SAFETY: `kill` touches no memory, and the id is the child's until it is reaped.
                unsafe { libc::kill(mpiexec.id().cast_signed(), libc::SIGTERM) };
                lines.for_each(drop);
                return Err(error);
            }
        }
    }
    Ok(answer)
}
