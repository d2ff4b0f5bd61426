//! Carries the ranks' output to the user's streams and files.
//!
//! Each destination is a [`Sink`], with a [`Merger`] in which every stream that goes there has a
//! lane. Destinations that are the same file, as after `2>&1`, are one sink, or their lines could
//! cut into each other.

mod merger;
mod sink;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use muster_settings::text::reason;

use crate::destinations::{Destinations, Files};
use crate::job::JobPlan;
use crate::node::{Channel, Consumer, Stream};
use crate::refusal::Refusal;
use crate::speaker;
use crate::sys::Poller;
use sink::Sink;

#[derive(Clone, Copy)]
struct Route {
    sink: usize,
    lane: usize,
}

/// Where each stream of one job goes, by [`Stream::index`].
#[derive(Default)]
pub(super) struct Routes(Vec<Vec<Route>>);

/// The way in for the streams of one job.
pub(super) struct Inlet<'b, 'a> {
    sinks: &'b mut [Sink<'a>],
    routes: &'b Routes,
}

pub(super) struct Output<'a> {
    poller: &'a Poller,
    sinks: Vec<Sink<'a>>,
    /// By device and inode.
    sink_of_file: BTreeMap<(u64, u64), usize>,
    stdout: usize,
    stderr: usize,
    /// Those of the first job.
    routes: Routes,
}

impl<'a> Output<'a> {
    pub fn open(to: &Destinations, job: &JobPlan, poller: &'a Poller) -> Result<Self, Refusal> {
        let mut output = Self {
            poller,
            sinks: Vec::new(),
            sink_of_file: BTreeMap::new(),
            stdout: 0,
            stderr: 0,
            routes: Routes::default(),
        };
        output.stdout = output.add_inherited("standard output", io::stdout().as_fd())?;
        output.stderr = output.add_inherited("standard error", io::stderr().as_fd())?;
        output.routes = output.route(to, job)?;
        Ok(output)
    }

    /// Makes lanes for the streams of a job.
    pub fn route(&mut self, to: &Destinations, job: &JobPlan) -> Result<Routes, Refusal> {
        let mut routes = vec![Vec::new(); job.size() as usize * 2];
        let channels = [
            (Channel::Stdout, &to.stdout_files, self.stdout),
            (Channel::Stderr, &to.stderr_files, self.stderr),
        ];
        let in_use = if job.merges_stderr { 1 } else { 2 };
        for (channel, files, own) in channels.into_iter().take(in_use) {
            for stream in (0..job.size()).map(|rank| Stream { rank, channel }) {
                let path = |files: &Files| files.pattern.path(job, stream.rank);
                let file = files.as_ref().map(|files| self.add_file(path(files)));
                let own = files
                    .as_ref()
                    .is_none_or(|files| files.is_copy)
                    .then_some(own);
                for sink in file.transpose()?.into_iter().chain(own) {
                    let label = to.labels.of(job, stream);
                    let lane = self.sinks[sink].merger.add_lane(label);
                    routes[stream.index()].push(Route { sink, lane });
                }
            }
        }
        Ok(Routes(routes))
    }

    pub fn inlet<'b>(&'b mut self, routes: &'b Routes) -> Inlet<'b, 'a> {
        let sinks = &mut self.sinks;
        Inlet { sinks, routes }
    }

    fn own_inlet(&mut self) -> Inlet<'_, 'a> {
        let Self { sinks, routes, .. } = self;
        Inlet { sinks, routes }
    }

    /// Frees the lanes of a spawned job that is over.
    pub fn retire(&mut self, routes: &Routes) {
        for route in routes.0.iter().flatten() {
            (self.sinks[route.sink].merger).retire(Instant::now(), route.lane);
        }
    }

    fn add_inherited(&mut self, name: &str, stream: BorrowedFd<'_>) -> Result<usize, Refusal> {
        let file = stream.try_clone_to_owned();
        let sink = file.and_then(|file| self.add(name.into(), file.into()));
        sink.map_err(|error| Refusal::system(&format!("cannot use {name}"), &error))
    }

    fn add_file(&mut self, path: PathBuf) -> Result<usize, Refusal> {
        // Creating it again would empty a file that is already in use, such as `/dev/stdout`.
        let known = fs::metadata(&path).ok();
        if let Some(&sink) = known.and_then(|file| self.sink_of_file.get(&(file.dev(), file.ino())))
        {
            return Ok(sink);
        }
        let name = path.display().to_string();
        let sink = create(&path).and_then(|file| self.add(name.clone(), file));
        sink.map_err(|error| Refusal::usage(format!("cannot create {name}: {}", reason(&error))))
    }

    fn add(&mut self, name: String, file: File) -> io::Result<usize> {
        let metadata = file.metadata()?;
        let next = self.sinks.len();
        let index = *self
            .sink_of_file
            .entry((metadata.dev(), metadata.ino()))
            .or_insert(next);
        if index == next {
            self.sinks
                .push(Sink::new(name, file, &metadata, index, self.poller));
        }
        Ok(index)
    }

    /// Prints a message of the launcher's own.
    pub fn say(&mut self, text: &str) {
        let merger = &mut self.sinks[self.stderr].merger;
        merger.interject(Instant::now(), speaker::message(text).as_bytes());
    }

    pub fn handle_ready(&mut self, sink: usize) {
        self.sinks[sink].handle_ready();
    }

    /// Writes all that is due and can be written.
    pub fn flush(&mut self, now: Instant) {
        self.sinks.iter_mut().for_each(|sink| sink.handle_time(now));
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.sinks
            .iter()
            .filter_map(|sink| sink.merger.next_deadline())
            .min()
    }

    pub fn is_empty(&self) -> bool {
        self.sinks.iter().all(|sink| sink.merger.ready.is_empty())
    }

    /// When a reader last took something.
    pub fn last_progress(&self) -> Instant {
        let times = self.sinks.iter().map(|sink| sink.last_progress);
        times.max().expect("standard output is always a sink")
    }

    pub fn has_failure(&self) -> bool {
        self.sinks.iter().any(|sink| sink.failure.is_some())
    }

    /// A destination that can no longer be written, and why. Each is reported once.
    pub fn poll_failure(&mut self) -> Option<(String, io::Error)> {
        let failure = |sink: &mut Sink<'_>| sink.failure.take().map(|why| (sink.name.clone(), why));
        self.sinks.iter_mut().find_map(failure)
    }
}

fn create(path: &Path) -> io::Result<File> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    File::create(path)
}

impl Routes {
    fn have_room(&self, stream: Stream, sinks: &[Sink<'_>]) -> bool {
        let mut routes = self.0[stream.index()].iter();
        routes.all(|route| sinks[route.sink].merger.has_room(route.lane))
    }
}

impl Consumer for Inlet<'_, '_> {
    fn has_room(&self, stream: Stream) -> bool {
        self.routes.have_room(stream, self.sinks)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let now = Instant::now();
        for route in &self.routes.0[stream.index()] {
            self.sinks[route.sink].write(now, route.lane, bytes);
        }
    }

    fn close(&mut self, stream: Stream) {
        let now = Instant::now();
        for route in &self.routes.0[stream.index()] {
            self.sinks[route.sink].merger.close(now, route.lane);
        }
    }
}

impl Consumer for Output<'_> {
    fn has_room(&self, stream: Stream) -> bool {
        self.routes.have_room(stream, &self.sinks)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        self.own_inlet().write(stream, bytes);
    }

    fn close(&mut self, stream: Stream) {
        self.own_inlet().close(stream);
    }
}
