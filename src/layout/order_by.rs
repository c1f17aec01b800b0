//! Sorting the few items that a shape has.

/// The standard library's sort takes some kilobytes of code for each key, and these lists are short.
pub trait OrderBy<T> {
    /// A stable insertion sort.
    fn order_by<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> OrderBy<T> for [T] {
    fn order_by<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        for mut at in 1..self.len() {
            let own = key(&self[at]);
            while at > 0 && key(&self[at - 1]) > own {
                self.swap(at - 1, at);
                at -= 1;
            }
        }
    }
}
