//! Process creation and management (MPI-5.0 sections 11.8 to 11.10).
//!
//! Most arguments count only on the root, so they stay raw until it asks for them.

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;

use muster::dynamic::{Command, Spawned};
use muster::{Communicator, ErrorClass, Info, Result, error, port, service_names};

use super::comm::deliver;
use crate::args::{Array, Out, OutString};
use crate::c::{self, MPI_Comm, MPI_Info};
use crate::kinds::SharedInfo;

/// # Safety
/// `text` is null or a C string.
unsafe fn string(text: *const c_char, name: &str) -> Result<OsString> {
    if text.is_null() {
        return Err(error!(Arg, "`{name}` is a null pointer"));
    }
    // SAFETY: it is not null, so by this function's contract it is a C string.
    Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).into())
}

fn hints(info: MPI_Info) -> Result<Info> {
    Ok(SharedInfo::hints(info.optional()?.as_deref()))
}

/// # Safety
/// `program` is null or a C string, and `argv` is null or C strings up to a null pointer.
unsafe fn read_command(
    program: *const c_char,
    mut argv: *const *const c_char,
    maxprocs: i32,
    info: MPI_Info,
) -> Result<Command> {
    let mut arguments = Vec::new();
    // SAFETY: by this function's contract, every pointer up to the null one can be read.
    let program = unsafe {
        while let Some(&argument) = argv.as_ref().filter(|argument| !argument.is_null()) {
            arguments.push(string(argument, "argv")?);
            argv = argv.add(1);
        }
        string(program, "command")?
    };
    let negative = |_| error!(Arg, "`maxprocs` must not be negative, but is {maxprocs}");
    Ok(Command {
        program,
        arguments,
        processes: maxprocs.try_into().map_err(negative)?,
        info: hints(info)?,
    })
}

/// `room` is how many codes this rank's own arguments make room for, if they say.
///
/// # Safety
/// `errcodes` is null or has that room, or else room for each process that the root asks for.
unsafe fn deliver_spawned(
    spawned: Result<Spawned>,
    intercomm: Out<MPI_Comm>,
    (errcodes, room): (*mut i32, Option<usize>),
) -> Result<()> {
    let started = match &spawned {
        Ok(spawned) => &spawned.started[..],
        Err(error) if error.class() == Some(ErrorClass::Spawn) => &vec![false; room.unwrap_or(0)],
        Err(_) => &[],
    };
    let room = if errcodes.is_null() { Some(0) } else { room };
    for (index, &has_started) in started.iter().take(room.unwrap_or(usize::MAX)).enumerate() {
        let code = if has_started {
            c::MPI_SUCCESS
        } else {
            c::MPI_ERR_SPAWN
        };
        // SAFETY: the index is within the room that this function's contract promises.
        unsafe { errcodes.add(index).write(code) };
    }
    deliver(spawned.map(|spawned| spawned.children), intercomm)
}

pub(crate) fn comm_spawn(
    command: *const c_char,
    argv: *const *const c_char,
    maxprocs: i32,
    info: MPI_Info,
    root: i32,
    comm: &Communicator,
    intercomm: Out<MPI_Comm>,
    array_of_errcodes: *mut i32,
) -> Result<()> {
    // SAFETY: the standard requires all this of the root's arguments.
    let read = || unsafe { read_command(command, argv, maxprocs, info) };
    let comm = comm.checked_with_root("MPI_Comm_spawn", root);
    let spawned = comm.and_then(|it| it.spawn(root, || Ok(vec![read()?])));
    let room = usize::try_from(maxprocs).ok().filter(|&room| room > 0);
    // SAFETY: the standard has the array hold a code for each process.
    unsafe { deliver_spawned(spawned, intercomm, (array_of_errcodes, room)) }
}

