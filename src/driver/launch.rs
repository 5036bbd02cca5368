//! Runs an application as a child, so that whoever has started us can hardly tell.
//!
//! Every signal is blocked here, and read in one loop. One that a process has sent is passed on. One from the
//! terminal is not, since the application is in our process group and has had it too. In the end this process
//! exits as the application did, or dies of the same signal.

use std::io;
use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use libc::{c_int, pid_t, sigset_t};

/// While this lives, signals are blocked in its thread and in the threads that start after it.
pub struct Signals {
    inherited_mask: sigset_t,
    inherited_child_handler: libc::sighandler_t,
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub status: ExitStatus,
    /// Whether we got Ctrl-C's signal.
    pub interrupted: bool,
    /// Whether we got a signal to quit, to hang up or to terminate.
    pub terminated: bool,
}

fn set_of(signals: &[c_int]) -> sigset_t {
    // SAFETY: all zeros is a valid set, and the calls write only to it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn all_signals() -> sigset_t {
    let mut set = set_of(&[]);
    // SAFETY: the call writes only to the set.
    unsafe { libc::sigfillset(&mut set) };
    set
}

/// Returns the mask that this thread had.
fn set_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut before = set_of(&[]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}

/// Lets a signal do to this process what it does by default: stop it, or end it.
fn suffer(signal: c_int) {
    // SAFETY: the default action runs none of our code.
    unsafe {
        let handler = libc::signal(signal, libc::SIG_DFL);
        let mask = set_mask(libc::SIG_UNBLOCK, &set_of(&[signal]));
        libc::raise(signal);
        set_mask(libc::SIG_SETMASK, &mask);
        libc::signal(signal, handler);
    }
}

/// Keeps a helper process from inheriting our mask.
pub fn unblock_signals_in(command: &mut Command) {
    // SAFETY: these calls are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            set_mask(libc::SIG_SETMASK, &set_of(&[]));
            Ok(())
        })
    };
}

impl Signals {
    /// Call this before any thread starts.
    pub fn block() -> Self {
        // SAFETY: the default action runs none of our code. If SIGCHLD were ignored, no child would leave a status.
        let inherited_child_handler = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        Self { inherited_mask: set_mask(libc::SIG_BLOCK, &all_signals()), inherited_child_handler }
    }

    /// Starts the application with the signal settings that we were given, and waits for its end.
    pub fn supervise(&self, command: &mut Command) -> io::Result<Ending> {
        let Self { inherited_mask, inherited_child_handler } = *self;
        // SAFETY: these calls are safe between fork and exec, and the handler is "default" or "ignore".
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGCHLD, inherited_child_handler);
                set_mask(libc::SIG_SETMASK, &inherited_mask);
                Ok(())
            })
        };
        let mut child = command.spawn()?;
        let (mut interrupted, mut terminated) = (false, false);
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(Ending { status, interrupted, terminated });
            }
            let signal = relay_next_signal(child.id() as pid_t);
            interrupted |= signal == libc::SIGINT;
            terminated |= [libc::SIGQUIT, libc::SIGHUP, libc::SIGTERM].contains(&signal);
        }
    }
}

fn relay_next_signal(child: pid_t) -> c_int {
    // SAFETY: all zeros is a valid record, and has a sender's id where a process has sent the signal. The child
    // has not been reaped, so its id is still its own.
    unsafe {
        let mut record: libc::siginfo_t = zeroed();
        let signal = libc::sigwaitinfo(&all_signals(), &mut record);
        let is_sent = record.si_code <= 0 && ![child, libc::getpid()].contains(&record.si_pid());
        // A terminal that hangs up tells only the leader of its session.
        let is_hangup = signal == libc::SIGHUP && record.si_code > 0 && libc::getsid(0) == libc::getpid();
        if signal > 0 && (is_sent || is_hangup) {
            libc::kill(child, signal);
        }
        if [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU].contains(&signal) {
            suffer(signal);
        }
        signal
    }
}

impl Drop for Signals {
    /// What is pending was meant for an application that has ended, and must not end us in another way.
    fn drop(&mut self) {
        // SAFETY: the set and the time are valid, and the record may be null.
        while unsafe { libc::sigtimedwait(&all_signals(), null_mut(), &zeroed()) } > 0 {}
        set_mask(libc::SIG_SETMASK, &self.inherited_mask);
    }
}

impl Ending {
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
