//! Starting another job (MPI-5.0 section 11.8), in the way that PMI launchers expect: the root
//! opens a port and leaves its name in the new job's store, and that job connects in `MPI_Init`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use muster_pmi_client::{
    Client, ESCAPED_INFO_KEY, Error as PmiError, PARENT_PORT_KEY, Spawn, SpawnCommand, escape,
};

use crate::comm::declare_ties;
use crate::job::Job;
use crate::port::{self, Patience, close_port, open_port};
use crate::{Communicator, Error, ErrorClass, Info, Result, engine, error, service_names};

/// The keys that hold a path, which the launcher would take from another directory.
const PATH_KEYS: [&str; 2] = ["wdir", "hostfile"];

/// One program of a spawn.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The executable.
    pub program: OsString,
    /// Its arguments, without its own name.
    pub arguments: Vec<OsString>,
    /// How many processes run it.
    pub processes: usize,
    /// Where and how to start them.
    pub info: Info,
}

/// What a spawn has made.
pub struct Spawned {
    /// The intercommunicator with the new processes.
    pub children: Communicator,
    /// For each process that was asked for, whether it runs. Only the key `soft` lets some be missing.
    pub started: Vec<bool>,
}

impl Communicator {
    /// `MPI_Comm_spawn` and `MPI_Comm_spawn_multiple`. Only `root` calls `commands`.
    pub fn spawn(
        &self,
        root: i32,
        commands: impl FnOnce() -> Result<Vec<Command>>,
    ) -> Result<Spawned> {
        let (root, _turn) = self.begin_contact(root)?;
        let mut port = None;
        let started = self.share(root, || {
            let commands = commands()?;
            let client = spawner()?;
            launch(
                client,
                &commands,
                port.insert(open_port().map_err(as_spawn_error)?),
            )
        });
        let spawned = started.and_then(|started| {
            let waited_on = || Ok((port.clone().unwrap_or_default(), Patience::ENDLESS));
            Ok(Spawned {
                children: self.accept_on(root, waited_on).map_err(as_spawn_error)?,
                started: started.into_iter().map(|code| code == 0).collect(),
            })
        });
        if let Some(port) = port {
            close_port(&port)?;
            declare_ties(engine::with(|engine| engine.has_ties()));
        }
        spawned
    }
}

/// A launcher that can be asked for another job.
fn spawner() -> Result<&'static Client> {
    let launcher = Job::require()?
        .launcher_or_adopt()
        .map_err(as_spawn_error)?;
    let client = launcher.pmi().ok_or_else(|| {
        error!(
            Spawn,
            "the launcher speaks only PMIx; to spawn, start the job with Muster's mpiexec"
        )
    })?;
    service_names::hand_over_to(client);
    Ok(client)
}

fn as_spawn_error(cause: Error) -> Error {
    Error::new(ErrorClass::Spawn, cause.to_string())
}

/// Returns, for each process, 0 if it has started.
fn launch(client: &Client, commands: &[Command], port: &str) -> Result<Vec<u64>> {
    let total = commands.iter().map(|it| it.processes).sum::<usize>();
    if !(1..=i32::MAX as usize).contains(&total) {
        return Err(error!(Arg, "cannot spawn {total} processes"));
    }
    let texts = commands.iter().map(|it| Texts::of(it, client.is_musters()));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let request = Spawn {
        commands: texts.iter().map(Texts::as_command).collect(),
        preput: vec![(PARENT_PORT_KEY, port)],
    };
    declare_ties(true);
    match crate::stall::in_silence(|| client.spawn(&request)) {
        Ok(codes) if codes.len() == total => Ok(codes.into_iter().map(|it| it as u64).collect()),
        Ok(_) => Ok(vec![0; total]),
        Err(PmiError::Refused { reason, .. }) if client.is_musters() => {
            Err(error!(Spawn, "{reason}"))
        }
        Err(cause @ PmiError::InvalidArgument(_)) => Err(error!(Spawn, "{cause}")),
        Err(cause) => Err(error!(
            Spawn,
            "{cause}; to spawn, start the job with Muster's mpiexec"
        )),
    }
}

/// A command as PMI can carry it.
struct Texts {
    program: String,
    arguments: Vec<String>,
    processes: u32,
    info: Vec<(String, String)>,
}

impl Texts {
    fn of(command: &Command, may_escape: bool) -> Result<Self> {
        let text = |text: &OsStr| match text.to_str() {
            _ if may_escape => Ok(escape(text.as_bytes())),
            Some(text) => Ok(text.to_owned()),
            None => Err(error!(
                Spawn,
                "this launcher takes only UTF-8, and {text:?} is not"
            )),
        };
        let mut info = Vec::new();
        if may_escape {
            info.push((ESCAPED_INFO_KEY.to_owned(), "1".to_owned()));
        }
        for key in command.info.keys().filter_map(OsStr::to_str) {
            if !PATH_KEYS.contains(&key) && !key.contains(char::is_control) {
                info.push((
                    key.to_owned(),
                    text(command.info.get(key).unwrap_or_default())?,
                ));
            }
        }
        let here = std::env::current_dir().unwrap_or_default();
        for key in PATH_KEYS {
            let path = match command.info.get(key) {
                Some(path) => here.join(path),
                None if key == "wdir" && here != Path::new("") => here.clone(),
                None => continue,
            };
            info.push((key.to_owned(), text(path.as_os_str())?));
        }
        Ok(Self {
            program: text(&command.program)?,
            arguments: command
                .arguments
                .iter()
                .map(|it| text(it))
                .collect::<Result<_>>()?,
            processes: command.processes as u32,
            info,
        })
    }

    fn as_command(&self) -> SpawnCommand<'_> {
        SpawnCommand {
            program: &self.program,
            arguments: self.arguments.iter().map(String::as_str).collect(),
            processes: self.processes,
            info: self
                .info
                .iter()
                .map(|(key, value)| (&**key, &**value))
                .collect(),
        }
    }
}

pub(crate) fn connect_to_parent(everyone: &Communicator) -> Result<Option<Communicator>> {
    let Some(name) = port::parent::take_port()? else {
        return Ok(None);
    };
    let parent = everyone.introduce_on(0, || port::call(&name, Patience::ENDLESS));
    let parent = parent.map_err(|cause| {
        error!(
            Spawn,
            "cannot reach the parent, which must be a Muster program too: {cause}"
        )
    })?;
    parent.set_name("MPI_COMM_PARENT");
    Ok(Some(parent))
}
