//! Writing results. A file is written whole or not at all, and a closed pipe is no error.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use super::input::is_standard;
use crate::error::{Error, Result};

/// Prints text. Its colours reach only a terminal, and not one with `NO_COLOR` set.
pub fn print(text: &str) -> Result<()> {
    to_standard_output(anstream::stdout().lock(), text.as_bytes())
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::new(error.to_string()))?;
    to_standard_output(io::stdout().lock(), format!("{json}\n").as_bytes())
}

/// Prints a line on standard error, where a failure has nowhere to be reported.
pub fn note(text: &str) {
    writeln!(anstream::stderr().lock(), "{text}").ok();
}

/// Writes text to a file without its colours, or prints it for `-`.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    if is_standard(path) {
        return print(text);
    }
    write_file(path, anstream::adapter::strip_str(text).to_string().as_bytes())
}

pub fn write_binary(path: &Path, bytes: &[u8]) -> Result<()> {
    if !is_standard(path) {
        write_file(path, bytes)
    } else if io::stdout().is_terminal() {
        Err(Error::new("machine code would garble the terminal").help("name a file with -o, or redirect it"))
    } else {
        to_standard_output(io::stdout().lock(), bytes)
    }
}

fn to_standard_output(mut out: impl Write, bytes: &[u8]) -> Result<()> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming would replace a device, a pipe or a link, not what lies behind it.
    if path.exists() && !path.is_file() {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Not the library's own private mode: the result is an ordinary file.
    let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    draft.as_file_mut().write_all(bytes)?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
