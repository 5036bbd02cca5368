//! Room for the passes, which recurse over a shader's ifs and loops.
//!
//! Mesa nests an if for each case of a switch, so real shaders go deeper than an ordinary thread's stack allows.

use std::{panic, thread};

/// Enough for a shader of the greatest depth, in any build. Only the pages that are used take memory.
pub const BYTES: usize = 64 << 20;

/// Does the work on a thread with such a stack.
pub fn with_room<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| {
        let worker = thread::Builder::new().name("rogueopt".to_owned()).stack_size(BYTES);
        let worker = worker.spawn_scoped(scope, work).expect("the system has a thread to spare");
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
