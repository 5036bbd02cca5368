//! The processes that compile. One starts when a request finds none idle, and serves until it fails or the
//! session ends. It reads requests on its standard input, and prints each answer as a line of JSON.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::answer::{Answer, Cause, Policy};
use super::digest_of;
use super::wire::{self, Sockets};
use crate::read::MAX_BYTES;

/// The body of a worker.
pub fn work(policy: &Policy) -> io::Result<()> {
    // If memory runs out, the kernel is to end this process and not the application.
    fs::write("/proc/self/oom_score_adj", "1000").ok();
    while let Ok(request) = wire::read_request(io::stdin().lock()) {
        let answer = catch_unwind(AssertUnwindSafe(|| policy.answer(&request))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Answer::without_code(Cause::Crashed, format!("rogueopt stopped on a bug of its own: {message}"))
        });
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

/// How to start a worker.
pub struct Compiler {
    executable: PathBuf,
    build: Option<String>,
    arguments: Vec<OsString>,
    /// The text of the user's rules, which the arguments only name.
    rules: Vec<Vec<u8>>,
    pub time_limit: Duration,
}

impl Compiler {
    pub fn new(arguments: Vec<OsString>, rules: Option<&Path>, time_limit: Duration) -> Self {
        let executable = env::var_os("ROGUEOPT_COMPILER").map(PathBuf::from);
        let executable = executable.or_else(|| env::current_exe().ok()).unwrap_or_default();
        let walk = |path| walkdir::WalkDir::new(path).max_depth(1).sort_by_file_name();
        let files = rules.into_iter().flat_map(walk).flatten().filter(|file| {
            file.path().is_file()
                && (file.depth() == 0
                    || file.path().extension().is_some_and(|extension| extension == "rules"))
        });
        let rules = files.filter_map(|file| fs::read(file.path()).ok()).collect();
        Self { build: build_of(&executable), executable, arguments, rules, time_limit }
    }

    /// Stands for all that an answer depends on, other than the request.
    pub fn digest(&self) -> String {
        let build = [self.build.as_deref().unwrap_or_default().as_bytes()];
        let arguments = self.arguments.iter().map(|argument| argument.as_encoded_bytes());
        digest_of(build.into_iter().chain(arguments).chain(self.rules.iter().map(Vec::as_slice)))
    }

    fn start(&self, sockets: &Sockets) -> io::Result<Worker> {
        // Another build's answers must not be cached as this one's.
        if build_of(&self.executable).is_some_and(|build| Some(build) != self.build) {
            return Err(io::Error::other("it has been replaced since the run began"));
        }
        let (ours, theirs) = UnixStream::pair()?;
        let stream = sockets.add(ours)?;
        let mut command = Command::new(&self.executable);
        command.args(&self.arguments).stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
        // In a group of its own, it does not get the terminal's signals, which the application may survive.
        command.stderr(Stdio::null()).process_group(0);
        Ok(Worker { child: command.spawn()?, stream })
    }
}

/// Tells builds apart without reading them: no file changes and keeps its change time.
fn build_of(executable: &Path) -> Option<String> {
    let file = fs::metadata(executable).ok()?;
    Some(format!("{} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

struct Worker {
    child: Child,
    stream: Arc<UnixStream>,
}

impl Worker {
    fn ask(&self, request: &str, deadline: Instant) -> io::Result<Answer> {
        let left = || Some(deadline.saturating_duration_since(Instant::now()).max(Duration::from_micros(1)));
        self.stream.set_write_timeout(left())?;
        wire::write_request(&*self.stream, request)?;
        self.stream.set_read_timeout(left())?;
        let mut line = String::new();
        BufReader::new((&*self.stream).take(MAX_BYTES as u64)).read_line(&mut line)?;
        let answer: Answer = serde_json::from_str(&line)?;
        (answer.code.is_some() || answer.fallback.is_some())
            .then_some(answer)
            .ok_or(ErrorKind::InvalidData.into())
    }

    /// A worker that has closed its socket is ending by itself, and its own status then stands.
    fn stop(&mut self) -> String {
        self.child.kill().ok();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Workers<'a> {
    compiler: &'a Compiler,
    /// For one request, from when a worker is free for it.
    time_limit: Duration,
    sockets: &'a Sockets,
    /// A place for each worker that is not busy. It is empty if that worker has yet to start.
    free: Mutex<Vec<Option<Worker>>>,
    freed: Condvar,
}

impl<'a> Workers<'a> {
    pub fn new(compiler: &'a Compiler, sockets: &'a Sockets, count: usize, time_limit: Duration) -> Self {
        let places = (0..count).map(|_| None).collect();
        Self { compiler, time_limit, sockets, free: Mutex::new(places), freed: Condvar::new() }
    }

    pub fn answer(&self, request: &str) -> Answer {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.freed.wait_while(free, |free| free.is_empty());
        let mut place = waited.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let answer = self.ask(&mut place, request, Instant::now() + self.time_limit);
        self.free.lock().unwrap_or_else(PoisonError::into_inner).push(place);
        self.freed.notify_one();
        answer
    }

    fn ask(&self, place: &mut Option<Worker>, request: &str, deadline: Instant) -> Answer {
        let abandoned = || Answer::without_code(Cause::Timeout, "the application ended before rogueopt had");
        let alive =
            place.take().and_then(|mut idle| matches!(idle.child.try_wait(), Ok(None)).then_some(idle));
        let mut worker = match alive.map_or_else(|| self.compiler.start(self.sockets), Ok) {
            Ok(worker) => worker,
            Err(_) if self.sockets.are_closed() => return abandoned(),
            Err(error) => {
                let reason = format!("cannot start {}: {error}", self.compiler.executable.display());
                return Answer::without_code(Cause::Missing, reason);
            }
        };
        match worker.ask(request, deadline) {
            Ok(answer) => {
                *place = Some(worker);
                answer
            }
            Err(_) if self.sockets.are_closed() => abandoned(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.timeout(),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Answer::without_code(Cause::Crashed, "rogueopt printed something that is no answer")
            }
            Err(_) => Answer::without_code(Cause::Crashed, format!("rogueopt crashed ({})", worker.stop())),
        }
    }

    fn timeout(&self) -> Answer {
        let seconds = self.time_limit.as_secs_f64();
        Answer::without_code(Cause::Timeout, format!("rogueopt took longer than the limit of {seconds} s"))
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_request_that_waits_for_a_worker_still_gets_its_turn() {
        let folder = tempfile::tempdir().unwrap();
        // The first worker never answers, and the next ends at once.
        let script = r#"mkdir "$0/taken" && exec sleep 1000; exit 3"#;
        let arguments = vec!["-c".into(), script.into(), folder.path().into()];
        let (limit, executable) = (Duration::from_secs(2), PathBuf::from("/bin/sh"));
        let compiler =
            Compiler { build: build_of(&executable), executable, ..Compiler::new(arguments, None, limit) };
        let sockets = Sockets::new();
        let workers = Workers::new(&compiler, &sockets, 1, limit);
        let causes = thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(|| workers.answer("").cause())).map(|thread| thread.join().unwrap())
        });
        assert!(
            causes.contains(&Some(Cause::Timeout)) && causes.contains(&Some(Cause::Crashed)),
            "{causes:?}"
        );
    }
}
