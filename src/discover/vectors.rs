//! The inputs on which terms are compared. They come from the rule checker, which steers them toward ties and edges.

use quickcheck::Gen;
use rustc_hash::FxHashMap;

use crate::egraph::check::{DEFAULT_SEED, Inputs, MODELS, Outcome, outcome};
use crate::egraph::{Rule, Term};
use crate::numerics::{Model, Op};

/// The search computes each term on this many inputs.
pub const LANES: usize = 32;
/// A term's value in each lane.
pub type Words = [u32; LANES];
/// A bit for each lane.
pub type Lanes = u32;

pub const MODEL: Model = MODELS[0];
/// A term that agrees in all lanes is then tried on this many inputs.
const POOL: usize = 256;
/// [`seems_exact`] draws this many inputs, of which some must meet the guards.
const DRAWS: usize = 1500;
const LEAST_MET: usize = 100;

/// Inputs that meet a rule's guards. The first [`LANES`] are those of the lanes.
pub struct Vectors(Vec<Vec<u64>>);

impl Vectors {
    /// `None` if too few inputs meet the guards.
    pub fn new(rule: &Rule) -> Option<Self> {
        let (mut source, mut random) = (Inputs::new(rule), Gen::from_size_and_seed(0, DEFAULT_SEED));
        let mut pool: Vec<_> = (0..POOL).map(|_| source.random(&mut random, MODEL).to_vec()).collect();
        pool.retain(|inputs| rule.guards.iter().all(|guard| guard.holds(inputs, MODEL)));
        // The lanes should take each path through the expression, the rare ones too.
        let (subterms, mut taken) = (rule.left.subterms(), FxHashMap::default());
        pool.sort_by_cached_key(|inputs| {
            let steps = subterms.iter().filter(|term| matches!(term, Term::Apply(..)));
            let path: Vec<bool> = steps.map(|term| term.eval(inputs, MODEL) == 0).collect();
            *taken.entry(path).and_modify(|times| *times += 1).or_insert(0)
        });
        (pool.len() >= LANES).then_some(Self(pool))
    }

    pub fn lane(&self, lane: usize) -> &[u64] {
        &self.0[lane]
    }

    pub fn words(&self, term: &Term) -> Words {
        std::array::from_fn(|lane| term.eval(&self.0[lane], MODEL) as u32)
    }

    pub fn confirm(&self, rule: &Rule) -> bool {
        self.0[LANES..].iter().all(|inputs| outcome(rule, inputs, MODEL) != Outcome::Differs)
    }
}

/// An op's result in one lane.
pub fn apply(op: Op, operands: &[&Words], lane: usize) -> u32 {
    let mut args = [0; 4];
    for at in 0..operands.len() {
        args[at] = u64::from(operands[at][lane]);
    }
    op.eval(&args[..operands.len()], MODEL) as u32
}

pub fn lanes_where(mut holds: impl FnMut(usize) -> bool) -> Lanes {
    (0..LANES).fold(0, |lanes, lane| lanes | Lanes::from(holds(lane)) << lane)
}

/// A short test, for choosing among many guesses at a rule.
pub fn seems_exact(rule: &Rule) -> bool {
    let (mut source, mut random, mut met) = (Inputs::new(rule), Gen::from_size_and_seed(0, DEFAULT_SEED), 0);
    for draw in 0..DRAWS {
        let model = MODELS[draw % MODELS.len()];
        match outcome(rule, source.random(&mut random, model), model) {
            Outcome::Differs => return false,
            Outcome::Holds => met += 1,
            Outcome::GuardFails => {}
        }
    }
    met >= LEAST_MET
}
