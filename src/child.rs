//! Child processes that may hang.

use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

/// Starts a process that gets SIGTERM when this thread ends, so that a hung one does not outlive us.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    // SAFETY: the call is safe between fork and exec.
    #[cfg(target_os = "linux")]
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
            Ok(())
        })
    };
    command.spawn()
}

/// Never waits for longer, since a process that is stuck in the kernel cannot be ended.
pub fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
    child.try_wait()
}

/// Runs a command, and kills it at the limit. Gives its status if it ended by itself, and all that it has printed.
pub fn run(command: &mut Command, limit: Duration) -> io::Result<(Option<ExitStatus>, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let mut child = spawn(command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?))?;
    let status = wait(&mut child, limit)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok((status, String::from_utf8_lossy(&std::fs::read(log.path())?).into_owned()))
}
