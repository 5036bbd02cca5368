//! Room for the passes, which recurse over a shader's ifs and loops.
//!
//! Mesa nests an if for each case of a switch, so real shaders go deeper than an ordinary thread's stack allows.

use std::cell::Cell;
use std::hint::black_box;
use std::{panic, thread};

/// Enough for a shader of the greatest depth, in any build. Only the pages that are used take memory.
const BYTES: usize = 64 << 20;

thread_local! {
    static IS_SMALL: Cell<bool> = const { Cell::new(false) };
}

/// Does the work on a thread with such a stack, or on this one if the system has none to give.
pub fn with_room<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let mut work = Some(work);
    let mut run = || work.take().expect("a thread that did not start has left the work")();
    // Where address space is limited, the stack must leave as much again for the heap.
    let has_space = black_box(&mut Vec::<u8>::new()).try_reserve_exact(2 * BYTES).is_ok();
    if has_space {
        let worker = thread::Builder::new().name("rogueopt".to_owned()).stack_size(BYTES);
        let outcome = thread::scope(|scope| worker.spawn_scoped(scope, &mut run).map(|worker| worker.join()));
        if let Ok(outcome) = outcome {
            return outcome.unwrap_or_else(|cause| panic::resume_unwind(cause));
        }
    }
    let was_small = IS_SMALL.replace(true);
    let result = run();
    IS_SMALL.set(was_small);
    result
}

/// Whether the work in hand has had to do without the room.
pub fn is_small() -> bool {
    IS_SMALL.get()
}

/// Gives the room to the threads that work in parallel. If a caller has made their pool already, it stays as it is.
pub fn start_pool() {
    let spawn =
        |worker: rayon::ThreadBuilder| thread::Builder::new().spawn(|| with_room(|| worker.run())).map(drop);
    rayon::ThreadPoolBuilder::new().spawn_handler(spawn).build_global().ok();
}
