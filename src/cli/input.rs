//! A file that a command reads.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Diagnostic, files};
use crate::error::{Error, Result};
use crate::ir::Stage;
use crate::isa::{self, Group};
use crate::read;

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What the driver has made of a shader in GLSL or SPIR-V.
pub struct Request {
    /// That of its file.
    pub name: String,
    pub stage: Stage,
    pub text: String,
}

pub struct Input {
    /// What messages call it.
    pub name: String,
    /// Absent if it is no file.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
    /// What the bytes consist of, if they stand for GLSL or SPIR-V.
    pub requests: Vec<Request>,
    /// Where each line starts. Without it, every one of many errors would search the whole text.
    line_starts: OnceLock<Vec<usize>>,
}

impl Input {
    /// An input that is no file.
    pub fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, path: None, bytes, requests: Vec::new(), line_starts: OnceLock::new() }
    }

    /// Shaders that would share a name get their stages after it.
    pub fn of_requests(name: String, mut requests: Vec<Request>) -> Self {
        if matches!(&requests[..], [first, second] if first.name == second.name) {
            requests.iter_mut().for_each(|request| request.name += &format!(".{}", request.stage));
        }
        let bytes = requests.iter().flat_map(|request| request.text.bytes()).collect();
        Self { requests, ..Self::new(name, bytes) }
    }

    /// Reads a file, which no output may then replace.
    pub fn read(path: &Path) -> Result<Self> {
        let input = Self::read_unprotected(path)?;
        files::record_input(input.path.as_deref().unwrap_or(Path::new("/dev/stdin")), &input.name);
        Ok(input)
    }

    /// Reads a file that may be an earlier result of the same command.
    pub fn read_unprotected(path: &Path) -> Result<Self> {
        let name = if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if is_standard(path) { read_all(io::stdin(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
        Ok(Self { path: (!is_standard(path)).then(|| path.to_owned()), ..Self::new(name, bytes) })
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// Decodes the input as machine code.
    pub fn groups(&self) -> Result<Vec<Group>, Diagnostic> {
        isa::decode(&self.bytes).map_err(|error| {
            let help = "this file is text; `rogueopt compile` and `rogueopt asm` make binaries of text";
            self.locate(if self.is_text() && !self.bytes.is_empty() { error.help(help) } else { error })
        })
    }

    /// Machine code is full of zeros, and pads with a byte that UTF-8 never has.
    pub fn is_text(&self) -> bool {
        !self.bytes.contains(&0) && !self.bytes.contains(&0xff)
    }

    /// Ties an error to this input, unless it is about another file.
    pub fn locate(&self, error: Error) -> Diagnostic {
        match error.file {
            Some(_) => error.into(),
            // The line would be one of a request, which the user has not seen.
            None if !self.requests.is_empty() => Error { span: None, ..error }.in_file(&self.name).into(),
            None => Diagnostic::new(error.in_file(&self.name), |index| self.line(index)),
        }
    }

    /// By its place from 0.
    pub fn line(&self, index: usize) -> Option<String> {
        let starts = self.line_starts.get_or_init(|| {
            let ends = self.bytes.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
            std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect()
        });
        let end = starts.get(index + 1).copied().unwrap_or(self.bytes.len());
        String::from_utf8_lossy(&self.bytes[*starts.get(index)?..end]).lines().next().map(str::to_owned)
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

fn read_all(source: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    const MAX_BYTES: u64 = read::MAX_BYTES as u64;
    let mut bytes = Vec::new();
    if known_size > MAX_BYTES || source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("an input may hold {} MiB at most", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}
