//! Machine ops on virtual registers, in structured control flow: their types, their analyses, and which of them
//! fit one group.

mod alternatives;
mod dead;
mod demand;
mod dependence;
mod fit;
mod fitter;
mod lists;
mod liveness;
mod op;
mod print;
mod program;
mod route;
mod stand_ins;
mod template;
mod whole;

pub use alternatives::Alternatives;
pub use dead::drop_dead_ops;
pub use dependence::{Dependences, Link};
pub use fit::fit;
pub use fitter::{Fitter, LOW_NUMBERS};
pub use lists::Lists;
pub use liveness::{LiveSet, Liveness, Ranges, live_out};
pub use op::{Access, Extent, Kind, Op, Operand, Sign, VReg, ValueNumber};
pub use program::{Block, Bundle, Flow, Packed, Program, Split};
pub use route::commuted;
pub use template::{Binding, Template};
pub use whole::Whole;
