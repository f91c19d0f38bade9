//! Text and numbers to JSON values, so that the crate adds no dependency to a measured program.

pub fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            ..' ' => quoted += &format!("\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// JSON has no infinity or NaN. The driver refuses the `null` that stands for them.
pub fn number(value: f64) -> String {
    if value.is_finite() { value.to_string() } else { "null".into() }
}

/// Each value is JSON already.
pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let members: Vec<_> =
        members.into_iter().map(|(key, value)| format!("{}:{value}", string(key))).collect();
    format!("{{{}}}", members.join(","))
}
