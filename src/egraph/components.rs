//! The cycles of a graph, in an order that extraction can follow from the leaves up.

/// Tarjan's strongly connected components, numbered so that edges never lead to a lower number.
///
/// petgraph's version recurses once for each op of a chain, and its iterative Kosaraju takes five times the work.
pub fn ranks(edges: &[Vec<usize>]) -> Vec<usize> {
    const UNSEEN: usize = usize::MAX;
    let mut ranks = vec![UNSEEN; edges.len()];
    // For a node that has no rank yet, the lowest place in `open` that it reaches.
    let mut lowlink = vec![UNSEEN; edges.len()];
    let (mut open, mut next_rank) = (Vec::new(), edges.len());
    let mut path: Vec<(usize, usize, usize)> = Vec::new();
    for start in 0..edges.len() {
        let mut entering = (lowlink[start] == UNSEEN).then_some(start);
        loop {
            if let Some(node) = entering.take() {
                lowlink[node] = open.len();
                path.push((node, open.len(), 0));
                open.push(node);
            }
            let Some((node, place, edge)) = path.last_mut() else { break };
            match edges[*node].get(*edge) {
                Some(&next) if lowlink[next] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    if ranks[next] == UNSEEN {
                        lowlink[*node] = lowlink[*node].min(lowlink[next]);
                    }
                    *edge += 1;
                }
                None => {
                    if lowlink[*node] == *place {
                        next_rank -= 1;
                        open.drain(*place..).for_each(|member| ranks[member] = next_rank);
                    }
                    path.pop();
                }
            }
        }
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::ranks;

    #[test]
    fn a_cycle_shares_a_rank_between_its_neighbours() {
        let ranks = ranks(&[vec![1], vec![2], vec![3, 1], vec![]]);
        assert!(ranks[0] < ranks[1] && ranks[1] == ranks[2] && ranks[2] < ranks[3], "{ranks:?}");
    }
}
