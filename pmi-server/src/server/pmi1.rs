//! PMI 1.0, 1.1 and 1.2, and Muster's extensions.

use std::time::{Duration, Instant};

use muster_pmi_wire::{
    LineBuffer, Outcome, Reply, Request, Scope, SpawnBlock, WireError, is_phrase, limits,
};

use super::{Awaited, Server, Speaker};
use crate::barriers::Arrival;
use crate::message::Query;
use crate::{Petition, Stage};

/// A request that the directory or the launcher answers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Question {
    Get,
    Publish,
    Lookup,
    Unpublish,
    Spawn,
    Ties,
}

impl Question {
    pub(super) fn reply<'a>(self, outcome: Outcome<'a, &'a str>) -> Reply<'a> {
        // A PMI-2 client can store what a line cannot carry.
        let outcome =
            outcome.and_then(|text| is_phrase(text).then_some(text).ok_or("invalid_value"));
        match self {
            Self::Get => Reply::Get(outcome),
            Self::Publish => Reply::Publish(outcome.map(drop)),
            Self::Lookup => Reply::Lookup(outcome),
            Self::Unpublish => Reply::Unpublish(outcome.map(drop)),
            Self::Spawn => Reply::Spawn(outcome),
            Self::Ties => Reply::TiesAck,
        }
    }
}

impl Server {
    /// Serves one line. Gives false if none is complete.
    pub(super) fn read_pmi1(
        &mut self,
        now: Instant,
        input: &mut LineBuffer,
        speaker: &mut Speaker,
    ) -> Result<bool, WireError> {
        let Some(line) = input.next_line()? else {
            return Ok(false);
        };
        if let Some(block) = &mut speaker.spawn {
            let is_last = block.read_line(line)?;
            self.continue_spawn(speaker, line, is_last)?;
        } else {
            let request = Request::parse(line)?;
            if !matches!(request, Request::Report { .. } | Request::Note { .. }) {
                self.traffic.count_request(line.len() + 1);
            }
            let served = self.serve(now, speaker, request);
            served.map_err(|problem| WireError::malformed(line, problem))?;
        }
        Ok(true)
    }

    /// Applies one request, or says why a correct client would not have sent it.
    fn serve(
        &mut self,
        now: Instant,
        speaker: &mut Speaker,
        request: Request<'_>,
    ) -> Result<(), String> {
        let connection = speaker.id;
        if let (None, Request::InitAck { id }) = (speaker.rank, &request) {
            // A rank's child inherits the id, but must not become that rank a second time.
            let is_free = |rank: &u32| self.stage(*rank) != crate::Stage::Initialized;
            speaker.rank = self.rank_of_port_id.get(id).copied().filter(is_free);
        }
        let rank = speaker.rank.ok_or("the sender is no rank of this job")?;
        let reply = match request {
            Request::InitAck { .. } => {
                let size = self.layout.size();
                for reply in [Reply::InitAck, Reply::SetSize(size), Reply::SetRank(rank)] {
                    self.actions.reply(connection, &reply);
                }
                Reply::SetDebug(0)
            }
            Request::Init {
                version: 1, muster, ..
            } => return self.init(now, speaker, rank, muster),
            Request::Init { version: 2, .. } => {
                self.set_stage(rank, Stage::Initialized);
                speaker.speaks_pmi2 = true;
                Reply::Init {
                    accepted: true,
                    version: 2,
                    subversion: 0,
                    muster: false,
                }
            }
            Request::Init { .. } => init_reply(false, false),
            Request::GetMaxes => Reply::Maxes {
                kvs_name: limits::KVS_NAME,
                key: limits::KEY,
                value: limits::VALUE,
            },
            Request::GetAppnum => Reply::Appnum(self.appnum(rank)),
            Request::GetMyKvsName => Reply::MyKvsName(&self.config.kvs_name),
            Request::GetUniverseSize => {
                Reply::UniverseSize(self.config.universe_size.map_or(-1, u32::cast_signed))
            }
            Request::Put {
                kvs_name,
                key,
                value,
                quiet,
                unlisted,
            } => match (self.check_store(kvs_name)).and_then(|()| self.put(key, value, unlisted)) {
                outcome if quiet => return outcome.map_err(|why| why.replace('_', " ")),
                outcome => Reply::Put(outcome),
            },
            Request::Get {
                kvs_name,
                key,
                owner,
            } => match self.check_store(kvs_name) {
                Ok(()) => return self.inquire(speaker, Query::Value { owner, key }),
                Err(reason) => Reply::Get(Err(reason)),
            },
            Request::BarrierIn {
                group,
                timeout_ms,
                fallible,
                numbered,
            } => {
                let echo = group.as_ref().map(|group| group.tag);
                let deadline = timeout_ms.and_then(|ms| now.checked_add(Duration::from_millis(ms)));
                let arrival = Arrival {
                    rank,
                    connection,
                    echo,
                    deadline,
                    fallible,
                    numbered,
                };
                return self.enter_barrier(
                    now,
                    group.map_or(Scope::World, |group| group.scope),
                    arrival,
                );
            }
            Request::PublishName { service, port } => {
                return self.inquire(speaker, Query::Publish { service, port });
            }
            Request::LookupName { service } => {
                return self.inquire(speaker, Query::Lookup { service });
            }
            Request::UnpublishName { service } => {
                return self.inquire(speaker, Query::Unpublish { service });
            }
            Request::Spawn => {
                speaker.spawn = Some(SpawnBlock::default());
                return Ok(());
            }
            Request::Ties { is_connected } => {
                self.petition(speaker, Petition::Ties(is_connected));
                return Ok(());
            }
            Request::Report { is_last, piece } => {
                self.reports.add(rank, piece, is_last);
                return Ok(());
            }
            Request::Note { text } => {
                self.notes.insert(rank, text.into());
                return Ok(());
            }
            Request::Abort { exit_code, message } => {
                self.abort(rank, exit_code, message);
                return Ok(());
            }
            Request::Finalize => {
                self.set_stage(rank, Stage::Finalized);
                Reply::FinalizeAck
            }
        };
        self.actions.reply(connection, &reply);
        Ok(())
    }

    fn inquire(&mut self, speaker: &mut Speaker, query: Query<'_>) -> Result<(), String> {
        speaker.awaited = Some(Awaited::Pmi1(match query {
            Query::Value { owner, .. } => {
                owner.map_or(Ok(()), |owner| self.check_rank(owner))?;
                Question::Get
            }
            Query::Publish { .. } => Question::Publish,
            Query::Lookup { .. } => Question::Lookup,
            Query::Unpublish { .. } => Question::Unpublish,
        }));
        self.ask(speaker.id, query);
        Ok(())
    }

    /// Muster's client gets, with the reply to `init`, all that it would ask next. That includes the
    /// node map, whatever its length.
    fn init(
        &mut self,
        now: Instant,
        speaker: &mut Speaker,
        rank: u32,
        muster: bool,
    ) -> Result<(), String> {
        self.set_stage(rank, Stage::Initialized);
        self.actions.reply(speaker.id, &init_reply(true, muster));
        if muster {
            for request in Request::start_up() {
                self.serve(now, speaker, request)?;
            }
            self.actions
                .reply(speaker.id, &Reply::Get(Ok(self.layout.mapping())));
        }
        Ok(())
    }
}

/// Clients ask for 1.1 and learn from the reply that group barriers exist.
fn init_reply(accepted: bool, muster: bool) -> Reply<'static> {
    Reply::Init {
        accepted,
        version: 1,
        subversion: 2,
        muster,
    }
}
