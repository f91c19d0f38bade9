//! Presets: the chain of layers that naming one gives.

use super::document::Document;
use super::layer::Layer;
use super::{Error, ReadFile, built_in_preset};
use std::path::{Path, PathBuf};

const DEEPEST: usize = 16;

/// A preset and those that it builds on, from the top down. One that names none builds on `default`.
pub fn layers(name: &Path, read: ReadFile) -> Result<Vec<Layer>, Error> {
    let mut layers = Vec::new();
    let mut name = PathBuf::from(name);
    while layers.len() < DEEPEST {
        let text = match built_in_preset(&name) {
            Some(text) => text.to_owned(),
            None => read(&name).map_err(|error| {
                Error(format!("{error}. A preset is none, default, usable, all, or a TOML file"))
            })?,
        };
        let document = Document::parse(&name, &text)?;
        let layer = Layer::from_entries(&document, &document.entries(), &[])?;
        let base = layer.preset.clone();
        layers.push(layer);
        if name.as_os_str() == "none" {
            return Ok(layers);
        }
        name = base.unwrap_or_else(|| "default".into());
    }
    Err(Error(format!("the preset {} builds on itself, or on over {DEEPEST} others", name.display())))
}
