//! Exchanges that send one message where many ranks of a node have data for another node.
//!
//! What one rank has for one node is a *parcel*. A *bundle* is a message between nodes: with two
//! steps one parcel, and with three all the parcels of a node for another. Ranks write parcels
//! straight into their node's shared *stage*, *carriers* send and receive bundles there, and each
//! rank reads its parts from the parcels that have come.
//!
//! | Module | Job |
//! |---|---|
//! | `mode`, `model`, `survey` | What the user asks for, what is cheapest, and agreeing on both |
//! | `parcel`, `plan`, `dealer`, `layout`, `opening` | Who carries what, where it lies, and telling every rank |
//! | `relay` | Moves parcels by a plan, and knows nothing of what they hold |
//! | `edges`, `packing`, `transfers` | The parts of a standard call: all, those in parcels, and the rest |
//! | `persistent` | Calls whose lengths never change |
//! | `lane`, `elastic` | Blocking and nonblocking calls, whose parcels describe themselves |
//! | `site` | The way in for exchanges that make up their own parcels |

mod dealer;
mod edges;
mod elastic;
mod lane;
mod layout;
mod mode;
mod model;
mod opening;
mod packing;
mod parcel;
mod persistent;
mod plan;
mod relay;
mod site;
mod survey;
mod transfers;

use std::sync::Arc;

pub(super) use lane::Lanes;
pub(crate) use mode::Mode;
pub(super) use mode::Preference;
pub(crate) use model::{Load, Steps};
pub(crate) use parcel::{Parcel, Wishes};
pub(crate) use relay::{Relay, exchanges};
pub(crate) use site::Site;

use super::Collective;
use super::link::Link;
use super::schedule::OwnGroup;
use super::team::Form;
use super::wire::Wire;
use crate::Result;
use edges::Pattern;
use lane::Ticket;
use mode::Wanted;
use persistent::Persistent;

/// What one call needs to be node-aware.
pub(super) enum NodeAware<W> {
    Once(Ticket<W>),
    Persistent(Persistent<W>),
}

impl<W: Wire> NodeAware<W> {
    /// Gives `None` if the call is no exchange. Otherwise it must be run: later ones wait for it.
    pub(super) fn of<'l>(
        call: &Collective<'_>,
        form: Form,
        wanted: impl FnOnce() -> Wanted,
        lanes: impl FnOnce() -> &'l Arc<Lanes<W>>,
    ) -> Option<Box<Self>>
    where
        W: 'l,
    {
        let pattern = Pattern::of(call)?;
        Some(Box::new(match form {
            Form::Persistent => Self::Persistent(Persistent::new(wanted().mode())),
            _ => Self::Once(lanes().next_ticket(pattern, form, wanted())),
        }))
    }

    /// Stands in for running a call that no rank runs.
    pub(super) async fn forgo(&self) {
        if let Self::Once(ticket) = self {
            ticket.forgo().await;
        }
    }

    /// Carries out the call, or says, as it then does on all ranks, that it should go directly.
    /// Plans are made over `group`. Parts that are not relayed go over `link`, which gets any failure.
    pub(super) async fn try_run(
        &self,
        group: &OwnGroup<'_, W>,
        link: &Link<'_, W>,
        call: &mut Collective<'_>,
    ) -> Result<bool> {
        let exchange = edges::Exchange::of(call).expect("the call has a pattern");
        match self {
            Self::Once(ticket) => ticket.try_run(group, link, &exchange).await,
            Self::Persistent(persistent) => persistent.try_run(group, link, &exchange).await,
        }
    }
}
