//! Selection rules, which say what machine code computes a term.
//!
//! They form a tree grammar, as in BURG. An `emit` rule covers a term with machine code. A variable of its left side
//! stands for a register, unless it names an operand *class*: then any member of that class may cover more of the
//! term, and lends the op a modifier or another unit. The rules never enter the e-graph. `tiles` matches them against
//! it once it is saturated, and `check` tries every combination of members that they allow.
//!
//! The left side of a *chain rule* is only a variable of a class, so the rule builds on any member of that class.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::machine::Code;
use super::rule::{Guard, Name, Rule, Term};
use crate::error::Result;
use crate::numerics::{Op, Width};

/// A set of classes is a word with a bit for each.
const MAX_CLASSES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelectionRule {
    pub name: Name,
    /// The class that it is a member of.
    pub class: Option<Arc<str>>,
    pub variables: Vec<(String, Width)>,
    /// What each variable stands for.
    pub operands: Vec<Takes<Name>>,
    pub left: Term,
    pub code: Code,
    pub guards: Vec<Guard>,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// `emit`: the code puts the left side in a register.
    Value,
    /// `emit` with `p0` or `!p0`: the code sets p0 where the left side is not zero, or else where it is.
    P0(bool),
    /// `fold`: the code is only an operand for other rules.
    Fold,
    /// `agree`: the variable equals the left side in these bits.
    Agree { variable: usize, bits: Term },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Takes<C> {
    Register,
    /// `?x:CLASS`.
    Class(C),
    /// `?x:0xff00`: a register that agrees with the value in these bits.
    Bits(u32),
}

/// One `(class …)` form, without the rules in it. Several may add to one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassForm {
    pub name: Name,
    pub has_register: bool,
    pub includes: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SelectionRules {
    pub rules: Vec<SelectionRule>,
    pub classes: Vec<ClassForm>,
}

/// What a rule may be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    Value,
    P0(bool),
    Member(usize),
    Agreement,
}

impl Goal {
    /// In a set of goals, whose low word is a set of classes.
    fn bit(self) -> u128 {
        1 << match self {
            Self::Member(class) => class,
            Self::Value => MAX_CLASSES,
            Self::Agreement => MAX_CLASSES + 1,
            Self::P0(sense) => MAX_CLASSES + 2 + usize::from(sense),
        }
    }
}

/// What a left side may match at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Op(Op),
    /// A word that is a constant, as a whole.
    Constant,
    /// Any other word, as a whole.
    Word,
}

/// The rules that have one root.
#[derive(Default)]
struct Rooted {
    rules: SmallVec<[usize; 2]>,
    /// The classes that they are members of, and those that reach one of these through chain rules.
    classes: u64,
}

/// A [`SelectionRules`] with its classes numbered, and its rules indexed.
pub struct Grammar<'a> {
    pub rules: &'a [SelectionRule],
    /// By rule and variable.
    pub operands: Vec<SmallVec<[Takes<usize>; 4]>>,
    /// The classes that a plain register belongs to.
    with_register: u64,
    /// Those that reach one of these through chain rules, and so have members that cover nothing.
    above_register: u64,
    /// By rule, the goals that it meets.
    goals: Vec<u128>,
    by_root: FxHashMap<Root, Rooted>,
}

impl SelectionRule {
    /// An equation under this rule's name.
    pub fn equation(
        &self,
        variables: Vec<(String, Width)>,
        [left, right]: [Term; 2],
        guards: Vec<Guard>,
    ) -> Rule {
        let Name { text: name, file, span } = self.name.clone();
        Rule { name, file, span, required: false, variables, left, right, guards }
    }

    pub fn root(&self) -> Option<Op> {
        if let Term::Apply(op, _) = self.left { Some(op) } else { None }
    }

    fn roots(&self) -> impl Iterator<Item = Root> {
        let is_guarded = self.guards.iter().any(|guard| guard.needs_constant(&self.left));
        let takes_any_word = matches!(self.left, Term::Variable(_)) && !is_guarded;
        std::iter::once(self.root().map_or(Root::Constant, Root::Op))
            .chain(takes_any_word.then_some(Root::Word))
    }
}

/// Extends each set by the sets of its members, until nothing is new.
fn close(sets: &mut [u64]) {
    for via in 0..sets.len() {
        let more = sets[via];
        sets.iter_mut().filter(|set| **set >> via & 1 == 1).for_each(|set| *set |= more);
    }
}

/// The union of the sets of a set's members.
fn image(sets: &[u64], set: u64) -> u64 {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).fold(0, |union, rest| union | sets[rest.trailing_zeros() as usize])
}

