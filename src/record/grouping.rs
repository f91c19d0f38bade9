//! Keyed items in; the items of each key out.

/// Groups items by key. Both the keys and each key's items keep their order of first appearance.
pub fn gather<K: Ord + Clone, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut positions = std::collections::BTreeMap::new();
    let mut gathered: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        let position = *positions.entry(key.clone()).or_insert(gathered.len());
        if position == gathered.len() {
            gathered.push((key, Vec::new()));
        }
        gathered[position].1.push(item);
    }
    gathered
}
