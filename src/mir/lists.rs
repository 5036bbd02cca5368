//! Many short lists in one allocation, as the adjacency lists of a graph are.

use std::ops::Index;

/// A list for each number from zero.
pub struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and then where the last one ends.
    starts: Vec<u32>,
}

impl<T: Copy> Lists<T> {
    /// No lists yet, and room for so many.
    pub fn with_capacity(lists: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self { items: Vec::with_capacity(2 * lists), starts }
    }

    /// Sorts items into so many lists, by the number that each comes with. They keep their order.
    pub fn grouped(lists: usize, items: &[(u32, T)]) -> Self {
        let mut starts = vec![0; lists + 1];
        items.iter().for_each(|&(list, _)| starts[list as usize] += 1);
        (0..lists).for_each(|list| starts[list + 1] += starts[list]);
        // Each list fills from its end, which leaves its start behind.
        let mut sorted: Vec<T> = items.iter().map(|&(_, item)| item).collect();
        for &(list, item) in items.iter().rev() {
            starts[list as usize] -= 1;
            sorted[starts[list as usize] as usize] = item;
        }
        Self { items: sorted, starts }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        list.into_iter().for_each(|item| self.items.push(item));
        self.starts.push(self.items.len() as u32);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator {
        self.starts.windows(2).map(|ends| &self.items[ends[0] as usize..ends[1] as usize])
    }

    /// Those of all the lists.
    pub fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::Lists;

    #[test]
    fn grouping_keeps_the_order_of_each_list() {
        let lists = Lists::grouped(4, &[(2, 'a'), (0, 'b'), (2, 'c')]);
        assert_eq!(lists.iter().map(String::from_iter).collect::<Vec<_>>(), ["b", "", "ac", ""]);
    }
}
