//! Opening a relay. Each node's root collects its ranks' wishes, plans with the other roots, makes
//! the stage and tells its ranks. Then all agree on whether every stage could be opened.

use muster_shm::{Address, Segment};

use super::layout::Plan;
use super::parcel::Wishes;
use super::plan::Planner;
use super::relay::{OpenStage, PLANNING, Relay};
use super::{Steps, survey};
use crate::Result;
use crate::collective::nodes::Nodes;
use crate::collective::schedule::OwnGroup;
use crate::collective::wire::Wire;
use crate::collective::words::{Words, as_words, swap};

struct Orders {
    plan: Plan,
    /// Empty if the root could make no stage.
    address: Vec<u64>,
}

as_words!(Orders { plan, address });

/// Gives a relay, with the label of each source, to every rank or to none.
pub(super) async fn open<W: Wire>(
    group: &OwnGroup<'_, W>,
    steps: Steps,
    is_elastic: bool,
    wishes: Wishes,
) -> Result<Option<(Relay<W>, Vec<Vec<u64>>)>> {
    let (wire, nodes) = (group.link.private_wire()?, &*group.levels().nodes);
    let (home, position) = nodes.locate(group.link.rank);
    let (plan, stage) = match position {
        0 => lead(&wire, (nodes, home), steps, is_elastic, wishes).await?,
        _ => follow(&wire, nodes.root(home), wishes).await?,
    };
    let label = |stage: &OpenStage, start: usize| {
        // SAFETY: the root has written them before it gave its orders, and the first exchange
        // follows the agreement below.
        Words::read(&mut unsafe { stage.side(0).bytes(start..plan.size.side_len) })
    };
    let labels = |stage| {
        plan.labels
            .iter()
            .map(|&start| label(stage, start))
            .collect()
    };
    let labels: Option<Vec<_>> = stage.as_ref().and_then(labels);
    let mut any_failed = [labels.is_none().into()];
    let labels = labels.unwrap_or_default();
    survey::keep_highest(group, &mut any_failed).await?;
    Ok(stage.filter(|_| any_failed == [0]).map(|mut stage| {
        stage.close_descriptor();
        (Relay::new(wire, stage, plan, steps), labels)
    }))
}

async fn follow(
    wire: &impl Wire,
    root: usize,
    wishes: Wishes,
) -> Result<(Plan, Option<OpenStage>)> {
    let orders = swap((wire, PLANNING), vec![(root, wishes)], &[root]).await?;
    let Orders { plan, address } = orders.into_iter().next().expect("the root has answered");
    let address = address.try_into().ok().map(Address::from_words);
    let segment = address.and_then(|it| Segment::open(&it).ok());
    let stage = segment.and_then(|it| OpenStage::new(it, plan.size));
    Ok((plan, stage))
}

async fn lead(
    wire: &impl Wire,
    (nodes, home): (&Nodes, usize),
    steps: Steps,
    is_elastic: bool,
    own: Wishes,
) -> Result<(Plan, Option<OpenStage>)> {
    let line = (wire, PLANNING);
    let others: Vec<_> = nodes.members(home).skip(1).collect();
    let mut wishes = swap::<u64, _>(line, Vec::new(), &others).await?;
    wishes.insert(0, own);

    let mut planner = Planner::new((nodes, home), steps, is_elastic, wishes);
    let roots: Vec<_> = planner.partners().map(|node| nodes.root(node)).collect();
    let manifests = addressed(&roots, planner.manifests());
    let carriers = planner.deal(swap(line, manifests, &roots).await?);
    let (mut plans, labels) =
        planner.finish(swap(line, addressed(&roots, carriers), &roots).await?);

    let plan = plans.remove(0);
    let segment = Segment::create(plan.size.segment_len()).ok();
    let address = (segment.as_ref()).map_or(Vec::new(), |it| it.address().to_words().into());
    let stage = segment.and_then(|it| OpenStage::new(it, plan.size));
    if let Some(stage) = &stage {
        // SAFETY: no other rank knows of the stage yet.
        unsafe { stage.side(0).bytes_mut(0..labels.len()) }.copy_from_slice(&labels);
    }
    let orders = |plan| Orders {
        plan,
        address: address.clone(),
    };
    let orders = addressed(&others, plans.into_iter().map(orders));
    swap::<_, u64>(line, orders, &[]).await?;
    Ok((plan, stage))
}

fn addressed<T>(ranks: &[usize], values: impl IntoIterator<Item = T>) -> Vec<(usize, T)> {
    ranks.iter().copied().zip(values).collect()
}
