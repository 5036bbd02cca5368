//! Writing results. A file is written whole or not at all, and never over one that [`files`] knows.
//! A stream is added to, and a closed pipe is no error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::files::{self, Identity};
use super::input::is_standard;
use crate::error::{Error, Result};

const STANDARD_OUTPUT: &str = "/dev/stdout";

/// What a path leads to.
enum Target {
    StandardOutput,
    StandardError,
    /// A pipe, a device, or a file that the shell has opened, as `/dev/fd/3`.
    Stream,
    /// A regular file or none yet, by a path that does not end in a link.
    File(PathBuf),
}

impl Target {
    fn of(path: &Path) -> Self {
        /// As many as Linux follows.
        const MAX_LINKS: usize = 40;
        if is_standard(path) {
            return Self::StandardOutput;
        }
        // Links are followed one at a time, since `/dev/stdout` leads through a descriptor to a file like any other.
        let descriptors = Path::new("/dev/fd").canonicalize().ok();
        let mut path = Path::new(".").join(path);
        for _ in 0..MAX_LINKS {
            let folder = path.parent().unwrap_or(&path);
            if descriptors.is_some() && folder.canonicalize().ok() == descriptors {
                return match path.file_name().and_then(|number| number.to_str()) {
                    Some("1") => Self::StandardOutput,
                    Some("2") => Self::StandardError,
                    _ => Self::Stream,
                };
            }
            match path.read_link() {
                Ok(next) => path = folder.join(next),
                Err(_) if path.exists() && !path.is_file() => break,
                Err(_) => return Self::File(path),
            }
        }
        Self::Stream
    }
}

/// Whether the path is `-`, `/dev/stdout` or another name for the stream itself.
pub fn is_standard_output(path: &Path) -> bool {
    matches!(Target::of(path), Target::StandardOutput)
}

/// Refuses an output that would lose data. The writers do so too; call this to find out before long work.
pub fn check(path: &Path) -> Result<()> {
    let conflict = match Target::of(path) {
        Target::StandardOutput => {
            let conflict = files::conflict(Path::new(STANDARD_OUTPUT));
            return conflict.map_or(Ok(()), |why| Err(cannot_write("to standard output", why)));
        }
        Target::StandardError | Target::Stream => files::conflict(path),
        Target::File(_) => files::conflict(path).or_else(|| {
            let file = Identity::of(path)?;
            let streams = [(STANDARD_OUTPUT, "output"), ("/dev/stderr", "error")];
            let is_same = |stream: &str| Identity::of(Path::new(stream)).as_ref() == Some(&file);
            let (_, name) = streams.into_iter().find(|(stream, _)| is_same(stream))?;
            Some(format!("standard {name} goes there too"))
        }),
    };
    conflict.map_or(Ok(()), |why| Err(cannot_write(path.display(), why)))
}

fn cannot_write(place: impl Display, why: impl Display) -> Error {
    Error::new(format!("cannot write {place}: {why}"))
}

/// Prints text. Its colours reach only a terminal, and not one with `NO_COLOR` set.
pub fn print(text: &str) -> Result<()> {
    to_standard_output(anstream::stdout().lock(), text.as_bytes())
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    write_json(Path::new("-"), value)
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::new(error.to_string()))?;
    write(path, format!("{json}\n").as_bytes())
}

/// Prints a line on standard error, where a failure has nowhere to be reported.
pub fn note(text: &str) {
    writeln!(anstream::stderr().lock(), "{text}").ok();
}

/// Writes text to a file without its colours, or prints it for `-`.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    if is_standard_output(path) {
        return print(text);
    }
    write(path, anstream::adapter::strip_str(text).to_string().as_bytes())
}

pub fn write_binary(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard_output(path) && io::stdout().is_terminal() {
        let error = Error::new("machine code would garble the terminal");
        return Err(error.help("name a file with -o, or redirect it"));
    }
    write(path, bytes)
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    check(path)?;
    let outcome = match Target::of(path) {
        Target::StandardOutput => return to_standard_output(io::stdout().lock(), bytes),
        Target::StandardError => send(io::stderr().lock(), bytes),
        Target::Stream => File::options().append(true).open(path).and_then(|stream| send(stream, bytes)),
        Target::File(file) => replace(&file, bytes).map(|()| files::record_output(path)),
    };
    outcome.map_err(|error| cannot_write(path.display(), error))
}

fn to_standard_output(out: impl Write, bytes: &[u8]) -> Result<()> {
    check(Path::new("-"))?;
    send(out, bytes).map_err(|error| cannot_write("to standard output", error))
}

fn send(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Writes a draft beside the file, and renames it.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // Not the library's own private mode: the result is an ordinary file.
    let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(path) {
        // A rename asks only for the folder's permission, and so would replace a file that is write-protected.
        File::options().write(true).open(path)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, so others keep at most its group.
            let give = |owner| fchown(draft.as_file(), owner, Some(old.gid()));
            give(Some(old.uid())).or_else(|_| give(None)).ok();
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file_mut().write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
