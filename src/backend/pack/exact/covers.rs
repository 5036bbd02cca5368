//! Lists the ways to compute a region's results from its inputs, with the tiles of the e-graph.
//!
//! Each cover is built anew from a list of choices, which counts up as an odometer does.

use egg::Id;
use smallvec::SmallVec;

use super::groups::least_groups;
use super::{Exact, Exhausted, Fuel};
use crate::egraph::{Tile, class_of};
use crate::mir::{Op, Operand, VReg};

/// A word of a class, by its name in the tiles, that a register holds for the ops at these places.
#[derive(Clone, Copy)]
struct Holding {
    name: Operand,
    register: Operand,
    from: usize,
    until: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Stays as it is.
    Pinned,
    /// Keeps its place and its result, with any tile.
    Goal,
    /// Only tiles read its result, so it is made again only if they want it.
    Inner,
}

/// Which of a class's tiles a cover takes.
#[derive(Clone, Copy)]
struct Decision {
    taken: usize,
    options: usize,
}

/// Where an op of a cover stands, by the places of the region's ops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    place: usize,
    /// Or else it stands before the op that is there.
    replaces: bool,
}

pub struct Covers<'a> {
    exact: &'a Exact<'a>,
    region: &'a [Op],
    roles: Vec<Role>,
    holdings: Vec<Holding>,
    first_free: usize,
    /// Those that the next cover starts with. `None` at the end.
    choices: Option<Vec<Decision>>,
}

/// A cover in the making.
struct Attempt {
    ops: Vec<(Position, Op)>,
    holdings: Vec<Holding>,
    choices: Vec<Decision>,
    decisions: usize,
    /// The classes whose tiles are not complete yet.
    open: Vec<Id>,
    most_groups: usize,
}

impl<'a> Covers<'a> {
    pub fn new(exact: &'a Exact<'a>, region: &'a [Op], live_out: &[VReg], first_free: usize) -> Self {
        let writes = |vreg: VReg| move |op: &Op| op.defs().any(|it| it == vreg);
        let writer = |vreg, before: usize| region[..before].iter().rposition(writes(vreg));
        let overwriter = |vreg, from: usize| {
            region[from..].iter().position(writes(vreg)).map_or(region.len(), |it| from + it)
        };
        // For each op, the registers that it reads, with their names in its tile.
        let inputs = |op: &'a Op| {
            let name = move |at: usize| exact.tile_of(op).map(|tile| tile.ops[0].args[at]);
            let kept = op.defs().filter(|_| op.is_predicated()).map(|vreg| (vreg, None));
            op.args.iter().enumerate().filter_map(move |(at, arg)| Some((arg.vreg()?, name(at)))).chain(kept)
        };
        let own_name = |at: usize| exact.tile_of(&region[at]).map(|tile| tile.ops[0].results[0]);

