//! The calls that reach other jobs: service names, spawning, and ties.

use muster_pmi_wire::{Reply, Request, Spawn, limits};

use crate::link::pick;
use crate::{Client, Error, Result, TextKind};

impl Client {
    /// Announces `port` under a name that is not in use.
    pub fn publish_name(&self, service: &str, port: &str) -> Result<()> {
        self.check(TextKind::Name, service)?;
        self.check(TextKind::Name, port)?;
        let refused = |why: &str| Error::refused("publish_name", why);
        let request = Request::PublishName { service, port };
        self.link.turn().ask(
            &request,
            pick!(Reply::Publish(outcome) => outcome.map_err(refused)),
        )?
    }

    /// The port that was published under a name.
    pub fn lookup_name(&self, service: &str) -> Result<Option<String>> {
        self.check(TextKind::Name, service)?;
        let port = pick!(Reply::Lookup(port) => port.ok().map(str::to_owned));
        self.link.turn().ask(&Request::LookupName { service }, port)
    }

    /// Withdraws a published name.
    pub fn unpublish_name(&self, service: &str) -> Result<()> {
        self.check(TextKind::Name, service)?;
        let refused = |why: &str| Error::refused("unpublish_name", why);
        let request = Request::UnpublishName { service };
        self.link.turn().ask(
            &request,
            pick!(Reply::Unpublish(outcome) => outcome.map_err(refused)),
        )?
    }

    /// Asks for a new job. Gives a code per process, 0 for success, or none if the server sends none.
    pub fn spawn(&self, spawn: &Spawn<'_>) -> Result<Vec<i32>> {
        let pairs = spawn
            .commands
            .iter()
            .flat_map(|command| &command.info)
            .chain(&spawn.preput);
        let mut texts = (spawn.commands.iter())
            .flat_map(|command| command.arguments.iter().chain([&command.program]))
            .chain(pairs.flat_map(|(key, value)| [key, value]));
        if spawn.commands.is_empty() || texts.any(|text| text.contains(['\n', '\r', '\0'])) {
            let problem = "a spawn needs at least one command, and its texts must be single lines";
            return Err(Error::InvalidArgument(problem.into()));
        }
        let (text, line_limit) = (spawn.to_string(), limits::line(0));
        if text.len() >= limits::SPAWN || text.lines().any(|line| line.len() > line_limit) {
            return Err(Error::InvalidArgument(format!(
                "a spawn may have {} KiB in one argument and {} MiB in all; pass a file's name instead",
                line_limit >> 10,
                limits::SPAWN >> 20
            )));
        }
        let parse = |codes: &str| {
            codes
                .split_terminator(',')
                .map(|code| code.parse().unwrap_or(-1))
                .collect()
        };
        let codes = pick!(Reply::Spawn(codes) => codes.map(parse).map_err(|why| Error::refused("spawn", why)));
        self.link.turn().ask(&text, codes)?
    }

    /// Tells Muster's launcher whether this rank is connected to another job, and returns when the
    /// launcher knows. Other launchers are sent nothing.
    #[doc(hidden)]
    pub fn declare_ties(&self, is_connected: bool) -> Result<()> {
        if !self.is_musters() {
            return Ok(());
        }
        let request = Request::Ties { is_connected };
        self.link.turn().ask(&request, pick!(Reply::TiesAck => ()))
    }
}
