//! What the shim sends. `driver/mesa/rogueopt_shim.c` is the other end, and describes the exchange.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::Gpu;
use super::kernel::Context;
use super::memory::Storage;
use crate::choice::{Choice, choice};
use crate::error::{Error, Result};

const VERSION: u8 = 1;

choice! {
    enum Kind {
        Open = 0 "open", Map = 1 "map", Unmap = 2 "unmap", Draw = 3 "draw", Transfer = 4 "transfer",
        Compute = 5 "compute", Copy = 6 "copy", Fill = 7 "fill",
    }
}

struct Message {
    kind: Kind,
    /// Tells the devices of one process apart.
    device: u64,
    address: u64,
    size: u64,
    /// An offset in the storage, an address to copy from, or a word to fill with.
    source: u64,
}

impl Message {
    fn read(mut from: impl Read) -> io::Result<Self> {
        let mut fields = [[0; 8]; 5];
        from.read_exact(fields.as_flattened_mut())?;
        let [kind, device, address, size, source] = fields.map(u64::from_ne_bytes);
        let kind = u32::try_from(kind).ok().and_then(Kind::from_code).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { kind, device, address, size, source })
    }
}

impl Gpu {
    /// Serves the shim of one process, until the connection ends.
    pub fn serve(&self, mut stream: &UnixStream) -> io::Result<()> {
        let storage = Storage::new(&receive_file(stream)?).inspect_err(|why| {
            self.tally().lose(&Error::new(format!("cannot map the application's buffers: {why}")));
        })?;
        stream.write_all(&[VERSION])?;
        // A device that is lost has no context.
        let mut contexts = HashMap::new();
        loop {
            let message = Message::read(stream)?;
            if message.kind == Kind::Open {
                contexts.insert(message.device, Context::new(storage.clone()));
            }
            let done = contexts.get_mut(&message.device).map(|context| self.obey(&message, context, stream));
            if let Some(Err(why)) = &done {
                if has_hung_up(stream) {
                    return Ok(());
                }
                self.tally().lose(why);
                contexts.remove(&message.device);
            }
            if matches!(message.kind, Kind::Compute | Kind::Copy | Kind::Fill) {
                stream.write_all(&[u8::from(matches!(done, Some(Ok(()))))])?;
            }
        }
    }

    fn obey(&self, message: &Message, context: &mut Context, stream: &UnixStream) -> Result<()> {
        let &Message { kind, address, size, source, .. } = message;
        let transferred = |done: Result<()>| {
            done.map(|()| self.tally().buffer_transfers += 1)
                .map_err(|why| Error::new(format!("a buffer's {kind}: {why}")))
        };
        match kind {
            Kind::Open => {}
            Kind::Map => context.memory.map(address, size, source)?,
            Kind::Unmap => context.memory.unmap(address),
            Kind::Compute => context.run(self, address, &|| has_hung_up(stream))?,
            Kind::Draw => self.tally().skip("draws and render passes"),
            Kind::Transfer => self.tally().skip("copies, blits and clears of images"),
            Kind::Copy => transferred(context.memory.copy(source, address, size))?,
            Kind::Fill => transferred(context.memory.fill(address, size, source as u32))?,
        }
        Ok(())
    }
}

fn receive_file(stream: &UnixStream) -> io::Result<File> {
    let mut version = [0];
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut room);
    recvmsg(stream, &mut [IoSliceMut::new(&mut version)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok(file.filter(|_| version == [VERSION]).ok_or(io::ErrorKind::InvalidData)?.into())
}

fn has_hung_up(stream: &UnixStream) -> bool {
    poll(&mut [PollFd::new(stream, PollFlags::RDHUP)], Some(&Timespec::default()))
        .is_ok_and(|ready| ready > 0)
}
