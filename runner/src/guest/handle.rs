//! The handle to a running guest.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::call::Command;
use super::driver::Driver;
use super::loader::Loader;
use super::{Report, Services, Spec, Submission};

/// A handle to a supervised guest. The callers bound how many calls they have outstanding.
#[derive(Clone)]
pub(crate) struct Guest {
    pub spec: Arc<Spec>,
    commands: mpsc::UnboundedSender<Command>,
}

impl Guest {
    /// Returns the handle, and the task to run. The task ends once the guest has been told to.
    pub(crate) fn new<R>(
        spec: Spec,
        services: Arc<Services>,
        report: R,
    ) -> (Self, impl Future<Output = ()> + use<R>)
    where
        R: Fn(Report) + Send + Sync + 'static,
    {
        let (commands, receiver) = mpsc::unbounded_channel();
        let (spec, own) = (Arc::new(spec), commands.downgrade());
        let loader = Loader { spec: spec.clone(), services, report: Arc::new(report) };
        (Self { spec, commands }, async move { Driver::new(loader, own).await.run(receiver).await })
    }

    pub(crate) fn submit(&self, submission: Submission) {
        submission.address(self.spec.clone(), self.commands.clone());
        self.send(Command::Submit(Box::new(submission)));
    }

    pub(crate) fn set_subscribed(&self, uri: &Arc<str>, is_subscribed: bool) {
        self.send(Command::SetSubscribed(uri.clone(), is_subscribed));
    }

    /// Waits until what it has reported of its resources is current.
    pub(crate) async fn refresh(self) {
        let (done, refreshed) = oneshot::channel();
        self.send(Command::Refresh(done));
        let _ = refreshed.await;
    }

    /// Lets the calls that it has been given finish, and then shuts it down.
    pub(crate) fn retire(&self) {
        self.send(Command::Retire);
    }

    /// Fails all calls, and closes the guest's stdin.
    pub(crate) fn shut_down(&self) {
        self.send(Command::ShutDown);
    }

    /// Fails all calls, and stops it where it is.
    pub(crate) fn revoke(&self) {
        self.send(Command::Revoke);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.commands.is_closed()
    }

    fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }
}
