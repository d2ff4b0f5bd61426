//! The collectives of one communicator, in their blocking, nonblocking and persistent forms.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::node_aware::{Mode, NodeAware, Site};
use super::on_node::OnNode;
use super::schedule::Route;
use super::spanning::Spanning;
use super::{Collective, Parts};
use crate::compression::{self, Compression};
use crate::engine::Subject;
use crate::lock::lock;
use crate::{
    Channel, ContextId, Group, Info, PersistentRequest, RecvBuffer, Request, Result, SendBuffer,
    Status, error, progress,
};

/// Each form counts its calls and has tags of its own. Persistent collectives keep theirs; and
/// programs written for MPICH let a nonblocking collective and a blocking one cross.
const TAGS_PER_FORM: u32 = 1 << 29;

/// The collectives of one communicator. Its ranks must call them in the same order.
pub struct Team {
    channel: Channel,
    /// By form.
    calls: [AtomicU32; 3],
    kind: Kind,
    /// Absent until it is first turned on.
    compression: OnceLock<Box<Mutex<Compression>>>,
}

enum Kind {
    OneNode(OnNode),
    Spanning(Spanning),
    /// With the team of this rank's own group.
    Inter(Box<Team>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

impl Team {
    /// The team of one group. It alone uses `context`. Nothing is sent yet.
    pub(crate) fn intra(context: ContextId, rank: usize, group: Group) -> Result<Self> {
        let kind = match Spanning::of(&group) {
            Some(spanning) => Kind::Spanning(spanning),
            None => Kind::OneNode(OnNode::new(group.size())),
        };
        Ok(Self::new(Channel::open(context, rank, group)?, kind))
    }

    /// The team of two groups.
    pub(crate) fn inter(
        context: ContextId,
        rank: usize,
        local: Group,
        remote: Group,
    ) -> Result<Self> {
        let local = Self::intra(context.derive("local"), rank, local)?;
        let kind = Kind::Inter(Box::new(local));
        Ok(Self::new(Channel::open(context, rank, remote)?, kind))
    }

    fn new(channel: Channel, kind: Kind) -> Self {
        Self {
            channel,
            calls: Default::default(),
            kind,
            compression: OnceLock::new(),
        }
    }

    /// Marks it as carrying the collectives of `owner`.
    pub(crate) fn serve(&self, owner: &Channel) {
        self.channel.serve(owner);
        if let Kind::Inter(local) = &self.kind {
            local.serve(owner);
        }
    }

    pub(crate) fn id(&self) -> ContextId {
        self.channel.id()
    }

    /// Applies to the collectives that are started or prepared from now on.
    pub(crate) fn set_compression(&self, setting: Compression) {
        if !matches!(self.kind, Kind::OneNode(_)) || compression::reaches_own_node() {
            *lock(self.compression.get_or_init(Box::default)) = setting;
        }
    }

    /// The team of this rank's own group.
    #[inline]
    pub(crate) fn local(&self) -> &Team {
        match &self.kind {
            Kind::OneNode(_) | Kind::Spanning(_) => self,
            Kind::Inter(local) => local,
        }
    }

    /// Whether the peers are another group.
    #[inline]
    pub fn is_inter(&self) -> bool {
        matches!(self.kind, Kind::Inter(_))
    }

    /// This rank, in its own group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.channel.rank()
    }

    /// The number of ranks that data goes to and comes from.
    #[inline]
    pub fn peers(&self) -> usize {
        self.channel.size()
    }

    /// Carries out a blocking collective.
    // Inlined, so that the arguments of the shortest allreduce stay in registers.
    #[inline(always)]
    pub fn run(&self, call: Collective<'_>) -> Result<()> {
        match (call, &self.kind) {
            (Collective::Allreduce(mut data), Kind::OneNode(on_node)) => {
                match on_node.try_allreduce_pair(self, &mut data) {
                    Some(outcome) => outcome,
                    None => self.run_any(Collective::Allreduce(data)),
                }
            }
            (call, _) => self.run_any(call),
        }
    }

    #[inline(never)]
    fn run_any(&self, mut call: Collective<'_>) -> Result<()> {
        match self.try_on_board(&mut call) {
            Some(outcome) => outcome,
            None => self.run_with_messages(call),
        }
    }

    /// Carries out a blocking call, or gives `None`, as all ranks then do, if it needs messages.
    #[inline(always)]
    pub(super) fn try_on_board(&self, call: &mut Collective<'_>) -> Option<Result<()>> {
        match &self.kind {
            Kind::OneNode(on_node) => on_node.try_run(self, call),
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn run_with_messages(&self, mut call: Collective<'_>) -> Result<()> {
        let subject = || Subject::Collective(self.id());
        progress::block_on_about(
            subject,
            self.route_for(&call, Form::Blocking, None)?.run(&mut call),
        )
    }

    /// A nonblocking collective that is one step of a task.
    pub(crate) async fn run_as_step(&self, mut call: Collective<'_>) -> Result<()> {
        let route = self.route_for(&call, Form::Nonblocking, None)?;
        route.run(&mut call).await
    }

    /// Starts a nonblocking collective.
    pub(crate) fn start(&self, mut call: Collective<'static>) -> Request {
        let route = self.route_for(&call, Form::Nonblocking, None);
        Request::spawn(async move { route?.run(&mut call).await.map(|()| Status::empty()) })
    }

    /// Starts a nonblocking collective that moves no data unless `permission` comes, as it must
    /// on all ranks or on none.
    pub(crate) fn start_after(
        &self,
        permission: impl Future<Output = Result<()>> + Send + 'static,
        mut call: Collective<'static>,
    ) -> Request {
        let route = self.route_for(&call, Form::Nonblocking, None);
        Request::spawn(async move {
            let (permission, route) = (permission.await, route?);
            if let (Err(_), Some(node_aware)) = (&permission, &route.node_aware) {
                node_aware.forgo().await;
            }
            permission?;
            route.run(&mut call).await.map(|()| Status::empty())
        })
    }

    /// How many nonblocking collectives have been started.
    pub(crate) fn nonblocking_calls(&self) -> u64 {
        let calls = &self.calls[Form::Nonblocking as usize];
        calls.load(Ordering::Relaxed).into()
    }

    /// Makes a persistent collective.
    pub(crate) fn prepare(
        &self,
        call: Collective<'static>,
        info: &Info,
    ) -> Result<PersistentRequest> {
        // A rank that refuses its hint still takes its turn, to stay in step with the others.
        let hint = Mode::of_info(info);
        let route = self.route_for(&call, Form::Persistent, hint.clone().unwrap_or(None));
        hint?;
        // A run takes the arguments out, and puts them back for the next.
        let shared = Arc::new((route, Mutex::new(Some(call))));
        Ok(PersistentRequest::new(move || {
            let shared = Arc::clone(&shared);
            let call = lock(&shared.1).take();
            let mut call = call.ok_or_else(|| error!(Request, "the collective is still active"))?;
            Ok(Request::spawn(async move {
                let outcome = match &shared.0 {
                    Ok(route) => route.run(&mut call).await,
                    Err(error) => Err(error.clone()),
                };
                *lock(&shared.1) = Some(call);
                outcome.map(|()| Status::empty())
            }))
        }))
    }

    /// Applies to the exchanges that are started or prepared from now on. It is collective.
    pub(crate) fn set_node_aware(&self, hint: Option<Mode>) {
        if let Kind::Spanning(spanning) = &self.kind {
            spanning.preference.update(hint);
        }
    }

    /// The mode of a call that is given `info`.
    pub(super) fn mode_for(&self, info: &Info) -> Result<Mode> {
        let hint = Mode::of_info(info)?;
        Ok(match &self.kind {
            Kind::Spanning(spanning) => spanning.preference.get().overridden(hint).mode(),
            _ => Mode::Off,
        })
    }

    /// Takes its turn among the persistent collectives. Gives `None` if nothing could be bundled.
    pub(crate) fn site(&self, info: &Info) -> Result<Option<Site>> {
        let route = self.route(Form::Persistent)?;
        Ok(Site::new(route, self.mode_for(info)?))
    }

    /// The result must be run with `call`, for later exchanges may wait for it.
    #[inline]
    fn route_for(
        &self,
        call: &Collective<'_>,
        form: Form,
        hint: Option<Mode>,
    ) -> Result<Route<Channel>> {
        let mut route = self.route(form)?;
        if let (Kind::Spanning(spanning), Some(_)) = (&self.kind, &route.levels) {
            let wanted = || spanning.preference.get().overridden(hint);
            route.node_aware = NodeAware::of(call, form, wanted, || spanning.lanes());
        }
        Ok(route)
    }

    pub(super) fn route(&self, form: Form) -> Result<Route<Channel>> {
        let own = self.local();
        let local = own.next_wire(form);
        let levels = match &own.kind {
            Kind::Spanning(spanning) => spanning.next_levels(&own.channel, local.1, form)?,
            _ => None,
        };
        Ok(Route {
            local,
            levels,
            node_aware: None,
            remote: self.is_inter().then(|| self.next_wire(form)),
            compression: self
                .compression
                .get()
                .map_or(Compression::Off, |it| *lock(it)),
        })
    }

    pub(super) fn next_wire(&self, form: Form) -> (Channel, i32) {
        let count = self.calls[form as usize].fetch_add(1, Ordering::Relaxed);
        let tag = form as u32 * TAGS_PER_FORM + count % TAGS_PER_FORM;
        (self.channel.clone(), tag as i32)
    }

    /// Gives the `bytes` of `root` to all ranks of one group.
    pub(crate) fn bcast_bytes(&self, bytes: &mut [u8], root: usize) -> Result<()> {
        self.run(self.bcast_of(bytes, root))
    }

    pub(crate) fn bcast_of<'a>(&self, bytes: &'a mut [u8], root: usize) -> Collective<'a> {
        Collective::bcast(RecvBuffer::from_bytes(bytes), self.rank(), root)
    }

    /// Fills `all` with what each peer gives as `mine`, in the order of their ranks.
    pub(crate) fn allgather_bytes(&self, mine: &[u8], all: &mut [u8]) -> Result<()> {
        self.run(Collective::Allgather {
            send: Some(SendBuffer::from_bytes(mine)),
            recv: Parts::split(RecvBuffer::from_bytes(all), self.peers()),
        })
    }
}
