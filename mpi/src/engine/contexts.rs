//! The matching contexts of this process, found by id or by index.

use std::ops::{Index, IndexMut};

use muster_shm::Header;
use rustc_hash::FxHashMap;

use super::matching::Matcher;
use super::needs::Label;
use super::{Arrival, Engine, OperationId, PeerId};
use crate::compression::Compression;
use crate::{ContextId, Group, Result, error};

/// A context's place in this process's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ContextIndex(u32);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// Messages came before this process opened the context.
    #[default]
    Early,
    Open,
    /// Kept for its unmatched receives, or for messages that their senders may yet recall.
    Closed,
}

#[derive(Default)]
pub(super) struct Context {
    pub id: u64,
    stage: Stage,
    pub matcher: Matcher<OperationId, Arrival>,
    /// By rank: the peers that have been sent to.
    pub routes: Vec<Option<PeerId>>,
    pub label: Label,
}

#[derive(Default)]
pub(super) struct Contexts {
    table: Vec<Context>,
    free: Vec<ContextIndex>,
    by_id: FxHashMap<u64, ContextIndex>,
    latest: Option<(u64, ContextIndex)>,
    /// By index, for the few that compress.
    compressions: FxHashMap<u32, Compression>,
    /// The memory of the messages that wait for their receives.
    pub kept_bytes: usize,
}

impl Contexts {
    pub fn iter(&self) -> impl Iterator<Item = &Context> {
        self.table.iter()
    }

    pub fn with_indices(&self) -> impl Iterator<Item = (ContextIndex, &Context)> {
        (0..).map(ContextIndex).zip(&self.table)
    }

    pub fn find(&self, id: u64) -> Option<ContextIndex> {
        self.by_id.get(&id).copied()
    }

    #[inline]
    pub fn find_or_add(&mut self, id: u64) -> ContextIndex {
        match self.latest {
            Some((latest, index)) if latest == id => index,
            _ => self.look_up_or_add(id),
        }
    }

    /// The matcher of the context, if that is open and the last message was for it too.
    #[inline(always)]
    pub fn latest_matcher(&mut self, id: u64) -> Option<&mut Matcher<OperationId, Arrival>> {
        let (_, index) = self.latest.filter(|(latest, _)| *latest == id)?;
        let context = &mut self[index];
        (context.stage == Stage::Open).then_some(&mut context.matcher)
    }

    #[inline(never)]
    fn look_up_or_add(&mut self, id: u64) -> ContextIndex {
        let index = *self.by_id.entry(id).or_insert_with(|| {
            let index = self.free.pop().unwrap_or_else(|| {
                self.table.push(Context::default());
                ContextIndex(self.table.len() as u32 - 1)
            });
            self.table[index.0 as usize].id = id;
            index
        });
        self.latest = Some((id, index));
        index
    }

    /// Removes the receive that a message with this envelope matches.
    #[inline(always)]
    pub fn take_receive(&mut self, envelope: Header) -> Option<OperationId> {
        let index = self.find_or_add(envelope.context);
        let matcher = &mut self[index].matcher;
        let receive = matcher.take_receive(envelope.source, envelope.tag)?;
        self.tidy(index);
        Some(receive)
    }

    #[inline]
    pub fn compression(&self, index: ContextIndex) -> Compression {
        self.compressions.get(&index.0).copied().unwrap_or_default()
    }

    pub fn set_compression(&mut self, index: ContextIndex, setting: Compression) {
        match setting {
            Compression::Off => self.compressions.remove(&index.0),
            _ => self.compressions.insert(index.0, setting),
        };
    }

    pub fn is_closed(&self, index: ContextIndex) -> bool {
        self[index].stage == Stage::Closed
    }

    /// Forgets a closed context once nothing is queued in it.
    #[inline]
    pub fn tidy(&mut self, index: ContextIndex) {
        let context = &self[index];
        if context.stage == Stage::Closed && context.matcher.is_empty() {
            self.remove(index);
        }
    }

    #[inline(never)]
    fn remove(&mut self, index: ContextIndex) {
        let context = std::mem::take(&mut self[index]);
        self.by_id.remove(&context.id);
        self.compressions.remove(&index.0);
        self.free.push(index);
        self.latest = None;
    }
}

impl Index<ContextIndex> for Contexts {
    type Output = Context;

    #[inline]
    fn index(&self, index: ContextIndex) -> &Context {
        &self.table[index.0 as usize]
    }
}

impl IndexMut<ContextIndex> for Contexts {
    #[inline]
    fn index_mut(&mut self, index: ContextIndex) -> &mut Context {
        &mut self.table[index.0 as usize]
    }
}

impl Engine {
    pub fn open_context(&mut self, id: ContextId, peers: &Group) -> Result<ContextIndex> {
        let index = self.contexts.find_or_add(id.to_bits());
        let context = &mut self.contexts[index];
        if context.stage != Stage::Early {
            let id = id.to_bits();
            return Err(error!(Intern, "two communicators have the id {id:016x}"));
        }
        context.stage = Stage::Open;
        context.label.peers = Some(peers.clone());
        Ok(index)
    }

    pub fn close_context(&mut self, index: ContextIndex) {
        self.contexts[index].stage = Stage::Closed;
        self.contexts[index].label = Label::default();
        self.contexts.tidy(index);
    }
}
