//! Spawning, and collectives with other jobs.
//!
//! Each job has servers and a PMI store of its own. All that jobs share is the launcher's names, so
//! they publish there their shape, the addresses of ranks that connect, and their arrival.

use std::sync::mpsc;

use muster_pmi_client::{
    Client, ESCAPED_INFO_KEY, Error, PARENT_PORT_KEY, Spawn, SpawnCommand, escape,
};
use muster_pmix::{Proc, Status};

use super::fences::Meeting;
use super::names::{post, read, withdraw};
use super::{Failure, Host, Pairs, Result, find, keep_trying, lock, pieces};
use crate::{PARENT_PORT, Shape};

/// PMIx's names for the launcher's info keys. The first that is given counts.
const HINTS: [(&str, &str); 5] = [
    ("pmix.wdir", "wdir"),
    ("pmix.host", "host"),
    ("pmix.addhost", "host"),
    ("pmix.hostfile", "hostfile"),
    ("pmix.addhostfile", "hostfile"),
];

/// A `pmix_app_t`.
pub(super) struct Program {
    pub file: Vec<u8>,
    /// With its own name first.
    pub arguments: Vec<Vec<u8>>,
    pub environment: Vec<Vec<u8>>,
    pub directory: Vec<u8>,
    pub ranks: u32,
    pub hints: Pairs,
}

impl Program {
    fn info(&self) -> Vec<(&'static str, String)> {
        let given = |(from, to)| Some((to, find(&self.hints, from)?.as_str()?.as_bytes()));
        let mut info: Vec<_> = HINTS.into_iter().filter_map(given).collect();
        let is_line = |entry: &&[u8]| entry.contains(&b'=') && !entry.contains(&b'\n');
        let variables = self.environment.iter().map(Vec::as_slice).filter(is_line);
        let variables = variables.collect::<Vec<_>>().join(&b'\n');
        info.extend([("wdir", &*self.directory), ("env", &variables)]);
        info.push((ESCAPED_INFO_KEY, b"1"));
        info.retain(|(_, value)| !value.is_empty());
        (info.iter().map(|(key, value)| (*key, escape(value)))).collect()
    }

    fn parent_port(&self) -> Option<&str> {
        let mut entries = (self.environment.iter()).filter_map(|it| str::from_utf8(it).ok());
        entries.find_map(|entry| entry.strip_prefix(PARENT_PORT)?.strip_prefix('='))
    }
}

fn shape_name(job: &str) -> String {
    format!("pmix:{job}")
}

fn address_name(rank: Proc) -> String {
    format!("pmix:{}:{}", rank.namespace(), rank.rank)
}

