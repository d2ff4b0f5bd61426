//! A team of threads.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use muster_sparse::{Edge, Team};

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Thread {
    rank: usize,
    to: Vec<Sender<Vec<u64>>>,
    from: Vec<Receiver<Vec<u64>>>,
}

/// Gives each rank's result.
pub fn run<T: Send>(size: usize, work: impl Fn(&Thread) -> T + Sync) -> Vec<T> {
    let blank = |rank| Thread {
        rank,
        to: Vec::new(),
        from: Vec::new(),
    };
    let mut team: Vec<_> = (0..size).map(blank).collect();
    for pair in 0..size * size {
        let (sender, receiver) = channel();
        team[pair / size].to.push(sender);
        team[pair % size].from.push(receiver);
    }
    let work = &work;
    thread::scope(|scope| {
        let threads = team.into_iter().map(|it| scope.spawn(move || work(&it)));
        let threads: Vec<_> = threads.collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

impl Team for Thread {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.to.len()
    }

    fn all_gather(&self, word: u64) -> Vec<u64> {
        self.all_to_all(&vec![word; self.size()])
    }

    fn all_to_all(&self, words: &[u64]) -> Vec<u64> {
        let all: Vec<_> = (0..self.size())
            .map(|rank| Edge { rank, words: 1 })
            .collect();
        self.exchange(&all, words, &all)
    }

    fn exchange(&self, targets: &[Edge], mut outgoing: &[u64], sources: &[Edge]) -> Vec<u64> {
        for edge in targets {
            let run = outgoing.split_off(..edge.words).unwrap();
            self.to[edge.rank].send(run.into()).unwrap();
        }
        assert!(outgoing.is_empty());
        let runs = sources.iter().flat_map(|edge| {
            let run = self.from[edge.rank].recv_timeout(TIME_LIMIT).unwrap();
            assert!(edge.words > 0 && run.len() == edge.words);
            run
        });
        runs.collect()
    }
}
