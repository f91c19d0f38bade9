//! Presets: the built-in files, and the chain of layers that naming one gives.

use super::document::Document;
use super::{Error, Layer, ReadFile};
use std::path::{Path, PathBuf};

const BUILT_IN: [(&str, &str); 4] = [
    ("none", include_str!("../../presets/none.toml")),
    ("default", include_str!("../../presets/default.toml")),
    ("usable", include_str!("../../presets/usable.toml")),
    ("all", include_str!("../../presets/all.toml")),
];

const DEEPEST: usize = 16;

pub fn built_in(name: &Path) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| name.as_os_str() == *known).map(|(_, text)| *text)
}

/// A preset and those that it builds on, from the top down. One that names none builds on `default`.
pub fn layers(name: &Path, read: ReadFile) -> Result<Vec<Layer>, Error> {
    let mut layers = Vec::new();
    let mut name = PathBuf::from(name);
    while layers.len() < DEEPEST {
        let text = match built_in(&name) {
            Some(text) => text.to_owned(),
            None => read(&name).map_err(|error| {
                Error(format!("{error}. A preset is none, default, usable, all, or a TOML file"))
            })?,
        };
        let document = Document::parse(&name, &text)?;
        let layer = Layer::from_entries(&document, &document.entries(), &[])?;
        let base = layer.settings()?.machine.preset;
        layers.push(layer);
        if name.as_os_str() == "none" {
            return Ok(layers);
        }
        name = base.unwrap_or_else(|| "default".into());
    }
    Err(Error(format!("the preset {} builds on itself, or on over {DEEPEST} others", name.display())))
}
