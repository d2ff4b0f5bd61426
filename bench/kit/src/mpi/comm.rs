//! Communicators, and messages between two ranks.

use std::marker::PhantomData;
use std::ptr::null_mut;

use super::{Element, Info, c, int};

/// An intracommunicator. It stays on the thread that started MPI.
pub struct Comm {
    handle: c::MPI_Comm,
    rank: usize,
    size: usize,
    thread: PhantomData<*const ()>,
}

impl Comm {
    /// # Safety
    /// The handle is that of a live intracommunicator, which nothing else frees.
    pub unsafe fn from_raw(handle: c::MPI_Comm) -> Self {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the handle is live, and both numbers are writable.
        unsafe {
            call!(Comm_rank(handle, &mut rank));
            call!(Comm_size(handle, &mut size));
        }
        Self {
            handle,
            rank: rank as usize,
            size: size as usize,
            thread: PhantomData,
        }
    }

    pub fn raw(&self) -> c::MPI_Comm {
        self.handle
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// `MPI_Comm_dup_with_info`.
    pub fn duplicate(&self, hints: &[(&str, &str)]) -> Self {
        let (info, mut copy) = (Info::new(hints), c::MPI_COMM_NULL);
        // SAFETY: the handles are live, and the new one has no other owner.
        unsafe {
            call!(Comm_dup_with_info(self.handle, info.raw(), &mut copy));
            Self::from_raw(copy)
        }
    }

    pub fn send<T: Element>(&self, data: &[T], to: usize) {
        let (start, count) = (data.as_ptr().cast(), int(data.len()));
        // SAFETY: the slice has that many elements of that type.
        unsafe { call!(Send(start, count, T::DATATYPE, int(to), 0, self.handle)) }
    }

    pub fn receive<T: Element>(&self, room: &mut [T], from: usize) {
        let (start, count, from) = (room.as_mut_ptr().cast(), int(room.len()), int(from));
        // SAFETY: the slice has that many elements of that type. Null is `MPI_STATUS_IGNORE`.
        unsafe {
            call!(Recv(
                start,
                count,
                T::DATATYPE,
                from,
                0,
                self.handle,
                null_mut()
            ))
        }
    }

    /// Fills `room` from the peer and sends it `data`, in messages of `count` elements that are all
    /// under way at once. `requests` is scratch space, which spares a timed loop an allocation.
    pub fn exchange<T: Element>(
        &self,
        data: &[T],
        room: &mut [T],
        count: usize,
        peer: usize,
        requests: &mut Vec<c::MPI_Request>,
    ) {
        let (peer, kind, comm) = (int(peer), T::DATATYPE, self.handle);
        let mut request = c::MPI_REQUEST_NULL;
        requests.clear();
        for part in room.chunks_mut(count) {
            let (start, count) = (part.as_mut_ptr().cast(), int(part.len()));
            // SAFETY: the part has that many elements, and is borrowed until the wait below.
            unsafe { call!(Irecv(start, count, kind, peer, 0, comm, &mut request)) };
            requests.push(request);
        }
        for part in data.chunks(count) {
            let (start, count) = (part.as_ptr().cast(), int(part.len()));
            // SAFETY: as above.
            unsafe { call!(Isend(start, count, kind, peer, 0, comm, &mut request)) };
            requests.push(request);
        }
        let (count, requests) = (int(requests.len()), requests.as_mut_ptr());
        // SAFETY: the requests are live. Null is `MPI_STATUSES_IGNORE`.
        unsafe { call!(Waitall(count, requests, null_mut())) }
    }
}

impl Drop for Comm {
    fn drop(&mut self) {
        if self.handle != c::MPI_COMM_WORLD {
            // SAFETY: the handle is live, and this is its only owner.
            unsafe { call!(Comm_free(&mut self.handle)) };
        }
    }
}