pub(crate) fn comm_spawn_multiple(
    count: i32,
    array_of_commands: *const *const c_char,
    array_of_argv: *const *const *const c_char,
    array_of_maxprocs: Array<i32>,
    array_of_info: Array<MPI_Info>,
    root: i32,
    comm: &Communicator,
    intercomm: Out<MPI_Comm>,
    array_of_errcodes: *mut i32,
) -> Result<()> {
    let mut room = None;
    let read = || {
        if count < 1 || array_of_commands.is_null() {
            return Err(error!(
                Arg,
                "there must be a command, and `count` is {count}"
            ));
        }
        let count = count as usize;
        let sizes = array_of_maxprocs.read(count)?.iter();
        let commands = sizes.zip(array_of_info.read(count)?).enumerate();
        // SAFETY: the standard has the root's arrays hold `count` entries, unless they are null.
        let commands = commands.map(|(index, (&maxprocs, &info))| unsafe {
            let argv = match array_of_argv.is_null() {
                true => std::ptr::null(),
                false => *array_of_argv.add(index),
            };
            read_command(*array_of_commands.add(index), argv, maxprocs, info)
        });
        let commands = commands.collect::<Result<Vec<_>>>()?;
        room = Some(commands.iter().map(|command| command.processes).sum());
        Ok(commands)
    };
    let comm = comm.checked_with_root("MPI_Comm_spawn_multiple", root);
    let spawned = comm.and_then(|it| it.spawn(root, read));
    // SAFETY: the standard has the array hold a code for each process.
    unsafe { deliver_spawned(spawned, intercomm, (array_of_errcodes, room)) }
}

pub(crate) fn open_port(port_name: OutString) -> Result<()> {
    let name = port::open_port()?;
    let written = port_name.set(&name, c::MPI_MAX_PORT_NAME);
    written
        .map(drop)
        .inspect_err(|_| drop(port::close_port(&name)))
}

pub(crate) fn close_port(port_name: &OsStr) -> Result<()> {
    port::close_port(&port_name.to_string_lossy())
}

/// # Safety
/// `port_name` is null or a C string.
unsafe fn port_and_hints(port_name: *const c_char, info: MPI_Info) -> Result<(String, Info)> {
    // SAFETY: the contract is the same.
    let name = unsafe { string(port_name, "port_name") }?;
    Ok((name.to_string_lossy().trim().into(), hints(info)?))
}

pub(crate) fn comm_accept(
    port_name: *const c_char,
    info: MPI_Info,
    root: i32,
    comm: &Communicator,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    // SAFETY: the standard requires a string of the root.
    let arguments = || unsafe { port_and_hints(port_name, info) };
    let comm = comm.checked_with_root("MPI_Comm_accept", root);
    deliver(comm.and_then(|it| it.accept(root, arguments)), newcomm)
}

pub(crate) fn comm_connect(
    port_name: *const c_char,
    info: MPI_Info,
    root: i32,
    comm: &Communicator,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    // SAFETY: the standard requires a string of the root.
    let arguments = || unsafe { port_and_hints(port_name, info) };
    let comm = comm.checked_with_root("MPI_Comm_connect", root);
    deliver(comm.and_then(|it| it.connect(root, arguments)), newcomm)
}

pub(crate) fn comm_join(fd: i32, intercomm: Out<MPI_Comm>) -> Result<()> {
    let join = || {
        // SAFETY: it is only duplicated, which fails if it is not open.
        let socket = (fd >= 0).then(|| unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned());
        let socket = socket.and_then(Result::ok);
        let socket = socket.ok_or_else(|| error!(Arg, "{fd} is not an open descriptor"))?;
        c::MPI_COMM_SELF.object()?.join_socket(socket)
    };
    deliver(join(), intercomm)
}

pub(crate) fn publish_name(service_name: &OsStr, port_name: &OsStr) -> Result<()> {
    service_names::publish_name(service_name, port_name)
}

pub(crate) fn unpublish_name(service_name: &OsStr, port_name: &OsStr) -> Result<()> {
    service_names::unpublish_name(service_name, port_name)
}

pub(crate) fn lookup_name(service_name: &OsStr, port_name: OutString) -> Result<()> {
    let port = service_names::lookup_name(service_name)?;
    port_name.set(port, c::MPI_MAX_PORT_NAME).map(drop)
}
