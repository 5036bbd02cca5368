//! The passes that a compilation can do without, by the names that `--without` and `compare --attribute` give them.

use crate::choice::{Choice, choice};

macro_rules! passes {
    ($($pass:ident $code:literal $name:literal $what:literal;)+) => {
        choice! {
            /// In the order in which `compare --attribute` turns them on.
            pub enum Pass { $($pass = $code $name),+ }
        }

        impl Pass {
            pub fn what(self) -> &'static str {
                match self {
                    $(Self::$pass => $what),+
                }
            }
        }
    };
}

passes! {
    EGraph 0 "e-graph" "equal values become one, constants and known bits are folded, and rewrites can apply";
    FlattenIfs 1 "flatten-ifs" "a short `if` of pure ops becomes selects";
    MergeLoads 2 "merge-loads" "neighbouring loads and varyings become one request";
    TrimResults 3 "trim-results" "a request leaves out the words that nothing reads";
    MergeStores 4 "merge-stores" "neighbouring scratch stores become one";
    FoldIndices 5 "fold-indices" "the constant part of an index moves into the operand";
    Reorder 6 "reorder" "ops move to where they free a register";
    Rematerialize 7 "rematerialize" "a value is computed again where keeping it would cost temps";
    Cse 8 "cse" "a value or a constant is computed once for all its users";
    LoopInvariants 9 "loop-invariants" "what does not change in a loop is computed before it";
    FewerMoves 10 "fewer-moves" "no needless move is left; only the coalescing of registers can be turned off";
    OverlapVectors 11 "overlap-vectors" "vectors share registers in part, which saves copies";
    Repeats 12 "repeats" "a run of outputs or copies is one repeated group";
    LightBranches 13 "light-branches" "an `if` or a loop has only the branches and masks that it needs";
    FewerFences 14 "fewer-fences" "a `ditr` has a fence before it only where its destination was in use";
    MergeEnding 15 "merge-ending" "the last group also ends the shader";
    ConstantRecipes 16 "constant-recipes" "a literal is made by an op on the bank's constants";
    PredicatedSelects 17 "predicated-selects" "selects on one condition share its test, as moves under p0";
    TestChains 18 "test-chains" "`&&` and `||` are tests under p0, with no Boolean in a register";
    Pack 19 "pack" "an op passes its result to its user over a bus; without this, no ops share a group";
    CoIssue 20 "co-issue" "independent ops share a group";
    HideLatency 21 "hide-latency" "other work goes after a complex op, and before a wait";
    OtherPlans 22 "other-plans" "-O2 tries other budgets of temps, and other prices";
    PackingOrders 23 "packing-orders" "-O2 packs each block in several orders";
    ExactSearch 24 "exact-search" "-O3 searches small regions exactly";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passes(u32);

impl Passes {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Pass::ALL.len()) - 1);

    pub fn has(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 == 1
    }

    pub fn without(self, pass: Pass) -> Self {
        Self(self.0 & !(1 << pass as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_each_pass() {
        let row = |pass: &Pass| format!("| `{pass}` | {} |\n", pass.what().replace('|', "\\|"));
        let table =
            format!("| Name | With it |\n|---|---|\n{}", Pass::ALL.iter().map(row).collect::<String>());
        crate::testing::assert_page_ends_with("docs/attribution.md", "## The passes\n\n", &table);
    }
}
