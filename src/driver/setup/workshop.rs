//! The folder that a setup works in, and the programs that it runs there.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::driver::failed_to;
use crate::error::{Error, Result};

/// How much of a failed program's output is shown.
const LAST_LINES: usize = 12;

pub struct Workshop<'a> {
    root: &'a Path,
    lock: File,
    log: File,
    pub say: &'a dyn Fn(&str),
}

impl<'a> Workshop<'a> {
    /// Waits until no other setup works in the folder.
    pub fn open(root: &'a Path, say: &'a dyn Fn(&str)) -> Result<Self> {
        fs::create_dir_all(root).map_err(failed_to("make the folder", root))?;
        let create = |name| {
            let path = root.join(name);
            let file = File::options().read(true).write(true).create(true).truncate(true).open(&path);
            file.map_err(failed_to("write", &path))
        };
        let lock = create("lock")?;
        // SAFETY: the descriptor is open, and the call touches no memory.
        let take = |flags| unsafe { libc::flock(lock.as_raw_fd(), flags) } == 0;
        if !take(libc::LOCK_EX | libc::LOCK_NB) {
            say("Waiting for another setup to finish");
            if !take(libc::LOCK_EX) {
                return Err(failed_to("lock", root)(io::Error::last_os_error()));
            }
        }
        Ok(Self { root, lock, log: create("setup.log")?, say })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Removes a folder, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        let removed = if path.exists() { fs::remove_dir_all(&path) } else { Ok(()) };
        removed.map_err(failed_to("remove", &path))
    }

    pub fn empty_folder(&self, name: &str) -> Result<PathBuf> {
        self.remove(name)?;
        let path = self.path(name);
        fs::create_dir(&path).map_err(failed_to("make the folder", &path))?;
        Ok(path)
    }

    /// A program that runs in the folder, and finds our own Python packages first.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // Mesa tries every python3.N on the PATH, and gives up at a shim of pyenv's that does not run.
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|folder| !folder.ends_with("shims"));
        let mut command = Command::new(program);
        command.current_dir(self.root).env("LC_ALL", "C.UTF-8");
        if let Ok(path) = env::join_paths([self.path("python/bin")].into_iter().chain(folders)) {
            command.env("PATH", path);
        }
        command
    }

    /// What a quick program prints, if it is there and succeeds.
    pub fn ask(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let output =
            self.command(program).args(arguments).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn run(&self, command: &mut Command) -> Result<()> {
        self.watch(command, |_| ())
    }

    /// Runs a program, with its output going to the log and to `each_line`.
    pub fn watch(&self, command: &mut Command, mut each_line: impl FnMut(&str)) -> Result<()> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut last_lines = Vec::new();
        let mut run = || {
            writeln!(&self.log, "$ {command:?}")?;
            let (output, input) = io::pipe()?;
            // With the lock as its input, a program that outlives us still keeps the next setup waiting.
            let spawned =
                command.stdin(self.lock.try_clone()?).stdout(input.try_clone()?).stderr(input).spawn();
            // The command holds the pipe's writing end, which would keep the output from ever ending.
            *command = Command::new(&program);
            let mut child = spawned?;
            for line in BufReader::new(output).split(b'\n') {
                let line = String::from_utf8_lossy(&line?).into_owned();
                writeln!(&self.log, "{line}")?;
                each_line(&line);
                last_lines.push(line);
            }
            child.wait()
        };
        let status = run().map_err(|error| Error::new(format!("cannot run {program}: {error}")))?;
        if status.success() {
            return Ok(());
        }
        let shown = last_lines[last_lines.len().saturating_sub(LAST_LINES)..].join("\n");
        let help = format!("{} has all that was printed", self.path("setup.log").display());
        Err(Error::new(format!("{program} failed ({status}):\n{}", shown.trim())).help(help))
    }
}
