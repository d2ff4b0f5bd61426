//! Calls on all, any or some of an array of requests (MPI-5.0 sections 3.7.5 and 3.7.6).

use muster::{Error, Result, error, progress};

use super::{look_twice, report, wait_for};
use crate::args::{Out, OutArray, OutStatus};
use crate::c::{MPI_Request, MPI_SUCCESS, MPI_Status, MPI_UNDEFINED};
use crate::failure::Failure;
use crate::request::{self, Outcome, State};

type Requests = OutArray<MPI_Request>;
type Statuses = Option<OutArray<MPI_Status>>;

/// The `Test` calls end the requests that they find complete; the `get_status` calls only look.
trait RequestArray: Copy {
    fn handles(self) -> impl ExactSizeIterator<Item = MPI_Request>;
    fn outcome(self, index: usize) -> Result<Option<Outcome>>;
}

impl RequestArray for Requests {
    fn handles(self) -> impl ExactSizeIterator<Item = MPI_Request> {
        (0..self.len()).map(move |index| self.at(index).get())
    }

    fn outcome(self, index: usize) -> Result<Option<Outcome>> {
        request::finish(self.at(index))
    }
}

impl RequestArray for &[MPI_Request] {
    fn handles(self) -> impl ExactSizeIterator<Item = MPI_Request> {
        self.iter().copied()
    }

    fn outcome(self, index: usize) -> Result<Option<Outcome>> {
        request::peek(self[index])
    }
}

/// Fills an array of statuses. Their error fields are written only if some request has failed.
struct Reports {
    statuses: Statuses,
    count: usize,
    first_failure: Option<Failure>,
}

impl Reports {
    fn new(statuses: Statuses) -> Self {
        Self {
            statuses,
            count: 0,
            first_failure: None,
        }
    }

    #[inline(always)]
    fn status(&self, place: usize) -> OutStatus {
        OutStatus(self.statuses.map(|statuses| statuses.at(place)))
    }

    fn add(&mut self, index: usize, outcome: Outcome) {
        self.add_result(index, report(outcome, self.status(self.count)));
    }

    /// Takes note of a request whose status has been written.
    #[inline(always)]
    fn add_result(&mut self, index: usize, result: Result<(), Failure>) {
        match result {
            Ok(()) if self.first_failure.is_none() => {}
            Ok(()) => self.status(self.count).set_error_code(MPI_SUCCESS),
            Err(failure) => self.add_failure(index, failure),
        }
        self.count += 1;
    }

    #[cold]
    fn add_failure(&mut self, index: usize, failure: Failure) {
        self.status(self.count).set_error_code(failure.code());
        if self.first_failure.is_none() {
            (0..self.count).for_each(|place| self.status(place).set_error_code(MPI_SUCCESS));
            let summary = |cause: Error| error!(InStatus, "request {index}: {cause}");
            self.first_failure = Some(failure.map(summary));
        }
    }

    fn into_result(self) -> Result<(), Failure> {
        self.first_failure.map_or(Ok(()), Err)
    }
}

/// What a search for a complete request ends with, unless it has to go on.
enum Found {
    At(usize),
    NoneActive,
}

fn first_complete(requests: impl RequestArray) -> Result<Option<Found>> {
    let mut found = Some(Found::NoneActive);
    for (index, handle) in requests.handles().enumerate() {
        match request::state(handle)? {
            State::Complete => return Ok(Some(Found::At(index))),
            State::Pending => found = None,
            State::Inactive => {}
        }
    }
    Ok(found)
}

fn wait_for_first(requests: Requests) -> Result<Found> {
    let mut found = None;
    progress::wait_until(|| {
        found = first_complete(requests).transpose();
        found.is_some()
    });
    found.expect("the wait ends only with a result")
}

pub(crate) fn waitall(
    array_of_requests: Requests,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    let mut reports = Reports::new(array_of_statuses);
    while reports.count < array_of_requests.len() {
        let index = reports.count;
        let result = wait_for::<true>(array_of_requests.at(index), reports.status(index))?;
        reports.add_result(index, result);
        let rest = reports.count..array_of_requests.len();
        if reports.first_failure.is_none() && rest.len() > 1 {
            let status = move |index| OutStatus(array_of_statuses.map(|all| all.at(index)));
            let each = rest.map(move |index| (array_of_requests.at(index), status(index)));
            reports.count += request::finish_leading(each);
        }
    }
    reports.into_result()
}

