//! Keyed items in; the items of each key out.

use indexmap::IndexMap;
use std::hash::Hash;

/// Groups items by key. Both the keys and each key's items keep their order of first appearance.
pub fn gather<K: Hash + Eq, T>(items: impl IntoIterator<Item = (K, T)>) -> IndexMap<K, Vec<T>> {
    let mut gathered: IndexMap<K, Vec<T>> = IndexMap::new();
    for (key, item) in items {
        gathered.entry(key).or_default().push(item);
    }
    gathered
}
