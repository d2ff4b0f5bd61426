//! One leg of a discovery, by nonblocking consensus: no rank needs to know how many messages are
//! coming.
//!
//! A rank sends its bundles synchronously, and receives whatever comes. When all of its own have
//! been matched it joins a reduction. When that ends, every rank's have been, so none is left.
//! Each leg has its own tag, so a rank that runs ahead into the next disturbs nobody.

use std::future::poll_fn;
use std::pin::pin;

use super::super::Team;
use super::super::packed::zeroed;
use super::super::schedule::Route;
use super::super::team::Form;
use super::super::verdict::Ballot;
use super::letter::{self, Bundle, Letter};
use crate::p2p::Incoming;
use crate::{Channel, Result, SendBuffer, progress};

impl Team {
    /// Takes each letter to the rank that `hop` names, and gives those that are here afterwards.
    /// If any rank brings an error, all get one. `route` is a fresh one of this team.
    pub(super) fn carry<'a>(
        &self,
        route: &Route<Channel>,
        mut held: Result<Vec<Letter<'a>>>,
        hop: impl Fn(&Letter<'_>) -> usize,
    ) -> Result<Vec<Letter<'a>>> {
        let bundles = (held.as_mut().map_err(|error| error.clone()))
            .and_then(|letters| letter::bundle_up(letters, self.rank(), hop));
        let mut ballot = Ballot::new(self, bundles.is_err());
        let leaving = bundles.as_deref().unwrap_or_default();
        let arrived = progress::block_on(self.deliver(route, leaving, &mut ballot));
        ballot.announce(self, bundles)?;
        let mut letters = held?;
        for bundle in arrived? {
            letter::open(bundle, &mut letters)?;
        }
        Ok(letters)
    }

    async fn deliver(
        &self,
        route: &Route<Channel>,
        bundles: &[Bundle],
        ballot: &mut Ballot,
    ) -> Result<Vec<Vec<u8>>> {
        let (channel, tag) = &self.next_wire(Form::Blocking);
        let mut consensus = pin!(async {
            let sends = bundles.iter().map(|(to, bundle)| {
                let bundle = SendBuffer::from_bytes(bundle);
                channel.start_send_in(crate::SendMode::Synchronous, bundle, *to, *tag)
            });
            let mut outcome = Ok(());
            for transfer in Vec::from_iter(sends) {
                outcome = outcome.and(transfer.await.map(drop));
            }
            route.run(&mut ballot.count()?).await.and(outcome)
        });
        let (mut arriving, mut outcome) = (Vec::new(), Ok(()));
        let agreed = poll_fn(|context| {
            while let Some(message) = channel.take_tagged(*tag) {
                // With no room it is still received, or its sender would wait for ever.
                let room = zeroed(message.status().bytes).unwrap_or_else(|error| {
                    outcome = Err(error);
                    Vec::new()
                });
                arriving.push(Incoming::new(message, room));
            }
            consensus.as_mut().poll(context)
        });
        let agreed = agreed.await;
        let mut arrived = Vec::new();
        for incoming in arriving {
            arrived.push(incoming.finish().await);
        }
        outcome.and(agreed)?;
        arrived.into_iter().collect()
    }
}