fn test_all(
    requests: impl RequestArray,
    flag: Out<i32>,
    statuses: Statuses,
) -> Result<(), Failure> {
    let all_over = look_twice(|| {
        for handle in requests.handles() {
            if request::state(handle)? == State::Pending {
                return Ok(None);
            }
        }
        Ok(Some(requests.handles().len()))
    })?;
    flag.set(all_over.is_some());
    let mut reports = Reports::new(statuses);
    for index in 0..all_over.unwrap_or(0) {
        reports.add(index, requests.outcome(index)?.unwrap_or(Outcome::INACTIVE));
    }
    reports.into_result()
}

pub(crate) fn testall(
    array_of_requests: Requests,
    flag: Out<i32>,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    test_all(array_of_requests, flag, array_of_statuses)
}

pub(crate) fn request_get_status_all(
    array_of_requests: &[MPI_Request],
    flag: Out<i32>,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    test_all(array_of_requests, flag, array_of_statuses)
}

fn report_one(
    requests: impl RequestArray,
    found: Found,
    index: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    let (place, outcome) = match found {
        Found::At(place) => (place as i32, requests.outcome(place)?),
        Found::NoneActive => (MPI_UNDEFINED, None),
    };
    index.set(place);
    report(outcome.unwrap_or(Outcome::INACTIVE), status)
}

pub(crate) fn waitany(
    array_of_requests: Requests,
    index: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    let found = wait_for_first(array_of_requests)?;
    report_one(array_of_requests, found, index, status)
}

fn test_any(
    requests: impl RequestArray,
    index: Out<i32>,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    let found = look_twice(|| first_complete(requests))?;
    flag.set(found.is_some());
    index.set(MPI_UNDEFINED);
    found.map_or(Ok(()), |found| report_one(requests, found, index, status))
}

pub(crate) fn testany(
    array_of_requests: Requests,
    index: Out<i32>,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    test_any(array_of_requests, index, flag, status)
}

pub(crate) fn request_get_status_any(
    array_of_requests: &[MPI_Request],
    index: Out<i32>,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    test_any(array_of_requests, index, flag, status)
}

/// Reports every complete request, from the first that was found.
fn report_some(
    requests: impl RequestArray,
    found: Option<Found>,
    outcount: Out<i32>,
    indices: OutArray<i32>,
    statuses: Statuses,
) -> Result<(), Failure> {
    let Some(Found::At(first)) = found else {
        outcount.set(found.map_or(0, |_| MPI_UNDEFINED));
        return Ok(());
    };
    let mut reports = Reports::new(statuses);
    for (index, handle) in requests.handles().enumerate().skip(first) {
        if request::state(handle)? == State::Complete
            && let Some(outcome) = requests.outcome(index)?
        {
            indices.at(reports.count).set(index as i32);
            reports.add(index, outcome);
            outcount.set(reports.count as i32);
        }
    }
    reports.into_result()
}

pub(crate) fn waitsome(
    array_of_requests: Requests,
    outcount: Out<i32>,
    array_of_indices: OutArray<i32>,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    // A server that always finds its first client ready must not starve the others.
    progress::poll();
    let found = Some(wait_for_first(array_of_requests)?);
    report_some(
        array_of_requests,
        found,
        outcount,
        array_of_indices,
        array_of_statuses,
    )
}

fn test_some(
    requests: impl RequestArray,
    outcount: Out<i32>,
    indices: OutArray<i32>,
    statuses: Statuses,
) -> Result<(), Failure> {
    // Progress comes first, or a loop that waits for more than it has found would never end.
    progress::poll();
    report_some(
        requests,
        first_complete(requests)?,
        outcount,
        indices,
        statuses,
    )
}

pub(crate) fn testsome(
    array_of_requests: Requests,
    outcount: Out<i32>,
    array_of_indices: OutArray<i32>,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    test_some(
        array_of_requests,
        outcount,
        array_of_indices,
        array_of_statuses,
    )
}

pub(crate) fn request_get_status_some(
    array_of_requests: &[MPI_Request],
    outcount: Out<i32>,
    array_of_indices: OutArray<i32>,
    array_of_statuses: Statuses,
) -> Result<(), Failure> {
    test_some(
        array_of_requests,
        outcount,
        array_of_indices,
        array_of_statuses,
    )
}
