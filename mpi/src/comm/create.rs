//! Making a communicator from some or all members of another (MPI-5.0 section 7.4.2).
//!
//! A constructor gives `None` to a process that is not in the result.

use std::ffi::OsStr;

use super::exchange::{Word, decode_group, encode_group};
use super::{Communicator, Shape};
use crate::hardware::Seat;
use crate::{ContextId, Group, ProcessId, Resource, Result, error};

/// What the processes of each part have in common after [`Communicator::split_by_type`].
#[derive(Clone, Copy, Debug)]
pub enum SplitType<'a> {
    /// Memory, so a node.
    Shared,
    /// One instance of this resource, to which each is confined.
    Hardware(Resource),
    /// The largest piece of hardware that not all of them share.
    SmallerHardware,
    /// Being in the process set of this name.
    ProcessSet(&'a OsStr),
}

/// The colour of a process that joins no part.
const NO_COLOUR: i32 = -1;

/// The colour and key of every process of a split: in the local group, and in the remote one.
struct Choices {
    context: ContextId,
    local: Vec<Choice>,
    remote: Option<Vec<Choice>>,
}

struct Choice {
    process: ProcessId,
    colour: i32,
    key: i32,
}

impl Communicator {
    /// A communicator with the same groups, topology and error handler, and the attributes that
    /// their keys choose to copy. It sends no message.
    pub fn duplicate(&self) -> Result<Self> {
        let (local, remote) = (self.group().clone(), self.remote_group().cloned());
        let duplicate = self.open_child(Shape {
            topology: self.0.shape.topology.clone(),
            ..self.subset(self.next_context(), local, remote)
        })?;
        if let Err(error) = self.attributes().copy_to(self, duplicate.attributes()) {
            // The first failure is the one to report.
            duplicate.retire().ok();
            return Err(error);
        }
        Ok(duplicate)
    }

    /// The same processes in a context of the library's own, with nothing of the program's attached.
    pub(crate) fn private_copy(&self) -> Result<Self> {
        self.require_intra()?;
        let shape = self.subset(self.next_context(), self.group().clone(), None);
        Self::open(self.session(), shape, crate::ErrorHandler::Return).map(Self::uncompressed)
    }

    /// `MPI_Comm_create`: every member calls it. On an intracommunicator they may pass different
    /// groups that do not overlap, and no message is sent.
    pub fn create(&self, group: &Group) -> Result<Option<Self>> {
        let context = self.next_context();
        self.check_subset(group)?;
        let mut remote = None;
        if self.remote_group().is_some() {
            let ours: Vec<_> = encode_group(group).collect();
            remote = Some(decode_group(&self.swap_with_remote(&ours)?)?);
        }
        self.open_part(context, group.clone(), remote)
    }

    /// `MPI_Comm_create_group`: only the members of `group` call it. `tag` tells apart the calls
    /// that threads make at the same time.
    pub fn create_among(&self, group: &Group, tag: i32) -> Result<Option<Self>> {
        self.require_intra()?;
        check_tag(tag)?;
        self.check_subset(group)?;
        if !group.contains(self.session().me()) {
            return Ok(None);
        }
        self.open_part(self.agree_on_context(group, tag)?, group.clone(), None)
    }

    /// Parts the members by colour, and orders each part by key and then by rank.
    pub fn split(&self, colour: Option<i32>, key: i32) -> Result<Option<Self>> {
        let negative = colour.filter(|&colour| colour < 0);
        // A process with a bad colour still takes part, so that the others do not wait for it.
        let colour = colour.filter(|_| negative.is_none());
        let choices = self.gather_choices(colour, key)?;
        let part = self.open_chosen(choices, |it| Some(it.colour) == colour)?;
        match negative {
            None => Ok(part),
            Some(colour) => Err(error!(
                Arg,
                "colour {colour} is negative; pass MPI_UNDEFINED to join no part"
            )),
        }
    }