impl<'a> Grammar<'a> {
    /// Fails if a class is unknown, or needs itself.
    pub fn new(selection: &'a SelectionRules) -> Result<Self> {
        let SelectionRules { rules, classes } = selection;
        let mut names = IndexSet::<&str, FxBuildHasher>::default();
        for ClassForm { name, .. } in classes {
            if names.insert_full(&name.text).0 == MAX_CLASSES {
                return Err(name.error(format!("there are more than {MAX_CLASSES} classes")));
            }
        }
        let number = |name: &Name| {
            names.get_index_of(&*name.text).ok_or_else(|| {
                let known: Vec<&str> = names.iter().copied().collect();
                name.error(format!("unknown class `{}`", name.text))
                    .help(format!("the classes are {}", known.join(", ")))
            })
        };
        // By class: those that have its members, itself among them, and those that its own members are made of.
        let mut holders: Vec<u64> = (0..names.len()).map(|class| 1 << class).collect();
        let (mut needs, mut with_register) = (vec![0_u64; names.len()], 0_u64);
        for form in classes {
            let class = number(&form.name)?;
            with_register |= u64::from(form.has_register) << class;
            for included in &form.includes {
                holders[number(included)?] |= 1_u64 << class;
                needs[class] |= 1_u64 << number(included)?;
            }
        }
        close(&mut holders);

        let (mut operands, mut goals) = (Vec::with_capacity(rules.len()), Vec::with_capacity(rules.len()));
        let mut by_root = FxHashMap::<Root, Rooted>::with_capacity_and_hasher(rules.len(), FxBuildHasher);
        // By class, those that a chain rule leads to.
        let mut chained = vec![0_u64; names.len()];
        for (at, rule) in rules.iter().enumerate() {
            let class = rule.class.as_deref().and_then(|class| names.get_index_of(class));
            let mut numbered = SmallVec::new();
            for takes in &rule.operands {
                numbered.push(match takes {
                    Takes::Register => Takes::Register,
                    Takes::Bits(bits) => Takes::Bits(*bits),
                    Takes::Class(name) => Takes::Class(number(name)?),
                });
                if let (Some(class), Some(Takes::Class(needed))) = (class, numbered.last()) {
                    needs[class] |= 1_u64 << *needed;
                }
            }
            let mut member_of = class.map_or(0, |class| holders[class]);
            let own = match rule.purpose {
                Purpose::Value => Goal::Value.bit(),
                Purpose::P0(sense) => Goal::P0(sense).bit(),
                Purpose::Agree { .. } => Goal::Agreement.bit(),
                Purpose::Fold => 0,
            };
            goals.push(own | u128::from(member_of));
            if let (Term::Variable(_), &[Takes::Class(base)]) = (&rule.left, &numbered[..]) {
                chained[base] |= std::mem::take(&mut member_of);
            }
            for root in rule.roots() {
                let rooted = by_root.entry(root).or_default();
                rooted.rules.push(at);
                rooted.classes |= member_of;
            }
            operands.push(numbered);
        }
        close(&mut chained);
        by_root.values_mut().for_each(|rooted| rooted.classes |= image(&chained, rooted.classes));
        let with_register = image(&holders, with_register);
        let above_register = image(&chained, with_register);

        close(&mut needs);
        // The last form is the likeliest to be the user's.
        let is_circular =
            |form: &&ClassForm| number(&form.name).is_ok_and(|class| needs[class] >> class & 1 == 1);
        match classes.iter().rfind(is_circular) {
            Some(ClassForm { name, .. }) => Err(name
                .error(format!("the class `{}` is among its own members or their operands", name.text))
                .help("a group has only so many modifiers and units, so no class can be recursive")),
            None => Ok(Self { rules, operands, with_register, above_register, goals, by_root }),
        }
    }

    pub fn has_register(&self, class: usize) -> bool {
        self.with_register >> class & 1 == 1
    }

    /// The classes with a member that takes any register, and adds to it.
    pub fn classes_above_register(&self) -> u64 {
        self.above_register
    }

    /// The classes that may have a member with this root.
    pub fn classes_at(&self, root: Root) -> u64 {
        self.by_root.get(&root).map_or(0, |rooted| rooted.classes)
    }

    /// The numbers of the rules for a goal that may match at this root.
    pub fn rooted_at(&self, goal: Goal, root: Root) -> impl Iterator<Item = usize> {
        let (rules, bit) = (self.by_root.get(&root).map_or(&[][..], |rooted| &rooted.rules), goal.bit());
        rules.iter().copied().filter(move |&rule| self.goals[rule] & bit != 0)
    }

    /// The numbers of all the rules for a goal.
    pub fn rules_for(&self, goal: Goal) -> Vec<usize> {
        (0..self.rules.len()).filter(|&rule| self.goals[rule] & goal.bit() != 0).collect()
    }
}

impl fmt::Display for SelectionRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let annotated = |((name, width), takes): (&(String, Width), &Takes<Name>)| match takes {
            Takes::Register => (name.clone(), *width),
            Takes::Class(class) => (format!("{name}:{}", class.text), *width),
            Takes::Bits(bits) => (format!("{name}:{bits:#x}"), *width),
        };
        let left =
            self.left.text(&self.variables.iter().zip(&self.operands).map(annotated).collect::<Vec<_>>());
        let (name, code) = (&self.name.text, self.code.text(&self.variables));
        let mut text = match &self.purpose {
            Purpose::Value => format!("(emit {name} {left} {code}"),
            Purpose::P0(sense) => format!("(emit {name} {left} ({}p0 {code})", if *sense { "" } else { "!" }),
            Purpose::Fold => format!("(fold {name} {left} {code}"),
            Purpose::Agree { bits, .. } => {
                format!("(agree {name} {left} {code} {}", bits.text(&self.variables))
            }
        };
        self.guards.iter().for_each(|guard| text += &format!(" {}", guard.text(&self.variables)));
        match &self.class {
            Some(class) => write!(f, "(class {class} {text}))"),
            None => write!(f, "{text})"),
        }
    }
}
