//! PMIS: the coarse points are an independent set in the graph of strong connections.
//!
//! A point's weight is the number of points that depend on it. In each round, a point that outweighs
//! its undecided neighbours becomes coarse, and those that depend on it become fine.

use crate::halo::Halo;
use crate::{Matrix, Team};

/// A point's state is one of these, or its weight while it is undecided.
const FINE: u64 = 0;
const COARSE: u64 = u64::MAX;

fn is_undecided(state: u64) -> bool {
    state != FINE && state != COARSE
}

/// Collective: tells which of this rank's points are coarse.
pub(super) fn pmis(team: &impl Team, strong: &Matrix) -> Vec<bool> {
    let influence = strong.transpose(team);
    let points = strong.rows.range(team.rank()).zip(influence.local.rows());
    let weights = points.map(|(point, dependents)| match dependents.len() as u64 {
        0 => FINE,
        count => count << 32 | u64::from(shuffle(point as u32)),
    });
    let mut states: Vec<u64> = weights.collect();
    let [suppliers, dependents] = [strong, &influence].map(|it| (it, Halo::of(team, it)));
    // Marks the undecided points that have a neighbour for which `test(own, neighbour's)` holds.
    let find = |(graph, halo): &(&Matrix, Halo), states: &[u64], test: fn(u64, u64) -> bool| {
        let all = halo.spread(team, states);
        let found = graph.local.rows().zip(states).map(|(mut row, &own)| {
            is_undecided(own) && row.any(|(column, _)| test(own, all[halo.slot(column)]))
        });
        found.collect::<Vec<_>>()
    };
    while team.sum(states.iter().filter(|&&it| is_undecided(it)).count()) > 0 {
        let is_heavier = |own, other| is_undecided(other) && other > own;
        let beaten = [&suppliers, &dependents].map(|graph| find(graph, &states, is_heavier));
        for (point, state) in states.iter_mut().enumerate() {
            if is_undecided(*state) && !beaten[0][point] && !beaten[1][point] {
                *state = COARSE;
            }
        }
        let served = find(&suppliers, &states, |_, other| other == COARSE);
        for (state, _) in states.iter_mut().zip(served).filter(|it| it.1) {
            *state = FINE;
        }
    }
    states.into_iter().map(|state| state == COARSE).collect()
}

/// Breaks ties as a random number would. Each step can be undone, so no two points get the same.
fn shuffle(mut number: u32) -> u32 {
    for _ in 0..3 {
        number = (number ^ (number >> 15)).wrapping_mul(0x9e37_79b1);
    }
    number
}
