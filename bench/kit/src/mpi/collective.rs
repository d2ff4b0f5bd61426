//! Collectives. Each checks that its buffers are as long as its counts say.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Comm, Element, c, int};
use crate::message::fail;
use crate::message::{decode, encode};

#[derive(Clone, Copy, Debug)]
#[repr(usize)]
pub enum Op {
    Sum = c::MPI_SUM,
    Max = c::MPI_MAX,
    Min = c::MPI_MIN,
}

/// A buffer's parts, which follow each other with no gap.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    counts: Vec<c_int>,
    offsets: Vec<c_int>,
    total: usize,
}

impl Parts {
    pub fn new(counts: impl IntoIterator<Item = usize>) -> Self {
        let mut parts = Self::default();
        for count in counts {
            parts.counts.push(int(count));
            parts.offsets.push(int(parts.total));
            parts.total += count;
        }
        parts
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn range(&self, part: usize) -> Range<usize> {
        let start = self.offsets[part] as usize;
        start..start + self.counts[part] as usize
    }

    pub fn counts(&self) -> &[c_int] {
        &self.counts
    }

    pub fn offsets(&self) -> &[c_int] {
        &self.offsets
    }

    /// The two arrays, for a buffer of this length.
    fn checked(&self, comm: &Comm, length: usize) -> (*const c_int, *const c_int) {
        assert!(self.counts.len() == comm.size() && self.total <= length);
        (self.counts.as_ptr(), self.offsets.as_ptr())
    }
}

fn source<T>(data: &[T]) -> (*const c_void, c_int) {
    (data.as_ptr().cast(), int(data.len()))
}

fn target<T>(room: &mut [T]) -> *mut c_void {
    room.as_mut_ptr().cast()
}

/// What only the root uses may be empty on the other ranks.
impl Comm {
    /// The node of each rank, numbered from 0 in the order of their first ranks. It is collective.
    pub fn nodes(&self) -> Vec<usize> {
        let (kind, mut node) = (c::MPI_COMM_TYPE_SHARED, c::MPI_COMM_NULL);
        // SAFETY: the handle is live, and the new one has no other owner.
        let node = unsafe {
            call!(Comm_split_type(
                self.raw(),
                kind,
                0,
                c::MPI_INFO_NULL,
                &mut node
            ));
            Self::from_raw(node)
        };
        let mut firsts = vec![0; self.size()];
        self.allgather(&[node.combine(self.rank() as u64, Op::Min)], &mut firsts);
        let mut distinct = firsts.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let number = |first| distinct.partition_point(|other| other < first);
        firsts.iter().map(number).collect()
    }

    pub fn barrier(&self) {
        // SAFETY: the handle is live.
        unsafe { call!(Barrier(self.raw())) }
    }

    pub fn broadcast<T: Element>(&self, data: &mut [T], root: usize) {
        let count = int(data.len());
        // SAFETY: the slice has that many elements of that type.
        unsafe {
            call!(Bcast(
                target(data),
                count,
                T::DATATYPE,
                int(root),
                self.raw()
            ))
        }
    }

    pub fn gather<T: Element>(&self, data: &[T], room: &mut [T], root: usize) {
        assert!(self.rank() != root || room.len() == data.len() * self.size());
        let ((data, count), room, kind) = (source(data), target(room), T::DATATYPE);
        // SAFETY: the root has room for every rank's elements.
        unsafe {
            call!(Gather(
                data,
                count,
                kind,
                room,
                count,
                kind,
                int(root),
                self.raw()
            ))
        }
    }

    pub fn scatter<T: Element>(&self, data: &[T], room: &mut [T], root: usize) {
        assert!(self.rank() != root || data.len() == room.len() * self.size());
        let (data, count, kind) = (data.as_ptr().cast(), int(room.len()), T::DATATYPE);
        let room = target(room);
        // SAFETY: the root has elements for every rank.
        unsafe {
            call!(Scatter(
                data,
                count,
                kind,
                room,
                count,
                kind,
                int(root),
                self.raw()
            ))
        }
    }

    pub fn allgather<T: Element>(&self, data: &[T], room: &mut [T]) {
        assert_eq!(room.len(), data.len() * self.size());
        let ((data, count), room, kind) = (source(data), target(room), T::DATATYPE);
        // SAFETY: there is room for every rank's elements.
        unsafe { call!(Allgather(data, count, kind, room, count, kind, self.raw())) }
    }

    pub fn alltoall<T: Element>(&self, data: &[T], room: &mut [T]) {
        assert!(room.len() == data.len() && data.len().is_multiple_of(self.size()));
        let (count, kind) = (int(data.len() / self.size()), T::DATATYPE);
        let (data, room) = (data.as_ptr().cast(), target(room));
        // SAFETY: both slices have that many elements for each rank.
        unsafe { call!(Alltoall(data, count, kind, room, count, kind, self.raw())) }
    }

    pub fn allgatherv<T: Element>(&self, data: &[T], room: &mut [T], parts: &Parts) {
        let (counts, offsets) = parts.checked(self, room.len());
        let ((data, count), room, kind) = (source(data), target(room), T::DATATYPE);
        // SAFETY: there is a part for each rank, and all lie within the room.
        unsafe {
            call!(Allgatherv(
                data,
                count,
                kind,
                room,
                counts,
                offsets,
                kind,
                self.raw()
            ))
        }
    }

    pub fn alltoallv<T: Element>(&self, data: &[T], sent: &Parts, room: &mut [T], got: &Parts) {
        let (sent, got) = (
            sent.checked(self, data.len()),
            got.checked(self, room.len()),
        );
        let (data, room) = (data.as_ptr().cast(), target(room));
        let (kind, comm) = (T::DATATYPE, self.raw());
        // SAFETY: each slice has a part for each rank, and all lie within it.
        unsafe {
            call!(Alltoallv(
                data, sent.0, sent.1, kind, room, got.0, got.1, kind, comm
            ))
        }
    }

    pub fn reduce<T: Element>(&self, data: &[T], room: &mut [T], op: Op, root: usize) {
        assert!(self.rank() != root || room.len() == data.len());
        let ((data, count), room, op) = (source(data), target(room), op as usize);
        // SAFETY: the root has room for that many elements.
        unsafe {
            call!(Reduce(
                data,
                room,
                count,
                T::DATATYPE,
                op,
                int(root),
                self.raw()
            ))
        }
    }

    pub fn allreduce<T: Element>(&self, data: &[T], room: &mut [T], op: Op) {
        assert_eq!(room.len(), data.len());
        let ((data, count), room, op) = (source(data), target(room), op as usize);
        // SAFETY: there is room for that many elements.
        unsafe { call!(Allreduce(data, room, count, T::DATATYPE, op, self.raw())) }
    }

    /// An allreduce of one value.
    pub fn combine<T: Element>(&self, value: T, op: Op) -> T {
        let mut result = [value];
        self.allreduce(&[value], &mut result, op);
        result[0]
    }

    /// Every rank's value, in the order of the ranks.
    pub fn allgather_values<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        let own = encode(value).unwrap_or_else(|it| fail(it));
        let mut lengths = vec![0; self.size()];
        self.allgather(&[own.len() as u64], &mut lengths);
        let parts = Parts::new(lengths.into_iter().map(|length| length as usize));
        let mut all = vec![0; parts.total()];
        self.allgatherv(&own, &mut all, &parts);
        let value_of = |rank| decode(&all[parts.range(rank)]).unwrap_or_else(|it| fail(it));
        (0..self.size()).map(value_of).collect()
    }
}
