//! Answers the hook for as long as an application runs, and keeps a record of each shader.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::answer::{Answer, Cause, Code};
use super::backlog::Backlog;
use super::report::Record;
use super::wire::{self, Sockets};
use super::workers::Workers;
use super::{Cache, Compiler, Selection, digest_of};
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Label};
use crate::read::Request;

/// How much longer than the compiler's limit the hook waits. It gives up by itself if no worker has been free for that
/// long, or if this process is stuck.
const GRACE: Duration = Duration::from_secs(5);

pub struct Session<'a> {
    pub compiler: &'a Compiler,
    pub cache: Option<&'a Cache>,
    pub selection: &'a Selection,
    /// Gets the name and the text of each distinct request.
    pub capture: &'a (dyn Fn(&str, &str) + Sync),
    /// Gets the shim's jobs.
    pub gpu: Option<&'a Gpu>,
}

struct Server<'a> {
    session: &'a Session<'a>,
    /// Any user can connect to an abstract socket, but only the application has this in its environment.
    key: String,
    sockets: &'a Sockets,
    workers: Workers<'a>,
    backlog: Option<Backlog<'a>>,
    /// By the digest of the request. Threads that send the same one share an answer.
    shaders: Mutex<HashMap<String, Arc<Shader>>>,
}

#[derive(Default)]
struct Shader {
    outcome: OnceLock<(Answer, Record)>,
    offered: AtomicU32,
    taken: AtomicU32,
}

impl Session<'_> {
    /// Serves while `application` runs. That gets the variables through which the hook finds this session.
    pub fn serve<T>(&self, application: impl FnOnce(&[(&str, String)]) -> T) -> Result<(T, Vec<Record>)> {
        let failed = |error| Error::new(format!("cannot open a socket for the driver: {error}"));
        let (name, key) =
            (format!("rogueopt-{}", random_word().map_err(failed)?), random_word().map_err(failed)?);
        let address = SocketAddr::from_abstract_name(&name).map_err(failed)?;
        let listener = UnixListener::bind_addr(&address).map_err(failed)?;
        let environment = [
            ("ROGUEOPT_SOCKET", name),
            ("ROGUEOPT_KEY", key.clone()),
            ("ROGUEOPT_WAIT_MS", (self.compiler.time_limit + GRACE).as_millis().to_string()),
            ("ROGUEOPT_INTERNAL", self.selection.internal.to_string()),
        ];
        let sockets = Sockets::new();
        let processors = thread::available_parallelism().map_or(1, usize::from);
        let workers = Workers::new(self.compiler, &sockets, processors, self.compiler.time_limit);
        let (backlog, background) =
            self.cache.map(|cache| Backlog::new(cache, self.compiler, &sockets)).unzip();
        let server =
            Server { session: self, key, sockets: &sockets, workers, backlog, shaders: Mutex::default() };
        let result = thread::scope(|scope| {
            background.map(|work| scope.spawn(work));
            scope.spawn(|| {
                while !sockets.are_closed() {
                    let server = &server;
                    let started =
                        listener.accept().and_then(|(stream, _)| sockets.add(stream)).and_then(|stream| {
                            thread::Builder::new().spawn_scoped(scope, move || server.converse(&stream))
                        });
                    // Descriptors or threads have run out, and finished requests will free some.
                    if started.is_err() && !sockets.are_closed() {
                        thread::sleep(Duration::from_millis(10));
                    }
                }
            });
            let result = application(&environment);
            sockets.close();
            server.backlog.iter().for_each(Backlog::close);
            // SAFETY: the descriptor is open. The call ends the wait in `accept`.
            unsafe { libc::shutdown(listener.as_raw_fd(), libc::SHUT_RDWR) };
            result
        });
        if let Some(cache) = self.cache {
            cache.trim();
        }
        let shaders = server.shaders.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut records: Vec<Record> = shaders.values().filter_map(|shader| shader.record()).collect();
        records.sort_by(|first, second| first.name.cmp(&second.name));
        Ok((result, records))
    }
}

fn random_word() -> io::Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

impl Server<'_> {
    fn converse(&self, mut stream: &UnixStream) -> io::Result<()> {
        let mut key = vec![0; self.key.len()];
        stream.set_read_timeout(Some(self.session.compiler.time_limit + GRACE))?;
        stream.read_exact(&mut key)?;
        if key != self.key.as_bytes() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let size = wire::read_size(stream)?;
        if let (wire::SHIM_MARK, Some(gpu)) = (size, self.session.gpu) {
            stream.set_read_timeout(None)?;
            return gpu.serve(stream);
        }
        let mut text = wire::read_text(size, stream)?;
        // PCO prints in colour if the application's output is a terminal.
        if text.contains('\x1b') {
            text = anstream::adapter::strip_str(&text).to_string();
        }
        let digest = digest_of([&text]);
        let shader = {
            let mut shaders = self.shaders.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(shaders.entry(digest.clone()).or_default())
        };
        shader.offered.fetch_add(1, Ordering::Relaxed);
        let (answer, _) = shader.outcome.get_or_init(|| self.decide(&text, &digest));
        stream.write_all(&wire::reply(answer.accepted()))?;
        stream.set_read_timeout(None)?;
        stream.read_exact(&mut [0])?;
        shader.taken.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn decide(&self, text: &str, digest: &str) -> (Answer, Record) {
        let (start, session) = (Instant::now(), self.session);
        let request = Request::read(text);
        let name =
            request.as_ref().map_or(format!("unreadable-{}", &digest[..8]), |request| request.name.clone());
        (session.capture)(&name, text);
        let excluded =
            session.selection.excludes(&name).map(|why| Answer::without_code(Cause::NotSelected, why));
        let cached = excluded.is_none().then(|| self.recall(text)).flatten();
        let is_cached = cached.is_some();
        let answer = excluded.or(cached).unwrap_or_else(|| self.compile(text));
        if let (Some(gpu), Ok(request)) = (session.gpu, &request) {
            let (ours, preamble) = answer.accepted().map(Code::parts).unzip();
            for code in ours.into_iter().chain(request.mesa.as_ref().map(|mesa| &mesa.binary[..])) {
                gpu.label(code, Label { name: name.clone(), spill_info: request.context.spill_info });
            }
            if let Some(code) = preamble.filter(|code| !code.is_empty()) {
                gpu.label(code, Label { name: format!("the preamble of {name}"), spill_info: None });
            }
        }
        let record = Record::new(name, request.ok().as_ref(), &answer, is_cached, start.elapsed());
        (answer, record)
    }

    fn recall(&self, request: &str) -> Option<Answer> {
        self.session.cache?.get(request).or_else(|| self.backlog.as_ref()?.resume(request))
    }

    fn compile(&self, request: &str) -> Answer {
        let answer = self.workers.answer(request);
        let Some((cache, backlog)) = self.session.cache.zip(self.backlog.as_ref()) else { return answer };
        if answer.is_repeatable() {
            cache.put(request, &answer);
        } else if answer.cause() == Some(Cause::Timeout) && !self.sockets.are_closed() {
            backlog.add(request, &answer);
        }
        answer
    }
}

impl Shader {
    fn record(&self) -> Option<Record> {
        let (_, record) = self.outcome.get()?;
        Some(record.clone().used(self.offered.load(Ordering::Relaxed), self.taken.load(Ordering::Relaxed)))
    }
}
