//! What a parameter stands for. Its name decides, so that plans, stored evidence and other tools'
//! files all give it the same role.

/// The parameter that `--revisions` makes.
pub const REVISION: &str = "revision";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its values are ways to one result, and are compared with each other.
    Rival,
    /// Its values say what is computed, and are not ranked.
    Problem,
    /// Its values say what the program is given to work with.
    Resource(Resource),
    /// The name has no meaning of its own, so the axis and the values decide.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Workers,
    Placement,
}

/// The names that have a meaning. Of two rivals, the earlier becomes the axis.
const NAMES: [(&str, Role); 6] = [
    (REVISION, Role::Rival),
    ("backend", Role::Rival),
    ("operation", Role::Problem),
    ("size", Role::Problem),
    ("workers", Role::WORKERS),
    ("placement", Role::PLACEMENT),
];

impl Role {
    pub const WORKERS: Self = Self::Resource(Resource::Workers);
    pub const PLACEMENT: Self = Self::Resource(Resource::Placement);

    pub fn of(parameter: &str) -> Self {
        NAMES.iter().find(|(name, _)| *name == parameter).map_or(Self::Open, |(_, role)| *role)
    }

    /// The names that give this role.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.iter().filter(move |(_, role)| *role == self).map(|(name, _)| *name)
    }
}