impl Host {
    /// Returns once the new ranks have connected to their servers.
    pub(super) fn spawn(&self, rank: u32, programs: &[Program]) -> Result<()> {
        // Its ranks would overlook the addresses that they are sent of another job's.
        if self.api.is_old() {
            return Err(Failure::told(
                Status::ERR_NOT_SUPPORTED,
                "cannot spawn: this Open MPI's PMIx is too old; use one built with PMIx 4.2 or later",
            ));
        }
        let texts = programs.iter().map(|program| {
            let arguments = program.arguments.iter().skip(1).map(|it| escape(it));
            let arguments: Vec<String> = arguments.collect();
            (escape(&program.file), arguments, program.info())
        });
        let texts: Vec<_> = texts.collect();
        let commands = programs.iter().zip(&texts);
        let commands = commands.map(|(program, (file, arguments, info))| SpawnCommand {
            program: file,
            arguments: arguments.iter().map(String::as_str).collect(),
            processes: program.ranks,
            info: info.iter().map(|(key, value)| (*key, &**value)).collect(),
        });
        let port = programs.iter().find_map(Program::parent_port);
        let keys = [PARENT_PORT_KEY, PARENT_PORT].into_iter();
        let spawn = Spawn {
            commands: commands.collect(),
            preput: keys.filter_map(|key| Some((key, port?))).collect(),
        };
        match self.client(rank)?.spawn(&spawn) {
            // Open MPI shows no cause.
            Err(Error::Refused { reason, .. }) => Err(Failure::told(
                Status::ERR_JOB_FAILED_TO_LAUNCH,
                format!("cannot spawn: {reason}"),
            )),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    pub(super) fn connect(&self, members: &[Proc]) -> Result<()> {
        let meeting = self.meeting("connect", members)?;
        if !meeting.other_jobs.is_empty() {
            self.introduce(&meeting)?;
        }
        meeting.barrier()?;
        self.meet_other_jobs(&meeting)?;
        (meeting.other_jobs.iter()).try_for_each(|job| self.learn_of(meeting.client, job))
    }

    /// Publishes the job's shape, and the addresses of the members here.
    fn introduce(&self, meeting: &Meeting<'_>) -> Result<()> {
        let mut posted = lock(&self.posted);
        let name = shape_name(self.job.namespace());
        if meeting.ranks.first() == Some(&meeting.client.rank()) && posted.insert(name.clone()) {
            let shape = postcard::to_allocvec(&self.brief.shape);
            let shape = shape.map_err(|_| Status::ERR_PACK_FAILURE)?;
            post(meeting.client, &name, &pieces::encode(&shape))?;
        }
        for &rank in meeting.ranks.iter().filter(|&&it| self.brief.is_local(it)) {
            let rank = self.job.with_rank(rank);
            if posted.insert(address_name(rank)) {
                let (sender, receiver) = mpsc::channel();
                (self.api).request_data(&rank, move |data| drop(sender.send(data)))?;
                let data = receiver.recv().map_err(|_| Status::ERROR)??;
                post(meeting.client, &address_name(rank), &pieces::encode(&data))?;
            }
        }
        Ok(())
    }

    /// Extends a barrier that this job's members have passed to those of other jobs.
    ///
    /// The lowest member leaves a note for each, and takes theirs. A name lapses with its job, so it
    /// also waits until its own have been taken.
    pub(super) fn meet_other_jobs(&self, meeting: &Meeting<'_>) -> Result<()> {
        if meeting.other_jobs.is_empty() {
            return Ok(());
        }
        let (client, own) = (meeting.client, self.job.namespace());
        let note = |from: &str, to: &str| format!("pmix:{:x}:{from}:{to}", meeting.id);
        let is_leader = meeting.ranks.first() == Some(&client.rank());
        let others = || meeting.other_jobs.iter().filter(|_| is_leader);
        for job in others() {
            post(client, &note(own, job), "here")?;
        }
        for job in others() {
            self.await_job(client, job, || withdraw(client, &note(job, own), ""))?;
        }
        for job in others() {
            self.await_job(client, job, || Ok(read(client, &note(own, job))?.is_none()))?;
        }
        meeting.barrier()
    }

    /// Gives up without complaint if the job has ended: a failure is the launcher's to report.
    fn await_job(
        &self,
        client: &Client,
        job: &str,
        has_come: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        let is_known = lock(&self.known_jobs).contains(job);
        let has_ended = || Result::<_>::Ok(is_known && read(client, &shape_name(job))?.is_none());
        keep_trying(|| Ok((has_come()? || has_ended()?).then_some(())))
    }

    fn learn_of(&self, client: &Client, job: &str) -> Result<()> {
        let mut known = lock(&self.known_jobs);
        if !known.contains(job) {
            let word = read(client, &shape_name(job))?.ok_or(Status::ERR_NOT_FOUND)?;
            let shape = Shape::decode(&pieces::decode(&word)?);
            let facts = self.describe(&shape.ok_or(Status::ERR_UNPACK_FAILURE)?)?;
            self.api.register_job(job, 0, facts.into_iter().collect())?;
            known.insert(job.into());
        }
        Ok(())
    }

    pub(super) fn addresses_in_other_job(&self, of: Proc) -> Result<Vec<u8>> {
        let client = self.any_client()?;
        self.learn_of(client, of.namespace())?;
        if of.is_wildcard() {
            return Ok(Vec::new());
        }
        pieces::decode(&read(client, &address_name(of))?.ok_or(Status::ERR_NOT_FOUND)?)
    }
}
