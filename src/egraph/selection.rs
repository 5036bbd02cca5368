//! Selection rules, which say what machine code computes a term.
//!
//! They form a tree grammar, as in BURG. An `emit` rule covers a term with machine code. A variable of its left side
//! stands for a register, unless it names an operand *class*: then any member of that class may cover more of the
//! term, and lends the op a modifier or another unit. The rules never enter the e-graph. `tiles` matches them against
//! it once it is saturated, and `check` tries every combination of members that they allow.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::machine::Code;
use super::rule::{Guard, Name, Rule, Term};
use crate::error::Result;
use crate::numerics::{Op, Width};

/// A set of classes is a word with a bit for each.
const MAX_CLASSES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes<C> {
    Register,
    /// `?x:CLASS`.
    Class(C),
    /// `?x:0xff00`: a register that agrees with the value in these bits.
    Bits(u32),
}

/// One `(class …)` form, without the rules in it. Several may add to one class.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassForm {
    pub name: Name,
    pub has_register: bool,
    pub includes: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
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

/// A [`Selection`] with its classes numbered, and its rules indexed.
pub struct Grammar<'a> {
    pub rules: &'a [SelectionRule],
    /// By rule and variable.
    pub operands: Vec<SmallVec<[Takes<usize>; 4]>>,
    /// The classes that a plain register belongs to.
    with_register: u64,
    /// By the op at the root of the left side, if that is no variable.
    by_root: FxHashMap<(Goal, Option<Op>), SmallVec<[usize; 2]>>,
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
}

/// Extends each set by the sets of its members, until nothing is new.
fn close(sets: &mut [u64]) {
    for via in 0..sets.len() {
        let more = sets[via];
        sets.iter_mut().filter(|set| **set >> via & 1 == 1).for_each(|set| *set |= more);
    }
}

impl<'a> Grammar<'a> {
    /// Fails if a class is unknown, or needs itself.
    pub fn new(selection: &'a Selection) -> Result<Self> {
        let Selection { rules, classes } = selection;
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
        let (mut includes, mut with_register) = (vec![0_u64; names.len()], 0_u64);
        for form in classes {
            let class = number(&form.name)?;
            with_register |= u64::from(form.has_register) << class;
            for included in &form.includes {
                includes[class] |= 1_u64 << number(included)?;
            }
        }
        let mut needs = includes.clone();
        close(&mut includes);
        let holders = |class: usize| {
            let includes = &includes;
            (0..includes.len()).filter(move |&holder| holder == class || includes[holder] >> class & 1 == 1)
        };
        let direct = (0..names.len()).filter(|class| with_register >> class & 1 == 1);
        let with_register = direct.flat_map(holders).fold(0_u64, |set, class| set | 1 << class);

        let mut grammar = Self { rules, operands: Vec::new(), with_register, by_root: FxHashMap::default() };
        for (at, rule) in rules.iter().enumerate() {
            let class = rule.class.as_deref().and_then(|class| names.get_index_of(class));
            let mut operands = SmallVec::new();
            for takes in &rule.operands {
                operands.push(match takes {
                    Takes::Register => Takes::Register,
                    Takes::Bits(bits) => Takes::Bits(*bits),
                    Takes::Class(name) => Takes::Class(number(name)?),
                });
                if let (Some(class), Some(Takes::Class(needed))) = (class, operands.last()) {
                    needs[class] |= 1_u64 << *needed;
                }
            }
            grammar.operands.push(operands);
            let own = match rule.purpose {
                Purpose::Value => Some(Goal::Value),
                Purpose::P0(sense) => Some(Goal::P0(sense)),
                Purpose::Agree { .. } => Some(Goal::Agreement),
                Purpose::Fold => None,
            };
            for goal in class.into_iter().flat_map(holders).map(Goal::Member).chain(own) {
                grammar.by_root.entry((goal, rule.root())).or_default().push(at);
            }
        }
        close(&mut needs);
        // The last form is the likeliest to be the user's.
        let is_circular =
            |form: &&ClassForm| number(&form.name).is_ok_and(|class| needs[class] >> class & 1 == 1);
        match classes.iter().rfind(is_circular) {
            Some(ClassForm { name, .. }) => Err(name
                .error(format!("the class `{}` is among its own members or their operands", name.text))
                .help("a group has only so many modifiers and units, so no class can be recursive")),
            None => Ok(grammar),
        }
    }

    pub fn has_register(&self, class: usize) -> bool {
        self.with_register >> class & 1 == 1
    }

    /// The numbers of the rules for a goal whose left side has this op at its root, or else a variable.
    pub fn rooted_at(&self, goal: Goal, root: Option<Op>) -> &[usize] {
        self.by_root.get(&(goal, root)).map_or(&[], |rules| rules)
    }

    /// The numbers of all the rules for a goal.
    pub fn rules_for(&self, goal: Goal) -> Vec<usize> {
        let lists = self.by_root.iter().filter(|((its_goal, _), _)| *its_goal == goal);
        let mut numbers: Vec<usize> = lists.flat_map(|(_, rules)| rules).copied().collect();
        numbers.sort_unstable();
        numbers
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
