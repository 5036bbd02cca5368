//! Branches of the Rogue IR, against a walk of the flow graph itself.

use quickcheck::Gen;

use super::rogue::storing;
use super::{assert_refused, assert_round_trip, first, results};
use crate::egraph::check::Draw;
use crate::testing::{fuzz_seeds, shader};

/// Each block adds its number to a hash of the path, and shifts the top bit out of a word. It goes to its
/// first successor if that bit was set. The second lies further on, so that every walk ends.
pub struct Graph(Vec<[usize; 2]>);

impl Graph {
    pub fn random(random: &mut Gen) -> Self {
        let blocks = 1 + random.below(9);
        let successors = |block: usize| {
            let reach = random.pick(&[1, 2, blocks]).min(blocks - block);
            [random.below(blocks + 1), block + 1 + random.below(reach)]
        };
        Self((0..blocks).map(successors).collect())
    }

    /// The word comes from the register `bits`, and the hash goes to `r0`.
    pub fn text(&self, bits: &str) -> String {
        let block = |(number, [taken, other]): (usize, &[usize; 2])| {
            format!(
                "b{number}:\nadd64 r0, _, _, r0, sc0, r0, _, _\nadd64 r0, _, _, r0, sc0, {number}, _, _\n\
                 tst.gez.s32 ftt, p0, r4, _\nadd64 r4, _, _, r4, sc0, r4, _, _\nif(!p0) br b{taken}\nbr b{other}\n"
            )
        };
        let blocks: String = self.0.iter().enumerate().map(block).collect();
        storing(&format!("mov r4, {bits}\n{blocks}b{}:", self.0.len()))
    }

    fn walk(&self, mut bits: u32) -> u32 {
        let (mut block, mut hash) = (0, 0_u32);
        while let Some(successors) = self.0.get(block) {
            hash = (hash << 1).wrapping_add(block as u32);
            (block, bits) = (successors[usize::from(bits >> 31 == 0)], bits << 1);
        }
        hash
    }

    /// Whether the graph shrinks to one block when each block with one predecessor is merged into it.
    fn is_reducible(&self) -> bool {
        let (mut edges, mut waiting) = (Vec::new(), vec![0]);
        while let Some(from) = waiting.pop() {
            for &to in self.0.get(from).into_iter().flatten() {
                if !edges.contains(&(from, to)) {
                    edges.push((from, to));
                    waiting.push(to);
                }
            }
        }
        loop {
            edges.retain(|(from, to)| from != to);
            let is_only_way = |&&(from, to): &&(usize, usize)| {
                to != 0 && edges.iter().all(|edge| edge.1 != to || edge.0 == from)
            };
            let Some(&(from, to)) = edges.iter().find(is_only_way) else { return edges.is_empty() };
            let rename = |block| if block == to { from } else { block };
            edges.iter_mut().for_each(|edge| *edge = (rename(edge.0), rename(edge.1)));
        }
    }
}

#[test]
fn fuzz_flow_graphs() {
    let mut seen = [0, 0];
    for seed in fuzz_seeds(1500) {
        let random = &mut Gen::from_size_and_seed(0, seed);
        let graph = Graph::random(random);
        let text = graph.text("sh0");
        seen[usize::from(graph.is_reducible())] += 1;
        match first(&text) {
            Ok(shader) => {
                assert!(graph.is_reducible(), "{text}");
                assert_round_trip(&shader);
                for bits in [0, u32::MAX, random.noise(), random.noise() | random.noise()] {
                    assert_eq!(results(&shader, &[bits]), [graph.walk(bits)], "{bits:#x}\n{text}{shader}");
                }
            }
            Err(error) => {
                assert!(!graph.is_reducible() && error.message.contains("irreducible"), "{text}{error}")
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}

#[test]
fn each_kind_of_branch_is_taken_when_it_should_be() {
    for (branch, taken_with_p0) in [
        ("br over", [true, true]),
        ("ba over", [true, true]),
        ("br.link over", [true, true]),
        ("any(pe) br over", [true, true]),
        ("if(p0) br over", [false, true]),
        ("if(!p0) ba over", [true, false]),
        ("br.anyinst over", [true, true]),
        ("br.allinst over", [false, false]),
        ("if(p0) br.anyinst over", [false, true]),
        ("if(p0) br.allinst over", [true, false]),
    ] {
        let shader = shader(&storing(&format!("tst.gz.u32 ftt, p0, sh0, _\n{branch}\nmov r0, 1\nover:")));
        assert_eq!([0, 1].map(|p0| results(&shader, &[p0]) == [0]), taken_with_p0, "{branch}");
    }
}

#[test]
fn a_graph_that_is_shaped_like_ifs_and_loops_needs_no_other_tests() {
    let text = "mov r0, vi0
        top: tst.g.f32 ftt, p0, r0, sh0
        if(p0) br done
        tst.gz.f32 ftt, p0, r0, _
        if(p0) br positive
        fabs r0, r0
        br top
        positive: fadd r0, r0, r0
        br top
        done: mov vo0, r0
        end";
    let printed = shader(text).to_string();
    assert_eq!(["loop", "if", ".u32"].map(|word| printed.matches(word).count()), [1, 2, 0], "{printed}");
}

#[test]
fn flow_that_cannot_be_compiled_is_refused_by_name() {
    let test = "tst.z.u32 ftt, p0, sh0, _";
    for (text, words) in [
        ("br «nowhere»\nend".to_owned(), "there is no block `nowhere`"),
        ("a: nop\n«a»: end".to_owned(), "two blocks named `a`"),
        ("ba «64»\nend".to_owned(), "name a block instead"),
        ("«a: br a {end}»".to_owned(), "cannot also end"),
        ("end\n«last»:".to_owned(), "has no instruction"),
        (format!("{test}\n«if(p0) end»"), "lacks its `end`"),
        (format!("{test}\nif(p0) br b\n«a: nop»\nb: nop\nif(p0) br a\nend"), "irreducible"),
    ] {
        assert_refused(&text, words);
    }
}