        let mut roles: Vec<Role> =
            (0..region.len()).map(|at| own_name(at).map_or(Role::Pinned, |_| Role::Inner)).collect();
        let reads = region
            .iter()
            .enumerate()
            .flat_map(|(at, op)| inputs(op).map(move |(vreg, name)| (at, vreg, name)));
        let reads: Vec<_> = reads.chain(live_out.iter().map(|&vreg| (region.len(), vreg, None))).collect();
        for &(at, vreg, name) in &reads {
            if let Some(writer) =
                writer(vreg, at).filter(|&it| roles[it] == Role::Inner && own_name(it) != name)
            {
                roles[writer] = Role::Goal;
            }
        }
        let goals = (0..region.len()).filter(|&at| roles[at] == Role::Goal);
        let given = goals.filter_map(|at| Some((at + 1, region[at].results[0].vreg()?, own_name(at))));
        let holding = |(at, vreg, name): (usize, VReg, Option<Operand>)| {
            let writer = writer(vreg, at);
            let (from, until) = (writer.map_or(0, |it| it + 1), overwriter(vreg, at));
            let holding = Holding { name: name?, register: Operand::Virtual(vreg), from, until };
            writer.is_none_or(|it| roles[it] != Role::Inner).then_some(holding)
        };
        let holdings = reads.iter().copied().chain(given).filter_map(holding).collect();
        Self { exact, region, roles, holdings, first_free, choices: Some(Vec::new()) }
    }

    /// The next cover that might fit in this many groups.
    pub fn next(&mut self, most_groups: usize, fuel: &mut Fuel) -> Result<Option<Vec<Op>>, Exhausted> {
        while let Some(choices) = self.choices.take() {
            fuel.burn()?;
            let holdings = self.holdings.clone();
            let mut attempt =
                Attempt { ops: Vec::new(), holdings, choices, decisions: 0, open: Vec::new(), most_groups };
            let is_complete = self.build(&mut attempt).is_some();
            let Attempt { mut ops, mut choices, decisions, .. } = attempt;
            choices.truncate(decisions);
            if let Some(last) = choices.iter().rposition(|it| it.taken + 1 < it.options) {
                choices.truncate(last + 1);
                choices[last].taken += 1;
                self.choices = Some(choices);
            }
            if is_complete {
                ops.sort_by_key(|(position, _)| *position);
                return Ok(Some(ops.into_iter().map(|(_, op)| op).collect()));
            }
        }
        Ok(None)
    }

    fn build(&self, attempt: &mut Attempt) -> Option<()> {
        let with_role = |role| self.region.iter().enumerate().filter(move |&(at, _)| self.roles[at] == role);
        attempt.ops.extend(
            with_role(Role::Pinned).map(|(place, op)| (Position { place, replaces: true }, op.clone())),
        );
        for (at, goal) in with_role(Role::Goal) {
            let (op, _) = self.cover(Id::from(goal.value? as usize), at, goal.line, attempt)?;
            let is_held = |arg: &Operand| {
                attempt.holdings.iter().any(|it| it.register == *arg && (it.from..=it.until).contains(&at))
            };
            op.args.iter().all(|arg| arg.vreg().is_none() || is_held(arg)).then_some(())?;
            attempt
                .push(Position { place: at, replaces: true }, Op { results: goal.results.clone(), ..op })?;
        }
        Some(())
    }

    /// An op for the class, for a user at `place`, and the earliest place that it can have.
    fn cover(&self, class: Id, place: usize, line: u32, attempt: &mut Attempt) -> Option<(Op, usize)> {
        let is_plain = |tile: &&Tile| match &tile.ops[..] {
            [op] => {
                tile.base.is_none()
                    && !op.writes_p0()
                    && op.results.len() == 1
                    && op.as_virtual_copy().is_none()
            }
            _ => false,
        };
        (!attempt.open.contains(&class) && attempt.open.len() <= attempt.most_groups).then_some(())?;
        let tiles: SmallVec<[&Tile; 8]> =
            self.exact.candidates.tiles[usize::from(class)].iter().filter(is_plain).collect();
        let mut op = Op {
            value: Some(usize::from(class) as u32),
            line,
            ..tiles.get(attempt.decide(tiles.len()))?.ops[0].clone()
        };
        attempt.open.push(class);
        let (mut from, mut until) = (0, place);
        for arg in op.args.iter_mut().filter(|arg| arg.vreg().is_some()) {
            let known = attempt
                .holdings
                .iter()
                .filter(|it| it.name == *arg && it.from <= place)
                .max_by_key(|it| it.until);
            let holding = known.copied().or_else(|| self.make(*arg, place, line, attempt))?;
            (*arg, from, until) = (holding.register, from.max(holding.from), until.min(holding.until));
        }
        attempt.open.pop();
        // A goal's register must not be taken for the input that it held at another time.
        (from <= until && (until == place || !attempt.open.is_empty())).then_some((op, from))
    }

    /// Computes a word into a new register, as early as its operands allow.
    fn make(&self, name: Operand, place: usize, line: u32, attempt: &mut Attempt) -> Option<Holding> {
        let (op, from) = self.cover(class_of(name.vreg()?).0, place, line, attempt)?;
        let register =
            Operand::Virtual(VReg((self.first_free + attempt.holdings.len() - self.holdings.len()) as u32));
        attempt
            .push(Position { place: from, replaces: false }, Op { results: [register][..].into(), ..op })?;
        attempt.holdings.push(Holding { name, register, from, until: usize::MAX });
        attempt.holdings.last().copied()
    }
}

impl Attempt {
    fn decide(&mut self, options: usize) -> usize {
        self.decisions += 1;
        self.choices.resize(self.choices.len().max(self.decisions), Decision { taken: 0, options });
        self.choices[self.decisions - 1].taken
    }

    fn push(&mut self, position: Position, op: Op) -> Option<()> {
        self.ops.push((position, op));
        (least_groups(self.ops.iter().map(|it| &it.1)) <= self.most_groups).then_some(())
    }
}
