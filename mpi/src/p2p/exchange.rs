//! A send and a receive in one call (MPI-5.0 sections 3.2.7 and 3.7.2).

use std::future::poll_fn;
use std::task::Poll;

use super::Channel;
use crate::compression::typed_copy;
use crate::{RecvBuffer, Request, Result, SendBuffer, SendMode, Status};

/// The status of the receive, with the send's error if there is no other.
fn combine(sent: Status, mut received: Status) -> Status {
    received.error = received.error.or(sent.error);
    received
}

/// A request that ends with both operations, and keeps `copy` till then.
fn both(mut send: Request, mut receive: Request, copy: Vec<u8>) -> Request {
    // The program may free the request.
    send.owe();
    Request::spawn(async move {
        poll_fn(|_| match send.is_complete() && receive.is_complete() {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
        drop(copy);
        Ok(combine(send.into_status(), receive.into_status()))
    })
}

impl Channel {
    /// `MPI_Sendrecv`.
    pub fn sendrecv(
        &self,
        outgoing: &SendBuffer<'_>,
        dest: i32,
        send_tag: i32,
        incoming: &mut RecvBuffer<'_>,
        source: i32,
        recv_tag: i32,
    ) -> Result<Status> {
        self.check_recv(source, recv_tag)?;
        // SAFETY: the send is waited for on every path below.
        let outgoing = unsafe { outgoing.alias() };
        let send = self.isend(outgoing, dest, send_tag, SendMode::Standard)?;
        let received = self.recv(incoming, source, recv_tag);
        Ok(combine(send.into_status(), received?))
    }

    /// `MPI_Sendrecv_replace`.
    pub fn sendrecv_replace(
        &self,
        buffer: &mut RecvBuffer<'_>,
        dest: i32,
        send_tag: i32,
        source: i32,
        recv_tag: i32,
    ) -> Result<Status> {
        let copy = buffer.as_send().to_vec()?;
        let outgoing = typed_copy(&copy, buffer.datatype());
        self.sendrecv(&outgoing, dest, send_tag, buffer, source, recv_tag)
    }

    /// `MPI_Isendrecv`.
    pub fn isendrecv(
        &self,
        outgoing: SendBuffer<'static>,
        dest: i32,
        send_tag: i32,
        incoming: RecvBuffer<'static>,
        source: i32,
        recv_tag: i32,
    ) -> Result<Request> {
        self.check_recv(source, recv_tag)?;
        let send = self.isend(outgoing, dest, send_tag, SendMode::Standard)?;
        Ok(both(
            send,
            self.irecv(incoming, source, recv_tag)?,
            Vec::new(),
        ))
    }

    /// `MPI_Isendrecv_replace`.
    pub fn isendrecv_replace(
        &self,
        buffer: RecvBuffer<'static>,
        dest: i32,
        send_tag: i32,
        source: i32,
        recv_tag: i32,
    ) -> Result<Request> {
        self.check_recv(source, recv_tag)?;
        let copy = buffer.as_send().to_vec()?;
        // SAFETY: the receive is valid, so `both` is reached, and keeps the copy for the send.
        let outgoing = unsafe { typed_copy(&copy, buffer.datatype()).alias() };
        let send = self.isend(outgoing, dest, send_tag, SendMode::Standard)?;
        Ok(both(send, self.irecv(buffer, source, recv_tag)?, copy))
    }
}
