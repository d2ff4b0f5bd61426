//! A program's collective calls, which the checking mode first compares among the members.
//!
//! A `name` is that of the C function. Of a call with three forms it is the blocking one's.

use std::sync::atomic::Ordering;

use super::Communicator;
use crate::collective::Collective;
use crate::collective::check::{Arguments, Call, Checker};
use crate::engine::Subject;
use crate::{ErrorClass, Info, PersistentRequest, Request, Result, Status, progress};

impl Communicator {
    /// Whether the checking mode is on.
    #[inline(always)]
    pub fn is_checked(&self) -> bool {
        self.0.checker.is_some()
    }

    /// Carries out a blocking collective.
    #[inline(always)]
    pub fn run(&self, name: &str, call: Collective<'_>) -> Result<()> {
        match (call, &self.0.checker) {
            (call, None) => self.team().run(call),
            (call, Some(_)) => self.run_checked(name, call),
        }
    }

    #[cold]
    #[inline(never)]
    fn run_checked(&self, name: &str, call: Collective<'_>) -> Result<()> {
        self.check(|| name.into(), 0, Arguments::Of(&call))?;
        self.team().run(call)
    }

    /// Starts a nonblocking collective. A mismatch is the error of its request.
    #[inline]
    pub fn start(&self, name: &str, call: Collective<'static>) -> Request {
        match &self.0.checker {
            None => self.team().start(call),
            Some(checker) => self.start_checked(checker, name, call),
        }
    }

    #[cold]
    fn start_checked(&self, checker: &Checker, name: &str, call: Collective<'static>) -> Request {
        let described = Call {
            name: name.to_lowercase().replace("mpi_", "MPI_I"),
            turn: self.team().nonblocking_calls(),
            arguments: Arguments::Of(&call),
        };
        let comparison = checker.compare(described, self.label());
        self.team().start_after(comparison, call)
    }

    /// Makes a persistent collective. Its starts may come in any order, and are not compared.
    pub fn prepare(
        &self,
        name: &str,
        call: Collective<'static>,
        info: &Info,
    ) -> Result<PersistentRequest> {
        self.check(|| format!("{name}_init"), 0, Arguments::Of(&call))?;
        self.team().prepare(call, info)
    }

    /// Goes before any other blocking collective call, such as a constructor.
    pub fn checked(&self, name: &str) -> Result<&Self> {
        self.check(|| name.into(), self.creations(), Arguments::None)?;
        Ok(self)
    }

    /// As [`checked`](Self::checked), for a call with a root. A negative one is the call's to refuse.
    pub fn checked_with_root(&self, name: &str, root: i32) -> Result<&Self> {
        let root = usize::try_from(root).ok();
        let root = root.filter(|_| self.remote_group().is_none());
        let arguments = root.map_or(Arguments::None, Arguments::Root);
        self.check(|| name.into(), self.creations(), arguments)?;
        Ok(self)
    }

    /// Goes before a nonblocking constructor, and gives its request.
    pub fn start_check(&self, name: &str) -> Request {
        let Some(checker) = &self.0.checker else {
            return Request::completed(Status::empty());
        };
        let call = Call {
            name: name.into(),
            turn: self.creations(),
            arguments: Arguments::None,
        };
        let comparison = checker.compare(call, self.label());
        Request::spawn(async { comparison.await.map(|()| Status::empty()) })
    }

    /// Fails every other collective until all members finalize, and gives the first mismatch.
    pub(crate) fn check_finalize(&self) -> Result<()> {
        let once = || self.check(|| "MPI_Finalize".into(), 0, Arguments::None);
        let is_mismatch = |outcome: &Result<()>| {
            (outcome.as_ref()).is_err_and(|error| error.class() == Some(ErrorClass::NotSame))
        };
        let first = once();
        if is_mismatch(&first) {
            while is_mismatch(&once()) {}
        }
        first
    }

    fn check(
        &self,
        name: impl FnOnce() -> String,
        turn: u64,
        arguments: Arguments<'_, '_>,
    ) -> Result<()> {
        let Some(checker) = &self.0.checker else {
            return Ok(());
        };
        let call = Call {
            name: name(),
            turn,
            arguments,
        };
        let subject = || Subject::Collective(self.team().id());
        progress::block_on_about(subject, checker.compare(call, self.label()))
    }

    fn creations(&self) -> u64 {
        self.0.creations.load(Ordering::Relaxed)
    }

    fn label(&self) -> String {
        self.name().to_string_lossy().into()
    }
}
