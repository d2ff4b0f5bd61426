//! Name publishing (MPI-5.0 section 11.9.4).
//!
//! Muster's launcher keeps a job's names, and lists them in the directory that other jobs read.
//! Without it, the process does the listing itself.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use muster_names::{Directory, Listing};
use muster_pmi_client::{Client, Error as PmiError, escape, unescape};

use crate::job::Job;
use crate::{Result, error, lock, settings};

/// What a PMI value can hold.
const MAX_BYTES: usize = 1023;

/// The names that this process lists itself, each with its port.
static LISTINGS: Mutex<BTreeMap<String, (String, Listing)>> = Mutex::new(BTreeMap::new());

fn keeper() -> Result<Option<&'static Client>> {
    Ok(Job::require()?.pmi().filter(|client| client.is_musters()))
}

fn directory() -> Result<Directory> {
    let world = Job::require()?.me().world.0.to_string();
    let directory = Directory::of(&settings::in_force()?, &world);
    directory.ok_or_else(|| error!(Service, "there is no home directory; set MUSTER_NAME_DIR"))
}

/// The form in which a name is kept, if it has one.
fn word(text: &OsStr) -> Option<String> {
    Some(escape(text.as_bytes())).filter(|word| (1..=MAX_BYTES).contains(&word.len()))
}

/// `MPI_Publish_name`. The name lasts until it is unpublished or the job ends.
pub fn publish_name(service: &OsStr, port: &OsStr) -> Result<()> {
    let rule = "has 1 to 1023 bytes, in which a space or a byte outside ASCII counts as 3";
    let name = word(service).ok_or_else(|| error!(Service, "a service name {rule}"))?;
    let port = word(port).ok_or_else(|| error!(Port, "a port name {rule}"))?;
    let taken = || error!(Service, "this job has already published {service:?}");
    if let Some(client) = keeper()? {
        return client
            .publish_name(&name, &port)
            .map_err(|cause| match cause {
                PmiError::Refused { reason, .. } if reason == "already present" => taken(),
                cause => error!(Service, "{cause}"),
            });
    }
    let directory = directory()?;
    let listing = directory
        .publish(&name, &port)
        .map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => taken(),
            _ => error!(
                Service,
                "cannot publish in {}: {cause}; MUSTER_NAME_DIR chooses another place",
                directory.path().display()
            ),
        })?;
    lock(&LISTINGS).insert(name, (port, listing));
    Ok(())
}

/// `MPI_Lookup_name`: the port under this job's name, or else under another job's.
pub fn lookup_name(service: &OsStr) -> Result<Vec<u8>> {
    let port = match (word(service), keeper()?) {
        (None, _) => None,
        (Some(name), Some(client)) => client
            .lookup_name(&name)
            .map_err(|it| error!(Name, "{it}"))?,
        (Some(name), None) => directory().ok().and_then(|it| it.look_up(&name)),
    };
    let port = port.ok_or_else(|| error!(Name, "no running job has published {service:?}"))?;
    Ok(unescape(&port))
}

/// `MPI_Unpublish_name`, for a name that this job has published for `port`.
pub fn unpublish_name(service: &OsStr, port: &OsStr) -> Result<()> {
    let unknown = || {
        error!(
            Service,
            "this job has not published {service:?} for that port"
        )
    };
    let is_for_port = |_: &String| lookup_name(service).is_ok_and(|it| it == port.as_bytes());
    let keeper = keeper()?;
    let name = word(service).filter(is_for_port).ok_or_else(unknown)?;
    if lock(&LISTINGS).remove(&name).is_some() {
        return Ok(());
    }
    let client = keeper.ok_or_else(unknown)?;
    client.unpublish_name(&name).map_err(|_| unknown())
}

/// Gives a launcher that came late the names that were published before it, so that they stay the
/// job's own, for this process and for its children.
pub(crate) fn hand_over_to(client: &Client) {
    if client.is_musters() {
        lock(&LISTINGS).retain(|name, (port, _)| client.publish_name(name, port).is_err());
    }
}

/// For the end of the last session.
pub(crate) fn withdraw_names() {
    lock(&LISTINGS).clear();
}
