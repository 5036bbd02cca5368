//! What passes over a socket. `mesa/rogueopt.c` is the other end, and describes the exchange.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::answer::Code;
use crate::ir::Upload;
use crate::read::MAX_BYTES;
use crate::report::Hoisting;

const REPLY_VERSION: u32 = 2;
/// Stands for the descriptor of an upload that has none.
const LITERALS: u32 = u32::MAX;

/// Where the hook sends a request's size, the shim sends this, and then talks to the virtual GPU.
pub const SHIM_MARK: u32 = u32::MAX;

pub fn read_size(mut from: impl Read) -> io::Result<u32> {
    let mut size = [0; 4];
    from.read_exact(&mut size)?;
    Ok(u32::from_ne_bytes(size))
}

pub fn read_request(mut from: impl Read) -> io::Result<String> {
    read_text(read_size(&mut from)?, from)
}

pub fn read_text(size: u32, mut from: impl Read) -> io::Result<String> {
    let size = size as usize;
    if size > MAX_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = vec![0; size];
    from.read_exact(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn write_request(mut to: impl Write, text: &str) -> io::Result<()> {
    to.write_all(&u32::try_from(text.len()).map_err(io::Error::other)?.to_ne_bytes())?;
    to.write_all(text.as_bytes())
}

/// The hook's `struct reply`, and then the code. Without code, the driver keeps PCO's.
pub fn reply(code: Option<&Code>) -> Vec<u8> {
    let figures = code.map_or([0; 7], |code| {
        let census = code.figures.census;
        [
            code.binary.len() as u32,
            code.figures.temps.unwrap_or(0),
            code.vertex_inputs,
            code.spill_bytes.div_ceil(4),
            census.main_groups,
            census.bitwise_groups,
            census.control_groups,
        ]
    });
    let hoisted = hoisted(code.and_then(|code| code.hoisting.as_ref()));
    let header = [REPLY_VERSION].into_iter().chain(figures).chain(hoisted).flat_map(u32::to_ne_bytes);
    header.chain(code.into_iter().flat_map(|code| code.binary.iter().copied())).collect()
}

/// The hook's `struct rogueopt_hoisted`.
fn hoisted(hoisting: Option<&Hoisting>) -> Vec<u32> {
    let (mut counts, mut uploads, mut literals) = ([0; 4], Vec::new(), Vec::new());
    if let Some(hoisting) = hoisting.filter(|hoisting| hoisting.shared_registers > hoisting.free_shared) {
        let launch = hoisting.preamble.map(|preamble| (preamble.offset, preamble.figures.temps.unwrap_or(0)));
        let (offset, temps) = launch.unwrap_or_default();
        counts = [hoisting.shared_registers.into(), offset, temps, hoisting.uploads.len() as u32];
        for upload in &hoisting.uploads {
            uploads.extend([upload.registers().start, upload.registers().len() as u32]);
            match upload {
                Upload::Buffer { descriptor, offset, .. } => {
                    uploads.extend([u32::from(*descriptor), *offset])
                }
                Upload::Literals { values, .. } => {
                    uploads.extend([LITERALS, 0]);
                    literals.clone_from(values);
                }
            }
        }
    }
    uploads.resize(4 * Upload::MOST, 0);
    literals.resize(Upload::MOST_LITERALS, 0);
    [&counts[..], &uploads, &literals].concat()
}

/// The open sockets of a session. Closing them wakes every thread that waits on one.
pub struct Sockets(Mutex<Option<Vec<Weak<UnixStream>>>>);

impl Sockets {
    pub fn new() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }

    /// Fails once the sockets have been closed.
    pub fn add(&self, stream: UnixStream) -> io::Result<Arc<UnixStream>> {
        let mut sockets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let open = sockets.as_mut().ok_or(io::ErrorKind::ConnectionAborted)?;
        let stream = Arc::new(stream);
        open.retain(|socket| socket.strong_count() > 0);
        open.push(Arc::downgrade(&stream));
        Ok(stream)
    }

    pub fn close(&self) {
        let open = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        for socket in open.iter().flatten().filter_map(Weak::upgrade) {
            socket.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn are_closed(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}
