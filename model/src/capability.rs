//! What a server or client declares that it can do.

use serde_json::Value;

macro_rules! capabilities {
    ($($variant:ident $path:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Capability { $($variant),* }

        impl Capability {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its dotted path in a capabilities object.
            pub fn path(self) -> &'static str {
                match self { $(Self::$variant => $path),* }
            }
        }
    };
}

capabilities! {
    Tools "tools",
    ToolsListChanged "tools.listChanged",
    Resources "resources",
    ResourcesListChanged "resources.listChanged",
    Subscribe "resources.subscribe",
    Prompts "prompts",
    PromptsListChanged "prompts.listChanged",
    Completions "completions",
    Logging "logging",
    Extensions "extensions",
    Roots "roots",
    Sampling "sampling",
    Elicitation "elicitation",
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u32);

impl Capabilities {
    pub(crate) const ALL: Self = Self(u32::MAX);

    pub fn read(declared: &Value) -> Self {
        let set = Capability::ALL.iter().filter(|capability| {
            let value = capability.path().split('.').fold(declared, |value, key| &value[key]);
            !matches!(value, Value::Null | Value::Bool(false))
        });
        Self(set.fold(0, |bits, &capability| bits | 1 << capability as u32))
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u32 != 0
    }
}
