//! Info handles.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use muster::{Info, launch_info};

use crate::c::{MPI_INFO_ENV, MPI_Info, kind};
use crate::handle::{Objects, Table};

/// An info object, which any thread may change at any time.
#[derive(Clone)]
pub struct SharedInfo(Arc<Mutex<Info>>);

impl SharedInfo {
    pub fn new(info: Info) -> Self {
        Self(Arc::new(Mutex::new(info)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Info> {
        muster::lock(&self.0)
    }

    /// A copy of a call's hints, so that the call may block without holding a lock.
    pub fn hints(info: Option<&Self>) -> Info {
        info.map(|info| info.lock().clone()).unwrap_or_default()
    }
}

impl Objects for kind::Info {
    type Object = SharedInfo;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Info> = Table::new();
        &TABLE
    }

    fn predefined(handle: MPI_Info) -> Option<SharedInfo> {
        static LAUNCH: LazyLock<SharedInfo> =
            LazyLock::new(|| SharedInfo::new(launch_info(&Vec::from_iter(std::env::args_os()))));
        (handle == MPI_INFO_ENV).then(|| LAUNCH.clone())
    }
}
