//! Where a job stands, from its files and its keeper's lock.

use crate::JobId;
use crate::error::Result;
use crate::policy::Waiting;
use crate::store::{Progress, Role, Store, Submission};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Waiting,
    Running,
    Done,
    Failed,
    Cancelled,
    /// It started, and its keeper was killed or the machine went down. It is not run again.
    Interrupted,
    Unreadable,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::Unreadable => "unreadable",
        }
    }

    pub fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }

    fn of(progress: &Progress, has_keeper: bool) -> Self {
        match (&progress.start, &progress.end) {
            (_, Some(end)) if end.was_cancelled => Self::Cancelled,
            (_, Some(end)) if end.status == 0 => Self::Done,
            (_, Some(_)) => Self::Failed,
            (Some(_), None) if has_keeper => Self::Running,
            (Some(_), None) => Self::Interrupted,
            // A keeper that has not seen the request may yet start the job.
            (None, None) if progress.cancelled.is_some() && !has_keeper => Self::Cancelled,
            (None, None) => Self::Waiting,
        }
    }
}

pub(crate) struct Standing {
    pub state: State,
    pub progress: Progress,
    /// Why it is unreadable.
    flaw: Option<String>,
}

impl Standing {
    /// `None` if there is no such job. This does not read its submission.
    pub fn read(store: &Store, id: JobId) -> Result<Option<Self>> {
        let mut earlier = None;
        loop {
            let has_keeper = store.locks.is_taken(Role::Keeper(id))?;
            let progress = match store.progress(id) {
                Ok(progress) => progress,
                Err(flaw) => return Ok(store.has(id).then(|| Self::unreadable(flaw.to_string()))),
            };
            let state = State::of(&progress, has_keeper);
            // A keeper may have come or gone between the two looks, unless the file stood still.
            let rests_on_no_keeper = !has_keeper && progress.end.is_none() && !state.is_active();
            if !rests_on_no_keeper || earlier.as_ref() == Some(&progress) {
                let flaw = None;
                return Ok(Some(Self {
                    state,
                    progress,
                    flaw,
                }));
            }
            earlier = Some(progress);
        }
    }

    fn unreadable(flaw: String) -> Self {
        Self {
            state: State::Unreadable,
            progress: Progress::default(),
            flaw: Some(flaw),
        }
    }
}

/// All that is known of a job.
pub(crate) struct Job {
    pub id: JobId,
    pub submission: Option<Submission>,
    pub standing: Standing,
}

impl Job {
    pub fn read(store: &Store, id: JobId) -> Result<Option<Self>> {
        let (submission, standing) = match store.submission(id) {
            Ok(submission) => (Some(submission), Standing::read(store, id)?),
            Err(flaw) => {
                let standing = Standing::unreadable(flaw.to_string());
                (None, store.has(id).then_some(standing))
            }
        };
        Ok(standing.map(|standing| Self {
            id,
            submission,
            standing,
        }))
    }

    pub fn read_all(store: &Store) -> Result<Vec<Self>> {
        let ids = store.ids()?.into_iter();
        ids.filter_map(|id| Self::read(store, id).transpose())
            .collect()
    }

    pub fn state(&self) -> State {
        self.standing.state
    }

    /// What went wrong with it, or what holds it up.
    pub fn note(&self) -> Option<String> {
        let progress = &self.standing.progress;
        match self.state() {
            State::Waiting | State::Running => progress.remark.clone(),
            State::Unreadable => self.standing.flaw.clone(),
            State::Interrupted => Some("its keeper was killed, or the machine went down".into()),
            _ => progress.end.as_ref()?.problem.clone(),
        }
    }

    /// What the policy needs to know of it.
    pub fn place(&self) -> Option<Waiting> {
        self.submission.as_ref().map(|submission| Waiting {
            id: self.id,
            submitted: submission.submitted,
            not_before: submission.not_before,
            nodes: submission.nodes.clone(),
        })
    }
}
