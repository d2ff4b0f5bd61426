//! The extensions for sparse patterns.

use muster::{Communicator, ErrorClass, Result};

use crate::assert_fails;

/// What `asker` needs of `owner`: nothing, or indices that overlap those of other askers.
fn needs(asker: usize, owner: usize) -> Vec<usize> {
    let count = (asker + 2 * owner + 1) % 4;
    (0..count)
        .map(|at| 100 * owner + (asker + at) % 3)
        .collect()
}

fn lists(size: usize, list: impl Fn(usize) -> Vec<usize>) -> Vec<(usize, Vec<usize>)> {
    let all = (0..size).map(|rank| (rank, list(rank)));
    all.filter(|(_, indices)| !indices.is_empty()).collect()
}

fn values(lists: &[(usize, Vec<usize>)], step: usize) -> Vec<f32> {
    let indices = lists.iter().flat_map(|(_, indices)| indices);
    indices.map(|index| (10 * index + step) as f32).collect()
}

pub fn patterns_are_discovered_and_then_exchanged(world: &Communicator<'_>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let wanted = lists(size, |owner| needs(rank, owner));
    let asked = world.sparse_alltoallv(&wanted)?;
    assert_eq!(asked, lists(size, |asker| needs(asker, rank)));
    let lens =
        |lists: &[(usize, Vec<usize>)]| Vec::from_iter(lists.iter().map(|it| (it.0, it.1.len())));
    assert_eq!(world.sparse_alltoall(&lens(&wanted))?, lens(&asked));

    let mut exchange = world.indexed_exchange(&asked, &wanted)?;
    let mut room = values(&wanted, 9);
    for step in [0, 2, 4] {
        exchange.run(&values(&asked, step), &mut room)?;
        assert_eq!(room, values(&wanted, step));
        let data = values(&asked, step + 1);
        muster::scope(|scope| {
            let request = exchange.start(scope, &data, &mut room)?;
            world.barrier()?;
            if step > 0 {
                assert_eq!(request.wait()?, values(&wanted, step + 1));
            }
            Ok(())
        })?;
        assert_eq!(room, values(&wanted, step + 1));
    }
    Ok(())
}

pub fn one_bad_list_fails_every_rank(world: &Communicator<'_>) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    let on_first = |bad, good| if rank == 0 { bad } else { good };
    let stray = on_first(usize::MAX, next);
    assert_fails(world.sparse_alltoall(&[(stray, 1)]), ErrorClass::Rank);
    let plan = |to, index| world.indexed_exchange::<u8>(&[(to, [1])], &[(previous, [index])]);
    assert_fails(plan(stray, 1), ErrorClass::Rank);
    assert_fails(plan(next, on_first(2, 1)), ErrorClass::NotSame);

    let (mut exchange, mut room) = (plan(next, 1)?, [0]);
    assert_fails(exchange.run(&[1, 2], &mut room), ErrorClass::Count);
    assert_fails(exchange.run(&[1], &mut []), ErrorClass::Count);
    exchange.run(&[rank as u8], &mut room)?;
    assert_eq!(room, [previous as u8]);
    Ok(())
}
