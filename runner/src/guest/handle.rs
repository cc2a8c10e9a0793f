//! The handle to a running guest.

use std::sync::{Arc, OnceLock, Weak};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::call::Command;
use super::driver::Driver;
use super::loader::{Loaded, Loader};
use super::observer::GuestObserver;
use super::{Access, Report, Services, Spec, Submission};
use crate::protocol::Question;
use crate::supervisor::Failure;
use crate::telemetry::{Approval, Observer};

/// A handle to a supervised guest. The callers bound how many calls they have outstanding.
#[derive(Clone)]
pub(crate) struct Guest {
    pub spec: Arc<Spec>,
    commands: mpsc::UnboundedSender<Command>,
    observer: GuestObserver,
    program: Weak<OnceLock<Loaded>>,
    abandoned: CancellationToken,
}

/// What a guest has loaded, for another to run even if the file has changed since.
#[derive(Clone)]
pub(crate) struct Code(Loaded);

impl Guest {
    /// Returns the handle, and the task to run. The task ends once the guest has been told to.
    pub(crate) fn new<R>(
        spec: Arc<Spec>,
        access: Access,
        code: Option<Code>,
        services: Arc<Services>,
        observer: Arc<Observer>,
        report: R,
    ) -> (Self, impl Future<Output = ()> + use<R>)
    where
        R: Fn(Report) + Send + Sync + 'static,
    {
        let (commands, receiver) = mpsc::unbounded_channel();
        let observer = GuestObserver::new(&spec, observer);
        let loader = Loader { spec: spec.clone(), services, report: Arc::new(report) };
        let loaded = Arc::new(code.map(|Code(loaded)| OnceLock::from(loaded)).unwrap_or_default());
        let program = Arc::downgrade(&loaded);
        let driver = Driver::new(loader, access, loaded, commands.downgrade(), observer.clone());
        let abandoned = CancellationToken::new();
        let identified = abandoned.clone().run_until_cancelled_owned(driver);
        let task = async move {
            if let Some(driver) = identified.await {
                driver.run(receiver).await;
            }
        };
        (Self { spec, commands, observer, program, abandoned }, task)
    }

    /// `None` if it has loaded nothing, or has ended.
    pub(crate) fn code(&self) -> Option<Code> {
        self.program.upgrade()?.get().cloned().map(Code)
    }

    pub(crate) fn submit(&self, mut submission: Submission) {
        self.observer.call(&mut submission);
        submission.address(self.spec.clone(), self.commands.clone());
        self.send(Command::Submit(Box::new(submission)));
    }

    /// Ends a call that was meant for it, and that it cannot be given.
    pub(crate) fn fail(&self, mut submission: Submission, failure: Failure) {
        self.observer.call(&mut submission);
        submission.end(Err(failure));
    }

    /// Ends a call that was meant for it, so that the user can be asked first. `tool` is its own name for that.
    pub(crate) fn hold(&self, mut submission: Submission, tool: &str, question: Question) {
        submission.set_approval(Approval::Asked);
        self.observer.call(&mut submission);
        submission.address(self.spec.clone(), self.commands.clone());
        submission.responder.hold(tool, question);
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

    /// Ends it if it is still being fetched, which may take minutes, and would hold up its successor.
    pub(crate) fn abandon_fetching(&self) {
        self.abandoned.cancel();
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
