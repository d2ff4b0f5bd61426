//! The requests that both protocols have.

use std::time::Instant;

use muster_pmi_wire::{
    Outcome, PROCESS_MAPPING_KEY, PROCESS_SETS_KEY, RESERVED_KEY_PREFIX, RankSet, Scope, limits,
};

use super::Server;
use crate::barriers::{Arrival, MAX_OUTSTANDING};
use crate::directory::Asker;
use crate::message::{Key, PackedRanks, Query};
use crate::{Action, ConnectionId, Stage};

/// Lists, in order of death, the node's ranks that exited without `finalize`.
const DEAD_PROCESSES_KEY: &str = "PMI_dead_processes";

/// Only MPICH and its relatives ask for this key.
const MPICH_TOPOLOGY_KEY: &str = "PMI_hwloc_xmlfile";

impl Server {
    pub(super) fn set_stage(&mut self, rank: u32, stage: Stage) {
        let index = self.index_of(rank);
        self.stages[index] = stage;
    }

    pub(super) fn appnum(&self, rank: u32) -> i32 {
        self.config.app_nums[self.index_of(rank)].cast_signed()
    }

    pub(super) fn check_store(&self, kvs_name: &str) -> Outcome<'static> {
        let is_ours = kvs_name == self.config.kvs_name;
        is_ours.then_some(()).ok_or("unknown_kvsname")
    }

    pub(super) fn put(&mut self, key: &str, value: &str, is_unlisted: bool) -> Outcome<'static> {
        if key.starts_with(RESERVED_KEY_PREFIX) {
            Err("reserved_key")
        } else if is_unlisted {
            self.directory.put_unlisted(key, value)
        } else {
            self.directory.put(&mut self.post, key, value)
        }
    }

    /// Hands a query to the directory, whose answer comes through [`Server::deliver`].
    pub(super) fn ask(&mut self, connection: ConnectionId, query: Query<'_>) {
        let key = match query {
            Query::Value { key, .. } => Some(key),
            _ => None,
        };
        self.has_met_mpich |= key == Some(MPICH_TOPOLOGY_KEY);
        let mapping = Some(self.layout.mapping()).filter(|text| text.len() < limits::VALUE);
        let known = match key {
            Some(PROCESS_MAPPING_KEY) => mapping.ok_or("not_found"),
            Some(PROCESS_SETS_KEY) => Ok(self.process_sets.as_str()),
            Some(DEAD_PROCESSES_KEY) => Ok(first_items(&self.dead_processes)),
            _ => return (self.directory).ask(&mut self.post, Asker::Rank(connection), query),
        };
        self.directory.answer_rank(connection, known);
    }

    /// Refuses a barrier that a correct client would not ask for.
    pub(super) fn enter_barrier(
        &mut self,
        now: Instant,
        scope: Scope,
        arrival: Arrival,
    ) -> Result<(), String> {
        let rank = arrival.rank;
        let members = match scope {
            Scope::World => RankSet::all(self.layout.size()),
            Scope::Node => self.barriers.local_ranks().clone(),
            Scope::Set(ranks) => ranks,
            Scope::List(ranks) => ranks.into_iter().collect(),
        };
        members
            .last()
            .map_or(Ok(()), |last| self.check_rank(last))?;
        if !members.contains(rank) {
            return Err(format!("the group leaves out the sender, rank {rank}"));
        }
        if !self.barriers.has_room_for(rank) {
            return Err(format!(
                "a rank may be in at most {MAX_OUTSTANDING} barriers at once"
            ));
        }
        let key = Key {
            members: PackedRanks::of(&members),
            tag: arrival.echo.unwrap_or_default(),
        };
        self.barriers.handle_arrival(now, key, arrival);
        Ok(())
    }

    pub(super) fn check_rank(&self, rank: u32) -> Result<(), String> {
        match self.layout.size() {
            size if rank < size => Ok(()),
            size => Err(format!("a job of size {size} has no rank {rank}")),
        }
    }

    pub(super) fn abort(&mut self, rank: u32, code: i32, message: Option<&str>) {
        // MPICH 5 sends the word "abort" in place of a message.
        let message = (message.map(str::trim)).filter(|text| !matches!(*text, "" | "abort"));
        let message = message.map(|text| text.replace(char::is_control, " "));
        self.actions.push(Action::Abort {
            rank,
            code,
            message,
        });
    }
}

/// As many items of a comma-separated list as fit a client's buffer for a value.
fn first_items(list: &str) -> &str {
    match list.get(..limits::VALUE) {
        Some(start) => start.rsplit_once(',').map_or("", |(items, _)| items),
        None => list,
    }
}