    /// As [`split`](Self::split), by what the processes share.
    pub fn split_by_type(&self, kind: Option<SplitType<'_>>, key: i32) -> Result<Option<Self>> {
        let runtime = self.session().runtime()?;
        match kind {
            Some(SplitType::Shared | SplitType::Hardware(Resource::NODE)) => {
                let choices = self.gather_choices(Some(0), key)?;
                self.open_chosen(choices, |it| {
                    it.colour != NO_COLOUR && runtime.shares_node(it.process)
                })
            }
            Some(SplitType::Hardware(resource)) => Ok(self
                .split_by_hardware(Some(resource), key)?
                .map(|(part, _)| part)),
            Some(SplitType::SmallerHardware) => {
                Ok(self.split_by_hardware(None, key)?.map(|(part, _)| part))
            }
            Some(SplitType::ProcessSet(name)) if let Ok(set) = self.session().group(name) => {
                let choices = self.gather_choices(Some(0), key)?;
                self.open_chosen(choices, |it| {
                    it.colour != NO_COLOUR && set.contains(it.process)
                })
            }
            _ => self.split(None, key),
        }
    }

    /// Splits by `resource`, or else by the largest that leaves somebody out, and says which.
    pub fn split_by_hardware(
        &self,
        resource: Option<Resource>,
        key: i32,
    ) -> Result<Option<(Self, Resource)>> {
        let (runtime, seat) = (self.session().runtime()?, Seat::current());
        let choices = self.gather_choices(Some(seat.summary()), key)?;
        let shares = |resource, it: &Choice| {
            it.colour != NO_COLOUR
                && runtime.shares_node(it.process)
                && seat.shares(resource, it.colour)
        };
        let everybody = || choices.local.iter().chain(choices.remote.iter().flatten());
        let divides = |resource: &Resource| !everybody().all(|it| shares(*resource, it));
        let Some(resource) = resource.or_else(|| seat.resources().find(divides)) else {
            return Ok(None);
        };
        let part = self.open_chosen(choices, |it| shares(resource, it))?;
        Ok(part.map(|part| (part, resource)))
    }

    fn gather_choices(&self, colour: Option<i32>, key: i32) -> Result<Choices> {
        let context = self.next_context();
        let mine = [colour.unwrap_or(NO_COLOUR), key].map(i32::to_le_bytes);
        let mut ours = vec![Word::default(); self.size()];
        let team = self.team().local();
        team.allgather_bytes(mine.as_flattened(), ours.as_flattened_mut())?;
        let decode = |group: &Group, words: &[Word]| {
            let choices = group.iter().zip(words).map(|(process, word)| {
                let [colour, key] = [0, 1].map(|at| i32::from_le_bytes(word.as_chunks().0[at]));
                Choice {
                    process,
                    colour,
                    key,
                }
            });
            choices.collect()
        };
        let remote = match self.remote_group() {
            None => None,
            Some(remote) => Some(decode(remote, &self.swap_with_remote(&ours)?)),
        };
        Ok(Choices {
            context,
            local: decode(self.group(), &ours),
            remote,
        })
    }

    /// Joins the processes that `is_member` accepts, each of which must accept the same.
    fn open_chosen(
        &self,
        choices: Choices,
        is_member: impl Fn(&Choice) -> bool,
    ) -> Result<Option<Self>> {
        let part_of = |mut choices: Vec<Choice>| {
            choices.retain(&is_member);
            choices.sort_by_key(|choice| choice.key);
            Group::from_processes(choices.into_iter().map(|choice| choice.process))
        };
        let Choices {
            context,
            local,
            remote,
        } = choices;
        self.open_part(context, part_of(local), remote.map(part_of))
    }

    /// Opens one of the disjoint communicators that a call makes from `context`.
    pub(super) fn open_part(
        &self,
        context: ContextId,
        local: Group,
        remote: Option<Group>,
    ) -> Result<Option<Self>> {
        let shape = self.part(context, local, remote);
        shape.map(|shape| self.open_child(shape)).transpose()
    }

    /// The shape of such a communicator, if it has this process and no empty side.
    pub(super) fn part(
        &self,
        context: ContextId,
        local: Group,
        remote: Option<Group>,
    ) -> Option<Shape> {
        local.rank_of(self.session().me())?;
        let other_side = remote.as_ref().unwrap_or(&local);
        let colour = other_side.iter().next()?.min(local.process(0));
        Some(self.subset(context.derive(colour), local, remote))
    }

    fn check_subset(&self, group: &Group) -> Result<()> {
        if !group.is_subset_of(self.group()) {
            return Err(error!(
                Group,
                "the group has a process that the communicator's own group lacks"
            ));
        }
        Ok(())
    }
}

pub(super) fn check_tag(tag: i32) -> Result<()> {
    if tag < 0 {
        return Err(error!(Tag, "tag {tag} is negative"));
    }
    Ok(())
}
