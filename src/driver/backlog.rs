//! The shaders that take longer than an application will wait.
//!
//! The cache remembers the timeout, so that no later start waits for it again. Meanwhile such shaders are compiled one
//! at a time in the background, for as long as the application runs, and a later start finds the answer.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::answer::Answer;
use super::wire::Sockets;
use super::workers::Workers;
use super::{Cache, Compiler};

/// For one shader in the background.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const LOWEST_PRIORITY: libc::c_int = 19;

pub struct Backlog<'a> {
    cache: &'a Cache,
    compiler: &'a Compiler,
    /// Requests, and then `None`.
    queue: Sender<Option<String>>,
}

impl<'a> Backlog<'a> {
    /// Also gives the work for a thread of its own, which ends after [`Self::close`].
    pub fn new(
        cache: &'a Cache,
        compiler: &'a Compiler,
        sockets: &'a Sockets,
    ) -> (Self, impl FnOnce() + Send + 'a) {
        let (queue, requests) = channel();
        let limit = TIME_LIMIT.max(compiler.time_limit);
        (Self { cache, compiler, queue }, move || {
            work(&requests, &Workers::new(compiler, sockets, 1, limit), cache)
        })
    }

    /// A timeout stands only for the limit that it was met with.
    fn key(&self, request: &str) -> String {
        format!("{:?}\n{request}", self.compiler.time_limit)
    }

    /// The timeout that a request has met before, if any. The request is then taken up again.
    pub fn resume(&self, request: &str) -> Option<Answer> {
        let timeout = self.cache.get(&self.key(request))?;
        self.queue.send(Some(request.to_owned())).ok();
        Some(timeout)
    }

    pub fn add(&self, request: &str, timeout: &Answer) {
        self.cache.put(&self.key(request), timeout);
        self.queue.send(Some(request.to_owned())).ok();
    }

    pub fn close(&self) {
        self.queue.send(None).ok();
    }
}

fn work(requests: &Receiver<Option<String>>, worker: &Workers<'_>, cache: &Cache) {
    // SAFETY: the call touches no memory. On Linux it lowers just this thread, and the worker that it starts.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, LOWEST_PRIORITY) };
    while let Ok(Some(request)) = requests.recv() {
        let answer = worker.answer(&request);
        if answer.is_repeatable() {
            cache.put(&request, &answer);
        }
    }
}
