//! Runs an application as a child, so that whoever has started us can hardly tell.
//!
//! Every signal is caught here. One that a process has sent is passed on. One from the terminal is not, since the
//! application is in our process group and has had it too. In the end this process exits as the application did,
//! or dies of the same signal.
//!
//! Nothing tells a signal for our whole group from one for us alone, so the application gets that twice. In a group
//! of its own it would not, but it would then lose the terminal, and outlive a SIGKILL to ours.

use std::io;
use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use libc::{c_int, c_void, sigaction, siginfo_t};

/// The application's id, or 0 while there is none.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// The signals that have come, and those of them that are still to be passed on, as sets of [`bit`]s.
static SEEN: AtomicU64 = AtomicU64::new(0);
static OWED: AtomicU64 = AtomicU64::new(0);

/// Whether our caller has ignored SIGPIPE. Rust's runtime does so anyway, so a constructor looks before that starts.
static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = look_at_pipe;

extern "C" fn look_at_pipe() {
    let mut current = action(libc::SIG_DFL);
    // SAFETY: with no new action, the call only fills in the record.
    unsafe { libc::sigaction(libc::SIGPIPE, null(), &mut current) };
    PIPE_WAS_IGNORED.store(current.sa_sigaction == libc::SIG_IGN, SeqCst);
}

const SIGNALS: std::ops::RangeInclusive<c_int> = 1..=64;
const STOPS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// While this lives, no signal ends this process. There is one at a time.
pub struct Signals {
    previous: Vec<(c_int, sigaction)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    status: ExitStatus,
    seen: u64,
}

/// Sets a signal's action, and returns the one before. It fails for the few signals that cannot be caught.
fn replace_action(signal: c_int, action: &sigaction) -> Option<sigaction> {
    // SAFETY: all zeros is a valid action, and the only handlers that get here are `relay` and previous ones.
    unsafe {
        let mut previous = zeroed();
        (libc::sigaction(signal, action, &mut previous) == 0).then_some(previous)
    }
}

fn action(handler: libc::sighandler_t) -> sigaction {
    // SAFETY: all zeros is a valid action, which blocks no other signal.
    let blank: sigaction = unsafe { zeroed() };
    sigaction {
        sa_sigaction: handler,
        sa_flags: libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_NODEFER,
        ..blank
    }
}

/// Lets a signal do to this process what it does by default: stop it, or end it.
fn suffer(signal: c_int) {
    let previous = replace_action(signal, &action(libc::SIG_DFL));
    // SAFETY: the default action runs none of our code.
    unsafe { libc::raise(signal) };
    previous.map(|previous| replace_action(signal, &previous));
}

fn pass_on_what_is_owed() {
    let child @ 1.. = CHILD.load(SeqCst) else { return };
    let owed = OWED.swap(0, SeqCst);
    for signal in SIGNALS.filter(|&signal| owed & bit(signal) != 0) {
        // SAFETY: the call touches no memory. The child has not been reaped, so its id is still its own.
        unsafe { libc::kill(child, signal) };
    }
}

/// The handler. It may run on any thread at any time, so it uses only atomics and system calls.
extern "C" fn relay(signal: c_int, record: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel's record is valid, and has a sender where its code is not positive.
    let (errno, sender, us, is_session_leader) = unsafe {
        let sender = ((*record).si_code <= 0).then(|| (*record).si_pid());
        (*libc::__errno_location(), sender, libc::getpid(), libc::getsid(0) == libc::getpid())
    };
    SEEN.fetch_or(bit(signal), SeqCst);
    let is_owed = match sender {
        // A sender in another namespace has the id 0.
        Some(sender) => sender == 0 || sender != us && sender != CHILD.load(SeqCst),
        // A terminal that hangs up tells only the leader of its session.
        None => signal == libc::SIGHUP && is_session_leader,
    };
    if is_owed {
        OWED.fetch_or(bit(signal), SeqCst);
        pass_on_what_is_owed();
    }
    if STOPS.contains(&signal) || sender.is_none() && FAULTS.contains(&signal) {
        suffer(signal);
    }
    // SAFETY: this is the thread's own variable.
    unsafe { *libc::__errno_location() = errno };
}

impl Signals {
    pub fn catch() -> Self {
        SEEN.store(0, SeqCst);
        OWED.store(0, SeqCst);
        let relay = action(relay as *const () as libc::sighandler_t);
        Self {
            previous: SIGNALS.filter_map(|signal| Some((signal, replace_action(signal, &relay)?))).collect(),
        }
    }

    /// Starts the application with the signal settings that we were given, and waits for its end.
    pub fn supervise(&self, command: &mut Command) -> io::Result<Ending> {
        let was_ignored = |&(signal, previous): &(c_int, sigaction)| {
            let is_callers = signal != libc::SIGPIPE || PIPE_WAS_IGNORED.load(SeqCst);
            (previous.sa_sigaction == libc::SIG_IGN && is_callers).then_some(bit(signal))
        };
        let ignored: u64 = self.previous.iter().filter_map(was_ignored).sum();
        let restore = move || {
            for signal in SIGNALS {
                let handler = if ignored & bit(signal) != 0 { libc::SIG_IGN } else { libc::SIG_DFL };
                replace_action(signal, &action(handler));
            }
            Ok(())
        };
        // SAFETY: `restore` only makes system calls, which is safe between fork and exec.
        let mut child = unsafe { command.pre_exec(restore) }.spawn()?;
        CHILD.store(child.id().cast_signed(), SeqCst);
        pass_on_what_is_owed();
        // SAFETY: all zeros is an empty set and a valid record. The wait leaves the child to be reaped.
        unsafe {
            // What our caller has blocked, the application may unblock, so it is to be passed on too.
            let mut mask = zeroed();
            libc::pthread_sigmask(libc::SIG_SETMASK, &zeroed(), &mut mask);
            libc::waitid(libc::P_PID, child.id(), &mut zeroed(), libc::WEXITED | libc::WNOWAIT);
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
        }
        CHILD.store(0, SeqCst);
        Ok(Ending { status: child.wait()?, seen: SEEN.load(SeqCst) })
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for (signal, previous) in &self.previous {
            replace_action(*signal, previous);
        }
    }
}

impl Ending {
    /// Whether we got Ctrl-C's signal.
    pub fn was_interrupted(self) -> bool {
        self.seen & bit(libc::SIGINT) != 0
    }

    /// Whether we got a signal to quit, to hang up or to terminate.
    pub fn was_terminated(self) -> bool {
        self.seen & (bit(libc::SIGQUIT) | bit(libc::SIGHUP) | bit(libc::SIGTERM)) != 0
    }

    /// The status as a shell gives it.
    pub fn code(self) -> u8 {
        self.status.code().or(self.status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    /// Dies of the application's signal, or else returns its status.
    pub fn imitate(self) -> ExitCode {
        if let Some(signal) = self.status.signal() {
            // SAFETY: the call touches no memory. A core dump of ours would replace the application's.
            unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
            suffer(signal);
        }
        ExitCode::from(self.code())
    }
}
